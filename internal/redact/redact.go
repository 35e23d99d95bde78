// Package redact takes secret values out of messages. A value is hidden as it
// is, quoted or escaped, in base64 at any alignment, and line by line. A short
// value is hidden only where it stands as a whole token, so that a Secret that
// holds "1" or "on" leaves the rest of a message readable.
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
	patterns  map[pattern]struct{}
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

	var hidden []span
	for p := range s.patterns {
		hidden = p.find(message, hidden)
	}
	if len(hidden) == 0 {
		return message
	}
	readable := pattern{Mask, anywhere}.find(message, nil)
	for _, name := range s.public {
		readable = pattern{name, asWord}.find(message, readable)
	}
	hidden = slices.DeleteFunc(hidden, func(h span) bool {
		return slices.ContainsFunc(readable, func(r span) bool { return r.start <= h.start && h.end <= r.end })
	})
	return mask(message, hidden)
}

func (s *Set) compile() {
	if s.patterns == nil {
		s.patterns = map[pattern]struct{}{}
	}
	for _, document := range s.documents {
		s.values = append(s.values, Scalars(document)...)
	}
	slices.Sort(s.values)
	for _, value := range slices.Compact(s.values) {
		for _, p := range patternsOf(value) {
			s.patterns[p] = struct{}{}
		}
	}
	s.values, s.documents = nil, nil
}

// mask puts one Mask in place of each run of spans that touch or overlap.
func mask(message string, hidden []span) string {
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
