package redact

import (
	"hash/maphash"
	"slices"
)

const (
	// Patterns are indexed by a prefix of this many bytes.
	prefixLength = 4
	// A search may hash baseBudget bytes, plus budgetPerByte for each byte of the message.
	baseBudget, budgetPerByte = 64 << 20, 1024
)

var seed = maphash.MakeSeed()

// An index stores hashes of patterns, because their text would take many times the memory of
// the secret values. A lookup takes the lengths of the patterns that start with the same prefix as the
// text, and hashes that many bytes for each. The zero value is empty.
type index struct {
	lengths map[uint16][]int     // sorted pattern lengths, by hash of the prefix
	modes   map[uint64]matchMode // by hash of the whole pattern
}

func prefixHash(text string) uint16 {
	return uint16(maphash.String(seed, text[:min(len(text), prefixLength)])) //nolint:gosec // Any 16 bits will do.
}

func (x *index) add(patterns ...pattern) {
	for _, p := range patterns {
		x.addOne(p)
	}
}

func (x *index) addOne(p pattern) {
	if p.text == "" {
		return
	}
	if x.modes == nil {
		x.lengths, x.modes = map[uint16][]int{}, map[uint64]matchMode{}
	}
	x.modes[maphash.String(seed, p.text)] |= p.mode
	prefix := prefixHash(p.text)
	if i, known := slices.BinarySearch(x.lengths[prefix], len(p.text)); !known {
		x.lengths[prefix] = slices.Insert(x.lengths[prefix], i, len(p.text))
	}
}

// A search looks for patterns in one message. It has a budget of bytes to hash, because many
// long values with the same prefix could make it quadratic.
type search struct {
	message string
	budget  int
}

func newSearch(message string) *search {
	return &search{message: message, budget: baseBudget + budgetPerByte*len(message)}
}

func (s *search) exhausted() bool { return s.budget < 0 }

// longestMatch returns the end of the longest pattern that matches at start, or 0, and
// the combined modes of all patterns that match there.
func (s *search) longestMatch(x *index, start int) (end int, modes matchMode) {
	rest := s.message[start:]
	for n := 1; n <= min(len(rest), prefixLength); n++ {
		for _, length := range x.lengths[prefixHash(rest[:n])] {
			if length > len(rest) || (n < prefixLength && length > n) {
				break
			}
			s.budget -= length
			if found := x.modes[maphash.String(seed, rest[:length])]; found != 0 && found.matchesBetween(s.message[:start], rest[length:]) {
				end, modes = max(end, start+length), modes|found
			}
		}
	}
	return end, modes
}
