package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// An Object is a decoded JSON object, with whole numbers as int64.
type Object = map[string]any

// mergeKeys names the lists of a Shoot spec that Gardener merges item by item,
// and the key that identifies an item. It replaces all others whole.
var mergeKeys = map[string]string{
	"workers":          "name",
	"admissionPlugins": "name",
	"tolerations":      "key",
}

// get returns the value at a dotted path, or nil.
func get(o Object, path string) any {
	var v any = o
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := v.(Object)
		v = parent[key]
	}
	return v
}

func text(o Object, path string) string {
	s, _ := get(o, path).(string)
	return s
}

func child(o Object, path string) Object {
	c, _ := get(o, path).(Object)
	return c
}

func list(o Object, path string) []any {
	l, _ := get(o, path).([]any)
	return l
}

// objects returns the items of a list that are objects.
func objects(items []any) []Object {
	var out []Object
	for _, item := range items {
		if o, ok := item.(Object); ok {
			out = append(out, o)
		}
	}
	return out
}

// find returns the item whose key has the given value, or nil.
func find(items []any, key, value string) Object {
	for _, o := range objects(items) {
		if text(o, key) == value {
			return o
		}
	}
	return nil
}

// set stores a copy of v at a dotted path.
func set(o Object, path string, v any) {
	keys := strings.Split(path, ".")
	for _, key := range keys[:len(keys)-1] {
		next, _ := o[key].(Object)
		if next == nil {
			next = Object{}
			o[key] = next
		}
		o = next
	}
	o[keys[len(keys)-1]] = runtime.DeepCopyJSONValue(v)
}

// fill stores v, if there is one, unless the path already has a value.
func fill(o Object, path string, v any) {
	if v != nil && get(o, path) == nil {
		set(o, path, v)
	}
}

func clone(o Object) Object {
	if o == nil {
		return Object{}
	}
	return runtime.DeepCopyJSON(o)
}

// Merge returns a Shoot spec with over merged into base. Objects merge, null
// removes a key, the lists that Gardener merges by key do so here too, and
// anything else replaces.
func Merge(base, over Object) Object {
	out := clone(base)
	for key, v := range over {
		switch v := v.(type) {
		case nil:
			delete(out, key)
		case Object:
			under, _ := out[key].(Object)
			out[key] = Merge(under, v)
		case []any:
			under, _ := out[key].([]any)
			out[key] = mergeList(under, v, mergeKeys[key])
		default:
			out[key] = v
		}
	}
	return out
}

func mergeList(base, over []any, key string) any {
	if key == "" || len(objects(over)) != len(over) {
		return runtime.DeepCopyJSONValue(over)
	}
	out := append([]any{}, base...)
	for _, item := range objects(over) {
		i := slices.IndexFunc(out, func(other any) bool {
			o, _ := other.(Object)
			return text(o, key) == text(item, key)
		})
		if i < 0 {
			out = append(out, Merge(nil, item))
			continue
		}
		under, _ := out[i].(Object)
		out[i] = Merge(under, item)
	}
	return out
}

// keepAdded returns wish together with the parts of live that others added:
// those that are neither in wish nor in the wish before it. It is for values
// that Gardener replaces whole although its webhooks add to them.
func keepAdded(live, before, wish any) any {
	switch wish := wish.(type) {
	case Object:
		l, _ := live.(Object)
		b, _ := before.(Object)
		return keepAddedKeys(l, b, wish)
	case []any:
		l, _ := live.([]any)
		b, _ := before.([]any)
		for _, key := range []string{"name", "type"} {
			if len(wish) > 0 && identifies(wish, key) && identifies(l, key) {
				return keepAddedItems(l, b, wish, key)
			}
		}
	}
	return wish
}

func keepAddedKeys(live, before, wish Object) Object {
	out := Object{}
	for key, v := range live {
		was, ours := before[key]
		if !ours {
			out[key] = v
			continue
		}
		// A block that left the wish may still hold keys of others.
		if block, ok := was.(Object); ok {
			l, _ := v.(Object)
			if rest := keepAddedKeys(l, block, nil); len(rest) > 0 {
				out[key] = rest
			}
		}
	}
	for key, v := range wish {
		out[key] = keepAdded(live[key], before[key], v)
	}
	return out
}

// keepAddedItems keeps the live order, since a zone may not move.
func keepAddedItems(live, before, wish []any, key string) []any {
	var out []any
	for _, item := range objects(live) {
		id := text(item, key)
		if wanted := find(wish, key, id); wanted != nil {
			out = append(out, keepAddedKeys(item, find(before, key, id), wanted))
		} else if find(before, key, id) == nil {
			out = append(out, item)
		}
	}
	for _, item := range objects(wish) {
		if find(live, key, text(item, key)) == nil {
			out = append(out, item)
		}
	}
	return out
}

// identifies reports whether every item has a value of its own under key.
func identifies(items []any, key string) bool {
	seen := map[string]bool{}
	for _, item := range objects(items) {
		seen[text(item, key)] = true
	}
	return len(seen) == len(items) && !seen[""]
}
