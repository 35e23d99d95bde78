package jsontree

import (
	"slices"
	"strings"
)

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// A Path holds the keys that lead to a value.
type Path []string

// Dotted splits a path such as "spec.replicas". It is for keys that are known to hold no dot.
func Dotted(path string) Path { return strings.Split(path, ".") }

// ParsePointer splits a JSON pointer (RFC 6901). The result has at least one key.
func ParsePointer(pointer string) Path {
	path := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	for i, key := range path {
		path[i] = pointerUnescaper.Replace(key)
	}
	return path
}

// Join returns a new path with keys added at the end.
func (p Path) Join(keys ...string) Path { return slices.Concat(p, keys) }

// Pointer returns the path as a JSON pointer.
func (p Path) Pointer() string {
	var pointer strings.Builder
	for _, key := range p {
		pointer.WriteString("/" + pointerEscaper.Replace(key))
	}
	return pointer.String()
}
