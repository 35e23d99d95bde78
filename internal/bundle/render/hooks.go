package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// AnnotationHelmHook lists the events at which an object of a chart is created.
const AnnotationHelmHook = "helm.sh/hook"

// hookAnnotations lists the events that Helm and Argo CD run hooks at, in lower case.
// Those of apply are part of installing or upgrading, and those of skip are not.
var hookAnnotations = []struct {
	key         string
	apply, skip []string
}{
	{
		key:   AnnotationHelmHook,
		apply: []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install"},
		skip:  []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"},
	},
	{
		key:   "argocd.argoproj.io/hook",
		apply: []string{"presync", "sync", "postsync"},
		skip:  []string{"predelete", "postdelete", "syncfail", "skip"},
	},
}

// isSkippedHook reports whether an object is meant to exist only at a deletion, a rollback, a test or a failure.
// Applying one would run it at once, and a delete hook typically tears down what was just installed.
func isSkippedHook(fields jsontree.Object) bool {
	skip := false
	for _, hook := range hookAnnotations {
		for event := range strings.SplitSeq(jsontree.GetAs[string](fields, "metadata", "annotations", hook.key), ",") {
			event = strings.ToLower(strings.TrimSpace(event))
			if slices.Contains(hook.apply, event) {
				return false
			}
			skip = skip || slices.Contains(hook.skip, event)
		}
	}
	return skip
}

// readHook returns nil for an object that is no hook of Helm's. Its events may be any text.
func readHook(fields jsontree.Object) *Hook {
	annotations := jsontree.GetAs[jsontree.Object](fields, "metadata", "annotations")
	if _, isHook := annotations[AnnotationHelmHook]; !isHook {
		return nil
	}
	list := func(key string) (words []string) {
		for word := range strings.SplitSeq(jsontree.GetAs[string](annotations, key), ",") {
			if word = strings.ToLower(strings.TrimSpace(word)); !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
		return words
	}
	policies := list(AnnotationHelmHook + "-delete-policy")
	hook := &Hook{
		DeleteBefore:      slices.Contains(policies, "before-hook-creation") || slices.Equal(policies, []string{""}),
		DeleteIfSucceeded: slices.Contains(policies, "hook-succeeded"), DeleteIfFailed: slices.Contains(policies, "hook-failed"),
	}
	hook.Weight, _ = strconv.Atoi(jsontree.GetAs[string](annotations, AnnotationHelmHook+"-weight")) // Helm too takes anything else for 0.
	for _, event := range list(AnnotationHelmHook) {
		hook.Events = append(hook.Events, HookEvent(event))
	}
	return hook
}

// placeInChart sets what an object is to its chart. It reports false for a hook that never runs, such as a test.
func (o *output) placeInChart(object *Object, fields jsontree.Object) bool {
	if object.Release, object.FromCRDs = o.release.index, o.crds; !o.crds {
		object.Hook = readHook(fields)
	}
	if object.Hook == nil {
		return true
	}
	neverRun := []HookEvent{"test", "test-success", "pre-rollback", "post-rollback"}
	events := slices.DeleteFunc(object.Hook.Events, func(e HookEvent) bool { return slices.Contains(neverRun, e) })
	for _, event := range events {
		if !slices.Contains([]HookEvent{PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreDelete, PostDelete}, event) {
			o.job.unknownHooks = append(o.job.unknownHooks, describe(patch.Identify(fields)))
			return false
		}
	}
	// A name that the server makes up could not be found again after a crash.
	metadata := jsontree.GetAs[jsontree.Object](fields, "metadata")
	if prefix, ok := metadata["generateName"].(string); ok && metadata["name"] == nil {
		const maxPrefix, suffixLength = 58, 5
		o.release.generatedNames++
		suffix := shortDigest(fmt.Appendf(nil, "%s %d %d", o.release.Key(), o.release.Number, o.release.generatedNames))
		metadata["name"] = prefix[:min(len(prefix), maxPrefix)] + suffix[:suffixLength]
	}
	// A source's keep is for what lasts. It would stop a Job from ever running again.
	if object.Hook.Events = events; object.Hook.DeleteIfSucceeded || fields["kind"] == "Job" || fields["kind"] == "Pod" {
		object.Keep = false
	}
	return len(events) > 0
}
