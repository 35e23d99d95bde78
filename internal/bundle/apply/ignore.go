package apply

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

var (
	pointerEscape   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescape = strings.NewReplacer("~1", "/", "~0", "~")
)

// splitPointer returns the steps of a JSON pointer into an object as the server stores it.
func splitPointer(id inventory.ID, pointer string) []string {
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, step := range steps {
		steps[i] = pointerUnescape.Replace(step)
	}
	if kindOf(id) == secretKind && steps[0] == "stringData" {
		steps[0] = "data"
	}
	return steps
}

func lookUp(node any, path []string) (any, bool) {
	for _, step := range path {
		var ok bool
		switch parent := node.(type) {
		case tree:
			node, ok = parent[step]
		case []any:
			var i int
			if i, ok = index(parent, step); ok {
				node = parent[i]
			}
		}
		if !ok {
			return nil, false
		}
	}
	return node, true
}

func index(list []any, step string) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < len(list)
}

// keepLive gives each ignored field of desired its live value, or takes it out if it has none.
// Leaving it out instead would remove a field that nobody else manages.
func keepLive(id inventory.ID, pointers []string, desired, live tree) {
	for _, pointer := range pointers {
		overlay(desired, live, splitPointer(id, pointer))
	}
}

func overlay(desired, live any, path []string) {
	step, last := path[0], len(path) == 1
	switch parent := desired.(type) {
	case tree:
		value, exists := lookUp(live, path[:1])
		switch {
		case last && exists:
			parent[step] = value
		case last:
			delete(parent, step)
		case parent[step] != nil:
			overlay(parent[step], value, path[1:])
		default:
			made := tree{}
			if _, isMap := value.(tree); isMap {
				overlay(made, value, path[1:])
			}
			if len(made) > 0 {
				parent[step] = made
			}
		}
	case []any:
		i, inRange := index(parent, step)
		if !inRange {
			return
		}
		// An element that is new is being created, so its fields are set.
		if value, exists := counterpart(parent[i], live, i); exists && last {
			parent[i] = value
		} else if exists {
			overlay(parent[i], value, path[1:])
		}
	}
}

// counterpart finds an element in the live list by its name if it has one, as others may have put theirs before it.
func counterpart(element, live any, i int) (any, bool) {
	nameOf := func(element any) string {
		name, _ := lookUp(element, []string{"name"})
		text, _ := name.(string)
		return text
	}
	list, _ := live.([]any)
	if name := nameOf(element); name != "" && (i >= len(list) || nameOf(list[i]) != name) {
		i = slices.IndexFunc(list, func(other any) bool { return nameOf(other) == name })
	}
	if i < 0 || i >= len(list) {
		return nil, false
	}
	return list[i], true
}

// isIgnored reports whether a managed field lies on an ignored path. Any element of a list matches an index.
func (o Object) isIgnored(field fieldpath.Path) bool {
	return slices.ContainsFunc(o.Ignore, func(pointer string) bool {
		steps := splitPointer(o.ID, pointer)
		for i := range min(len(steps), len(field)) {
			if name := field[i].FieldName; name != nil && *name != steps[i] {
				return false
			}
		}
		return true
	})
}
