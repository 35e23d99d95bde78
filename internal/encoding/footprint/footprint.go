// Package footprint tells how much memory YAML or JSON takes once it is decoded, which can be hundreds
// of times its length. It also lets only a few costly documents be decoded at once.
package footprint

import (
	"context"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/semaphore"
)

const (
	// A value takes a node, an entry of a map and their copies. Text is copied between encodings several times.
	memoryPerValue, memoryPerByte = 300, 8
	// Documents that take less than cheapMemory never wait. The others share decodingMemory.
	cheapMemory, decodingMemory = 512 << 10, 64 << 20
	// maxAliasDepth ends the walk of an anchor that contains its own alias.
	maxAliasDepth = 1000
)

var decoding = semaphore.NewWeighted(decodingMemory)

// A Size counts the keys, scalars, maps and lists of a document, and the bytes of its text.
type Size struct{ Values, Bytes int }

// Plus returns the sum of both.
func (s Size) Plus(other Size) Size { return Size{s.Values + other.Values, s.Bytes + other.Bytes} }

// Exceeds reports whether either count is above that of limit.
func (s Size) Exceeds(limit Size) bool { return s.Values > limit.Values || s.Bytes > limit.Bytes }

// Memory returns about how many bytes it takes to decode, copy and encode a document of this size.
func (s Size) Memory() int { return s.Values*memoryPerValue + s.Bytes*memoryPerByte }

// Estimate returns the size of UTF-8 text without parsing it, and so without expanding aliases. It counts a key
// and a value for each character that can start an entry, even one inside a string, so it tends to be too high.
func Estimate(text []byte) Size {
	entries := 1
	for i, c := range text {
		switch c {
		case ',', '[', '{', '?', '#':
			entries++
		case ':', '-':
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				entries++
			}
		}
	}
	return Size{Values: 2 * entries, Bytes: len(text)}
}

// Expanded returns the size of a node with its aliases expanded. It stops counting once that exceeds limit.
func Expanded(root *yaml.Node, limit Size) Size {
	var size Size
	var walk func(n *yaml.Node, aliasDepth int)
	walk = func(n *yaml.Node, aliasDepth int) {
		switch size = size.Plus(Size{1, len(n.Value)}); {
		case aliasDepth > maxAliasDepth:
			size.Values += limit.Values
		case n.Alias != nil:
			walk(n.Alias, aliasDepth+1)
		}
		for i := 0; i < len(n.Content) && !size.Exceeds(limit); i++ {
			walk(n.Content[i], aliasDepth)
		}
	}
	walk(root, 0)
	return size
}

// Admit waits until there is room to decode or encode a document of this size, and returns the function that
// frees the room. In between, the caller must wait for nothing and must not call Admit.
func Admit(size Size) (done func()) {
	memory := int64(min(size.Memory(), decodingMemory))
	if memory < cheapMemory {
		return func() {}
	}
	_ = decoding.Acquire(context.Background(), memory) // Only the end of its context makes it fail.
	return func() { decoding.Release(memory) }
}
