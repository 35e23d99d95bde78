package redact

import "math/bits"

// gramLength is the length of the pieces by which a message and a value are compared.
const gramLength = 6

// hashGram hashes up to gramLength bytes, after fold, to a number of the given width in bits.
func hashGram[T string | []byte](gram T, width int) uint64 {
	packed := uint64(len(gram))
	for i := range len(gram) {
		packed = packed<<8 | uint64(fold(gram[i]))
	}
	return packed * 0x9E3779B97F4A7C15 >> (64 - width)
}

// widthFor returns the width of the hash for a sparse table of count entries.
func widthFor(count int) int { return bits.Len(uint(count)) + 2 } //nolint:gosec // A count is not negative.

// A gramFilter is a Bloom filter of a text's pieces of up to gramLength bytes.
type gramFilter struct {
	words []uint64
	width int
}

func newGramFilter(text []byte) gramFilter {
	f := gramFilter{width: widthFor(16 * gramLength * (len(text) + 1))}
	f.words = make([]uint64, 1<<f.width/64)
	for start := range text {
		for end := start + 1; end <= min(start+gramLength, len(text)); end++ {
			hash := hashGram(text[start:end], f.width)
			f.words[hash/64] |= 1 << (hash % 64)
		}
	}
	return f
}

// mayContain is false only if the text does not contain value.
func (f gramFilter) mayContain(value string) bool {
	for start := 0; start < len(value); start += gramLength {
		end := min(start+gramLength, len(value))
		if hash := hashGram(value[max(0, end-gramLength):end], f.width); f.words[hash/64]&(1<<(hash%64)) == 0 {
			return false
		}
	}
	return true
}

// A gramIndex finds the places of a text at which a gram may be. Places count from 1, and 0 ends a chain.
type gramIndex struct {
	// first is by hash, and next by place.
	first, next []int32
	width       int
}

func newGramIndex(text []byte) gramIndex {
	x := gramIndex{width: widthFor(len(text)), next: make([]int32, len(text)+1)}
	x.first = make([]int32, 1<<x.width)
	for start := 0; start+gramLength <= len(text); start++ {
		// Indentation would match everywhere.
		if gram := text[start : start+gramLength]; string(gram) != "      " {
			hash := hashGram(gram, x.width)
			x.next[start+1], x.first[hash] = x.first[hash], int32(start+1) //nolint:gosec // A window's views are short.
		}
	}
	return x
}
