package rke2plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// For a pod security template, Rancher's webhook adds an item to each of these lists.
var (
	apiServerArgsPath = jsontree.Dotted("spec.rkeConfig.machineGlobalConfig.kube-apiserver-arg")
	selectorFilesPath = jsontree.Dotted("spec.rkeConfig.machineSelectorFiles")
)

const podSecuritySecretSuffix = "-admission-configuration-psact"

func isPodSecurityArg(item any) bool {
	arg, _ := item.(string)
	return strings.HasPrefix(arg, "admission-control-config-file=/etc/rancher/") && strings.HasSuffix(arg, "/config/rancher-psact.yaml")
}

func isPodSecurityFile(item any) bool {
	name, _ := jsontree.Lookup(item, "fileSources", "0", "secret", "name")
	text, _ := name.(string)
	return strings.HasSuffix(text, podSecuritySecretSuffix)
}

// withoutWebhookEdits is canonical for a cluster, and also undoes what the webhook does to it.
func withoutWebhookEdits(cluster jsontree.Object) jsontree.Object {
	result := canonical(cluster)
	args := slices.DeleteFunc(listAt(result, apiServerArgsPath), isPodSecurityArg)
	// Some releases of the webhook reorder the arguments. Order matters only among those of one flag.
	slices.SortStableFunc(args, func(a, b any) int { return cmp.Compare(flagOf(a), flagOf(b)) })
	setList(result, apiServerArgsPath, args)
	setList(result, selectorFilesPath, slices.DeleteFunc(listAt(result, selectorFilesPath), isPodSecurityFile))
	return result
}

func flagOf(item any) string {
	arg, _ := item.(string)
	flag, _, _ := strings.Cut(arg, "=")
	return flag
}

// keepWebhookEdits puts the webhook's items of the live cluster back into the lists that a merge has replaced.
func keepWebhookEdits(merged, live jsontree.Object) {
	if jsontree.GetAs[string](merged, "spec", "defaultPodSecurityAdmissionConfigurationTemplateName") == "" {
		return
	}
	missing := func(path jsontree.Path, isWebhooks func(any) bool) []any {
		items := listAt(live, path)
		if i := slices.IndexFunc(items, isWebhooks); i >= 0 && !slices.ContainsFunc(listAt(merged, path), isWebhooks) {
			return items[i : i+1]
		}
		return nil
	}
	if arg := missing(apiServerArgsPath, isPodSecurityArg); arg != nil {
		setList(merged, apiServerArgsPath, slices.Concat(arg, listAt(merged, apiServerArgsPath)))
	}
	if file := missing(selectorFilesPath, isPodSecurityFile); file != nil {
		setList(merged, selectorFilesPath, slices.Concat(listAt(merged, selectorFilesPath), file))
	}
}

// listAt reads a single value as a list of one, as the webhook does.
func listAt(document jsontree.Object, path jsontree.Path) []any {
	switch value := jsontree.Get(document, path...).(type) {
	case nil:
		return nil
	case []any:
		return value
	default:
		return []any{value}
	}
}

func setList(document jsontree.Object, path jsontree.Path, list []any) {
	if len(list) == 0 {
		jsontree.Remove(document, path...)
	} else {
		jsontree.Set(document, list, path...)
	}
}
