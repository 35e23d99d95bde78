package render

import (
	"fmt"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

// The reasons of notices.
const (
	ReasonHooksLeftOut   = "HooksLeftOut"
	ReasonPatchUnmatched = "PatchUnmatched"
	ReasonInvalidWait    = "InvalidWaitAnnotation"
	ReasonUnknownHooks   = "UnknownHooks"
	ReasonOtherRelease   = "ReleaseNotTakenOver"
	ReasonUnrecorded     = "LookupsNotRecorded"
	ReasonPlaceholders   = "Placeholders"
)

// maxNamed is how many objects or patches a notice names.
const maxNamed = 10

func (j *job) notices() []Notice {
	var notices []Notice
	add := func(reason string, warning bool, format string, names []string) {
		if len(names) > 0 {
			notices = append(notices, Notice{Reason: reason, Warning: warning, Message: fmt.Sprintf(format, abbreviate.List(names, maxNamed))})
		}
	}
	add(ReasonHooksLeftOut, false, "left out hooks that are not for an install or an upgrade: %s; to apply one, remove its hook annotation with a patch", j.skippedHooks)
	add(ReasonPatchUnmatched, true, "no object matches %s; correct the target, or remove the patch", j.patcher.unmatched())
	add(ReasonInvalidWait, true, "ignored the annotation "+AnnotationWait+` on %s; set it to "true" or "false"`, j.invalidWaits)
	add(ReasonUnknownHooks, false, "left out, as Helm does, the hooks with an unknown event: %s", j.unknownHooks)
	add(ReasonOtherRelease, true, "left in place the Helm release %s; helm uninstall would still delete its objects", j.otherReleases)
	add(ReasonUnrecorded, true, "what %s look up is too large to keep, so it is read again after a restart, which may cause an upgrade", j.unrecorded)
	add(ReasonPlaceholders, false, "used a placeholder for %s; check that the missing Secrets set each", j.placeholders)
	return notices
}
