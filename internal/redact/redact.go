// Package redact takes secret values out of messages. A value is hidden as it
// is, quoted or escaped, in base64 at any alignment, and line by line. A short
// value is hidden only where it stands as a whole token, so that a Secret that
// holds "1" or "on" leaves the rest of a message readable. The time that a message
// takes depends on its length, and hardly on the number of values.
package redact

import (
	"slices"
	"strings"
	"sync"
)

// Mask stands in for what was hidden.
const Mask = "[redacted]"

// A Set holds the values to hide. The zero value is ready, and it is safe for
// concurrent use. Filling it is cheap: the work is left to Text.
type Set struct {
	mu        sync.Mutex
	values    []string
	documents [][]byte
	public    []string

	hidden, readable index
}

// Add hides each value.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, values...)
}

// AddDocument hides every scalar value of a YAML or JSON document, or the lines
// of any other text. Keys stay readable. The caller must not change data later.
func (s *Set) AddDocument(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents = append(s.documents, data)
}

// Allow keeps names readable although a Secret holds them, or a part of them.
func (s *Set) Allow(public ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.public = append(s.public, public...)
}

// Text returns message with Mask in place of every hidden value. Redact before
// shortening a message: half a value is not recognised.
func (s *Set) Text(message string) string {
	if s == nil || message == "" {
		return message
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.compile()
	return mask(message, s.find(message))
}

// find returns the places of hidden values that are not inside a readable name.
func (s *Set) find(message string) []span {
	var found []span
	search := newSearch(message)
	readableTo, hiddenTo := 0, 0
	for at := range len(message) {
		end, _ := search.longest(&s.readable, at)
		readableTo = max(readableTo, end)
		end, scopes := search.longest(&s.hidden, at)
		if search.exhausted() {
			return append(found, span{at, len(message)})
		}
		if end <= max(at, readableTo, hiddenTo) {
			continue
		}
		place := span{at, end}
		if scopes&inBase64 != 0 {
			place = widen(message, place)
		}
		found, hiddenTo = append(found, place), place.end
	}
	return found
}

func (s *Set) compile() {
	s.readable.add(pattern{Mask, anywhere})
	for _, name := range s.public {
		s.readable.add(pattern{name, asWord})
	}
	for _, document := range s.documents {
		s.values = append(s.values, scalarsOf(document)...)
	}
	slices.Sort(s.values)
	for _, value := range slices.Compact(s.values) {
		for _, p := range patternsOf(value) {
			s.hidden.add(p)
		}
	}
	s.values, s.documents, s.public = nil, nil, nil
}

// mask puts one Mask in place of each run of spans that touch or overlap.
func mask(message string, hidden []span) string {
	if len(hidden) == 0 {
		return message
	}
	slices.SortFunc(hidden, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, h := range hidden {
		if i == 0 || h.start > done {
			out.WriteString(message[done:h.start])
			out.WriteString(Mask)
		}
		done = max(done, h.end)
	}
	out.WriteString(message[done:])
	return out.String()
}
