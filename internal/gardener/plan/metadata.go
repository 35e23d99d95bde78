package plan

import (
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// operationAnnotations are one-time requests, which Gardener removes when it acts on them.
// Restoring one as drift would repeat the operation for ever.
var operationAnnotations = []string{constants.GardenerOperation, constants.GardenerMaintenanceOperation}

// withoutOperations returns the annotations that must stay on a Shoot.
func withoutOperations(annotations map[string]string) map[string]string {
	out := union(annotations)
	for _, key := range operationAnnotations {
		delete(out, key)
	}
	return out
}

// union merges maps into a new one, which is never nil. Later maps win.
func union(all ...map[string]string) map[string]string {
	out := map[string]string{}
	for _, m := range all {
		maps.Copy(out, m)
	}
	return out
}

// keyPaths returns a path such as metadata.labels[team] for each key of a patch, sorted.
func keyPaths(parent string, patch Object) []string {
	keys := slices.Sorted(maps.Keys(patch))
	for i, key := range keys {
		keys[i] = parent + "[" + key + "]"
	}
	return keys
}

// stringMapPatch returns the merge patch that sets the desired labels or annotations
// on live, and removes those that were previously desired. It leaves the others alone.
func stringMapPatch(live, previous, desired map[string]string) Object {
	patch := Object{}
	for key := range previous {
		_, isDesired := desired[key]
		if _, exists := live[key]; exists && !isDesired {
			patch[key] = nil
		}
	}
	for key, value := range desired {
		if current, exists := live[key]; !exists || current != value {
			patch[key] = value
		}
	}
	return patch
}
