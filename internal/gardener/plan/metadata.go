package plan

import (
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// operationAnnotations are requests that Gardener removes as it takes them up.
// Putting one back would repeat the operation for ever.
var operationAnnotations = []string{constants.GardenerOperation, constants.GardenerMaintenanceOperation}

// standing returns the annotations that are meant to stay on a Shoot.
func standing(annotations map[string]string) map[string]string {
	out := union(annotations)
	for _, key := range operationAnnotations {
		delete(out, key)
	}
	return out
}

// union never returns nil. Later maps win.
func union(all ...map[string]string) map[string]string {
	out := map[string]string{}
	for _, m := range all {
		maps.Copy(out, m)
	}
	return out
}

// paths names the keys of a patch of labels or annotations.
func paths(within string, patch Object) []string {
	keys := slices.Sorted(maps.Keys(patch))
	for i, key := range keys {
		keys[i] = within + "[" + key + "]"
	}
	return keys
}

// stringPatch returns the merge patch that gives live the entries of wish and
// takes away those that were wished before.
func stringPatch(live, before, wish map[string]string) Object {
	patch := Object{}
	for key := range before {
		_, wished := wish[key]
		if _, there := live[key]; there && !wished {
			patch[key] = nil
		}
	}
	for key, value := range wish {
		if current, there := live[key]; !there || current != value {
			patch[key] = value
		}
	}
	return patch
}
