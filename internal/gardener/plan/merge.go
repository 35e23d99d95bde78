package plan

import (
	"slices"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// mergeKeys maps each list of a Shoot spec that Gardener merges item by item to the key
// that identifies an item. Gardener replaces every other list as a whole.
var mergeKeys = map[string]string{
	"workers":          "name",
	"admissionPlugins": "name",
	"tolerations":      "key",
}

// Merge returns a copy of the Shoot spec base with overlay merged in. Objects are merged, null removes
// a key, the lists that Gardener merges by key are merged by that key, and any other value replaces the old one.
func Merge(base, overlay Object) Object {
	out := jsontree.Clone(base)
	for key, v := range overlay {
		switch v := v.(type) {
		case nil:
			delete(out, key)
		case Object:
			baseObject, _ := out[key].(Object)
			out[key] = Merge(baseObject, v)
		case []any:
			baseList, _ := out[key].([]any)
			out[key] = mergeList(baseList, v, mergeKeys[key])
		default:
			out[key] = v
		}
	}
	return out
}

func mergeList(base, overlay []any, key string) any {
	if key == "" || len(objectsIn(overlay)) != len(overlay) {
		return jsontree.CloneValue(overlay)
	}
	out := append([]any{}, base...)
	for _, item := range objectsIn(overlay) {
		i := slices.IndexFunc(out, func(other any) bool {
			o, _ := other.(Object)
			return stringAt(o, key) == stringAt(item, key)
		})
		if i < 0 {
			out = append(out, Merge(nil, item))
			continue
		}
		baseItem, _ := out[i].(Object)
		out[i] = Merge(baseItem, item)
	}
	return out
}

// threeWayMerge returns desired plus the parts of live that others added, which are those in neither
// desired nor previous. Gardener replaces some values as a whole although its webhooks add keys to
// them, so sending only desired would remove those keys.
func threeWayMerge(live, previous, desired any) any {
	switch desired := desired.(type) {
	case Object:
		liveObject, _ := live.(Object)
		previousObject, _ := previous.(Object)
		return threeWayMergeObject(liveObject, previousObject, desired)
	case []any:
		liveList, _ := live.([]any)
		previousList, _ := previous.([]any)
		for _, key := range []string{"name", "type"} {
			if len(desired) > 0 && hasUniqueKey(desired, key) && hasUniqueKey(liveList, key) {
				return threeWayMergeList(liveList, previousList, desired, key)
			}
		}
	}
	return desired
}

// threeWayMergeAt replaces the value at path in desired, if there is one, with its threeWayMerge.
func threeWayMergeAt(live, previous, desired Object, path string) {
	if value := valueAt(desired, path); value != nil {
		setAt(desired, path, threeWayMerge(valueAt(live, path), valueAt(previous, path), value))
	}
}

func threeWayMergeObject(live, previous, desired Object) Object {
	out := Object{}
	for key, liveValue := range live {
		previousValue, ours := previous[key]
		if !ours {
			out[key] = liveValue
			continue
		}
		// An object that is no longer desired may still hold keys that others added.
		if previousObject, ok := previousValue.(Object); ok {
			liveObject, _ := liveValue.(Object)
			if added := threeWayMergeObject(liveObject, previousObject, nil); len(added) > 0 {
				out[key] = added
			}
		}
	}
	for key, value := range desired {
		out[key] = threeWayMerge(live[key], previous[key], value)
	}
	return out
}

// threeWayMergeList keeps the live order and appends new items, because a zone must not change its position.
func threeWayMergeList(live, previous, desired []any, key string) []any {
	var out []any
	for _, item := range objectsIn(live) {
		id := stringAt(item, key)
		if desiredItem := findItem(desired, key, id); desiredItem != nil {
			out = append(out, threeWayMergeObject(item, findItem(previous, key, id), desiredItem))
		} else if findItem(previous, key, id) == nil {
			out = append(out, item)
		}
	}
	for _, item := range objectsIn(desired) {
		if findItem(live, key, stringAt(item, key)) == nil {
			out = append(out, item)
		}
	}
	return out
}
