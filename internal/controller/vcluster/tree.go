package vcluster

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A tree is a set of chart values.
type tree map[string]any

// A path leads to one value. Keys may hold dots, so it is not a dotted string.
type path []string

func dotted(keys string) path { return strings.Split(keys, ".") }

func (p path) to(keys ...string) path { return slices.Concat(p, keys) }

func (t tree) get(p path) any {
	var at any = map[string]any(t)
	for _, key := range p {
		parent, _ := at.(map[string]any)
		at = parent[key]
	}
	return at
}

func (t tree) text(p path) string {
	text, _ := t.get(p).(string)
	return text
}

func (t tree) isTrue(p path) bool { return t.get(p) == true }

// set replaces whatever is in the way.
func (t tree) set(p path, value any) {
	if len(p) == 1 {
		t[p[0]] = value
		return
	}
	child, ok := t[p[0]].(map[string]any)
	if !ok || child == nil {
		child = map[string]any{}
		t[p[0]] = child
	}
	tree(child).set(p[1:], value)
}

// remove also removes the maps that it leaves empty.
func (t tree) remove(p path) {
	if len(p) == 1 {
		delete(t, p[0])
		return
	}
	if child, _ := t[p[0]].(map[string]any); len(child) > 0 {
		if tree(child).remove(p[1:]); len(child) == 0 {
			delete(t, p[0])
		}
	}
}

// leaves returns the sorted paths of all values that are not maps.
func (t tree) leaves() []path {
	var found []path
	for _, key := range slices.Sorted(maps.Keys(t)) {
		child, ok := t[key].(map[string]any)
		if !ok {
			found = append(found, path{key})
		}
		for _, rest := range tree(child).leaves() {
			found = append(found, path{key}.to(rest...))
		}
	}
	return found
}

// clone copies the maps, and shares the lists and scalars.
func (t tree) clone() tree {
	out := make(tree, len(t))
	for key, value := range t {
		if child, ok := value.(map[string]any); ok {
			value = map[string]any(tree(child).clone())
		}
		out[key] = value
	}
	return out
}

// canonical spells a value as Helm would store it, with every number a float.
func canonical(value any) string {
	var stored any
	data, _ := json.Marshal(value) //nolint:errchkjson // Values were parsed from JSON or YAML.
	_ = json.Unmarshal(data, &stored)
	data, _ = json.Marshal(stored) //nolint:errchkjson // As above.
	return string(data)
}
