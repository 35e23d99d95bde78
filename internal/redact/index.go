package redact

import (
	"hash/maphash"
	"slices"
)

const (
	// Patterns are filed under this many of their first bytes.
	openingLength = 4
	// A search may hash this many bytes, and this many more for each byte of the message.
	baseEffort, effortPerByte = 64 << 20, 1024
)

var seed = maphash.MakeSeed()

// An index keeps digests of patterns, whose text would take many times the
// memory of the values. The zero value is empty.
type index struct {
	lengths map[uint16][]int // in order, by opening
	scopes  map[uint64]scope // by digest
}

func openingOf(text string) uint16 {
	return uint16(maphash.String(seed, text[:min(len(text), openingLength)])) //nolint:gosec // Any 16 bits will do.
}

func (x *index) add(p pattern) {
	if p.text == "" {
		return
	}
	if x.scopes == nil {
		x.lengths, x.scopes = map[uint16][]int{}, map[uint64]scope{}
	}
	x.scopes[maphash.String(seed, p.text)] |= p.scope
	opening := openingOf(p.text)
	if i, known := slices.BinarySearch(x.lengths[opening], len(p.text)); !known {
		x.lengths[opening] = slices.Insert(x.lengths[opening], i, len(p.text))
	}
}

// A search looks for patterns in one message. Its effort is bounded, since long
// values that begin alike could make it quadratic.
type search struct {
	message string
	effort  int
}

func newSearch(message string) *search {
	return &search{message: message, effort: baseEffort + effortPerByte*len(message)}
}

func (s *search) exhausted() bool { return s.effort < 0 }

// longest returns the end of the longest pattern that counts at start, or 0, and
// the scopes of all that do.
func (s *search) longest(x *index, start int) (end int, scopes scope) {
	rest := s.message[start:]
	for n := 1; n <= min(len(rest), openingLength); n++ {
		for _, length := range x.lengths[openingOf(rest[:n])] {
			if length > len(rest) || (n < openingLength && length > n) {
				break
			}
			s.effort -= length
			if found := x.scopes[maphash.String(seed, rest[:length])]; found != 0 && found.admits(s.message[:start], rest[length:]) {
				end, scopes = max(end, start+length), scopes|found
			}
		}
	}
	return end, scopes
}
