// Package jsontree reads and edits decoded JSON whose shape is not known in advance.
// A path that leads nowhere, or through a value of another type, reads as missing and never panics.
package jsontree

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// An Object is a decoded JSON object.
type Object = map[string]any

// Decode reads a JSON object. Its numbers are json.Number, so they keep their digits.
func Decode(data []byte) (Object, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var object Object
	err := decoder.Decode(&object)
	return object, err
}

// Get returns the value at a path through objects, or nil.
func Get(object Object, path ...string) any {
	var value any = object
	for _, key := range path {
		parent, _ := value.(Object)
		value = parent[key]
	}
	return value
}

// GetAs returns the value at a path through objects if it is a T, and else the zero T.
func GetAs[T any](object Object, path ...string) T {
	value, _ := Get(object, path...).(T)
	return value
}

// Lookup follows a path as a JSON pointer does, through lists too. It tells a null from a missing value.
func Lookup(value any, path ...string) (any, bool) {
	for _, step := range path {
		var found bool
		switch parent := value.(type) {
		case Object:
			value, found = parent[step]
		case []any:
			var i int
			if i, found = Index(parent, step); found {
				value = parent[i]
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// Index reads a step of a path as an index, and reports whether list has that element.
func Index(list []any, step string) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < len(list)
}

// Ensure returns the object at a path. It creates the missing ones, and replaces other values that are in the way.
func Ensure(object Object, path ...string) Object {
	for _, key := range path {
		child, _ := object[key].(Object)
		if child == nil {
			child = Object{}
			object[key] = child
		}
		object = child
	}
	return object
}

// Set stores value, without copying it, at a path of at least one key. It makes the parents as Ensure does.
func Set(object Object, value any, path ...string) {
	last := len(path) - 1
	Ensure(object, path[:last]...)[path[last]] = value
}

// Remove deletes the value at a path, and the parents that this leaves empty.
func Remove(object Object, path ...string) {
	if len(path) == 0 {
		return
	}
	if len(path) == 1 {
		delete(object, path[0])
		return
	}
	if child, _ := object[path[0]].(Object); len(child) > 0 {
		if Remove(child, path[1:]...); len(child) == 0 {
			delete(object, path[0])
		}
	}
}

// Leaves returns the sorted paths of all scalars, nulls, lists and empty objects.
func Leaves(object Object) []Path {
	var leaves []Path
	for _, key := range slices.Sorted(maps.Keys(object)) {
		child, _ := object[key].(Object)
		if len(child) == 0 {
			leaves = append(leaves, Path{key})
		}
		for _, rest := range Leaves(child) {
			leaves = append(leaves, Path{key}.Join(rest...))
		}
	}
	return leaves
}

// Clone returns a copy that shares no object or list with the original. The copy of nil is empty, and can be written to.
func Clone(object Object) Object {
	clone := make(Object, len(object))
	for key, value := range object {
		clone[key] = CloneValue(value)
	}
	return clone
}

// CloneValue is Clone for any value. A nil object or list stays nil.
func CloneValue(value any) any {
	switch value := value.(type) {
	case Object:
		if value != nil {
			return Clone(value)
		}
	case []any:
		clone := slices.Clone(value)
		for i, element := range clone {
			clone[i] = CloneValue(element)
		}
		return clone
	}
	return value
}
