package rke2plan

import (
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// merge is a three-way merge into live. It sets the fields of desired, and removes the previous ones that desired
// no longer has. Maps merge by key, and a list is one value. compared gives the form in which values are compared.
// It returns the names of the fields that it has changed, and the JSON pointers to keep for the next merge.
func merge(live, desired jsontree.Object, previous []string, compared func(jsontree.Object) jsontree.Object) (changed, pointers []string) {
	before, want := compared(live), compared(desired)
	paths, listed := jsontree.Leaves(desired), map[string]bool{}
	// An empty map that means nothing to Rancher sets nothing.
	paths = slices.DeleteFunc(paths, func(path jsontree.Path) bool {
		return isObject(jsontree.Get(desired, path...)) && jsontree.Get(want, path...) == nil
	})
	for _, path := range paths {
		pointers, listed[path.Pointer()] = append(pointers, path.Pointer()), true
	}
	var removed []jsontree.Path
	for _, pointer := range previous {
		// A map with content was empty when it was recorded, and has been filled by someone since.
		if path := jsontree.ParsePointer(pointer); !listed[pointer] && len(jsontree.GetAs[jsontree.Object](live, path...)) == 0 {
			jsontree.Remove(live, path...)
			removed = append(removed, path)
		}
	}
	have := compared(live)
	for _, path := range paths {
		value := jsontree.Get(desired, path...)
		switch _, meaningful := jsontree.Lookup(want, path...); {
		case sameAt(have, want, path):
		case !meaningful:
			jsontree.Remove(live, path...)
		case isObject(value):
			jsontree.Ensure(live, path...)
		default:
			jsontree.Set(live, jsontree.CloneValue(value), path...)
		}
	}
	after := compared(live)
	for _, path := range slices.Concat(removed, paths) {
		if !sameAt(before, after, path) {
			changed = append(changed, strings.Join(path, "."))
		}
	}
	return changed, pointers
}

func isObject(value any) bool {
	_, ok := value.(jsontree.Object)
	return ok
}
