package plan

import (
	"encoding/json"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// An Object is a decoded JSON object, with whole numbers as int64.
type Object = jsontree.Object

// The functions below take a dotted path, such as "provider.workers".
// A value that is missing or of another type reads as the zero value.

func valueAt(o Object, path string) any { return jsontree.Get(o, jsontree.Dotted(path)...) }

func stringAt(o Object, path string) string {
	return jsontree.GetAs[string](o, jsontree.Dotted(path)...)
}

func boolAt(o Object, path string) bool { return jsontree.GetAs[bool](o, jsontree.Dotted(path)...) }

func objectAt(o Object, path string) Object {
	return jsontree.GetAs[Object](o, jsontree.Dotted(path)...)
}

func listAt(o Object, path string) []any { return jsontree.GetAs[[]any](o, jsontree.Dotted(path)...) }

// setAt stores a copy of value, so that later edits of o cannot reach the planner's inputs.
func setAt(o Object, path string, value any) {
	jsontree.Set(o, jsontree.CloneValue(value), jsontree.Dotted(path)...)
}

// setDefault is setAt, but does nothing if value is nil or the path already has a value.
func setDefault(o Object, path string, value any) {
	if value != nil && valueAt(o, path) == nil {
		setAt(o, path, value)
	}
}

// objectsIn returns the items of a list that are objects.
func objectsIn(items []any) []Object {
	var out []Object
	for _, item := range items {
		if o, ok := item.(Object); ok {
			out = append(out, o)
		}
	}
	return out
}

// findItem returns the first item whose key has the given value, or nil.
func findItem(items []any, key, value string) Object {
	for _, o := range objectsIn(items) {
		if stringAt(o, key) == value {
			return o
		}
	}
	return nil
}

// hasUniqueKey reports whether every item is an object with a distinct, non-empty string under key.
func hasUniqueKey(items []any, key string) bool {
	seen := map[string]bool{}
	for _, item := range objectsIn(items) {
		seen[stringAt(item, key)] = true
	}
	return len(seen) == len(items) && !seen[""]
}

func toJSON(value any) []byte {
	data, _ := json.Marshal(value) //nolint:errchkjson // The values were decoded from JSON, so they can be encoded.
	return data
}
