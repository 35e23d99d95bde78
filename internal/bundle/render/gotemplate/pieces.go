package gotemplate

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Redaction finds a short value only where it stands alone. So it would miss the characters of a secret, printed one after the other.
const (
	// A split is fine if it gives at least minPieces pieces of at most maxPieceBytes.
	maxPieceBytes, minPieces = 3, 4
	// maxPieceGap is how many bytes may lie between two pieces that are printed in order.
	maxPieceGap = 32
)

// noteSplit remembers a function's secret result, if that is a fine split.
func (s *Secrets) noteSplit(result any) {
	list, _ := result.([]string)
	if entries, isMap := result.(map[string]string); isMap {
		// This is the order of a range.
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			list = append(list, entries[key])
		}
	}
	var pieces, short []string
	for _, piece := range list {
		if piece == "" {
			continue
		}
		if pieces = append(pieces, piece); len(piece) <= maxPieceBytes {
			short = append(short, piece)
		}
	}
	if len(short) < minPieces {
		return
	}
	if s.splits == nil {
		s.splits, s.pieces = map[string][]string{}, map[string]bool{}
	}
	s.splits[strings.Join(pieces, "\x00")] = pieces
	for _, piece := range short {
		s.pieces[piece] = true
	}
}

// joinsPieces reports whether a function's arguments hold several short pieces of a secret, in any order.
func (s *Secrets) joinsPieces(args []any) bool {
	if !s.HasSplits() {
		return false
	}
	count := 0
	for text := range scalars(args) {
		if s.pieces[text] {
			count++
		}
	}
	return count >= minPieces
}

// HasSplits reports whether a secret has been split finely, so that the output needs AddPrintedPieces.
func (s *Secrets) HasSplits() bool { return len(s.splits) > 0 }

// AddPrintedPieces records each text in output that has the pieces of a secret in their order, as a range over them prints.
func (s *Secrets) AddPrintedPieces(output any) {
	for text := range scalars(output) {
		for _, pieces := range s.splits {
			for run := range runsOf(text, pieces) {
				s.add(run)
			}
		}
	}
}

// runsOf yields the parts of text that reach from the first piece to the last.
func runsOf(text string, pieces []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; {
			start := strings.Index(rest, pieces[0])
			if start < 0 {
				return
			}
			length := runLength(rest[start:], pieces)
			if length > 0 && !yield(rest[start:start+length]) {
				return
			}
			rest = rest[start+max(length, 1):]
		}
	}
}

// runLength is 0 if text does not start with a run of the pieces.
func runLength(text string, pieces []string) (end int) {
	for _, piece := range pieces {
		gap := strings.Index(text[end:min(len(text), end+maxPieceGap+len(piece))], piece)
		if gap < 0 {
			return 0
		}
		end += gap + len(piece)
	}
	return end
}
