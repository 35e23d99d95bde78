// Package redact removes secret values from messages. It finds a value as it is, quoted
// or escaped, in base64 at any alignment, and line by line. A short value is redacted only
// where it is a whole token, so that a Secret that holds "1" or "on" leaves the rest of a
// message readable. The time to redact a message depends on its length, and hardly on
// the number of values.
package redact

import (
	"slices"
	"strings"
	"sync"
)

// Mask replaces each redacted value.
const Mask = "[redacted]"

// A Set holds the values to redact. The zero value is ready to use, and it is safe for
// concurrent use. Adding values is cheap, because they are indexed only when Text is called.
type Set struct {
	mu sync.Mutex

	// These have been added since the last call of Text, and are not indexed yet.
	values    []string
	documents [][]byte
	public    []string

	secret, allowed index
}

// Add adds values to redact.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, values...)
}

// AddDocument adds every scalar value of a YAML or JSON document, or the lines of any
// other text. Map keys are not redacted. The caller must not change data afterwards.
func (s *Set) AddDocument(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents = append(s.documents, data)
}

// Allow exempts public names from redaction, even if a secret value equals one or is part of one.
func (s *Set) Allow(public ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.public = append(s.public, public...)
}

// Text returns message with Mask in place of every secret value. Call it before
// truncating a message, because it does not recognize half of a value.
func (s *Set) Text(message string) string {
	if s == nil || message == "" {
		return message
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.indexPending()
	return mask(message, s.find(message))
}

// find returns the spans of secret values that are not inside an allowed name. If the search
// runs out of budget, it treats the rest of the message as secret.
func (s *Set) find(message string) []span {
	var found []span
	search := newSearch(message)
	allowedEnd, secretEnd := 0, 0
	for at := range len(message) {
		end, _ := search.longestMatch(&s.allowed, at)
		allowedEnd = max(allowedEnd, end)
		end, modes := search.longestMatch(&s.secret, at)
		if search.exhausted() {
			return append(found, span{at, len(message)})
		}
		if end <= max(at, allowedEnd, secretEnd) {
			continue
		}
		match := span{at, end}
		if modes&inBase64 != 0 {
			match = expandOverBase64(message, match)
		}
		found, secretEnd = append(found, match), match.end
	}
	return found
}

// indexPending indexes what has been added since the last call.
func (s *Set) indexPending() {
	s.allowed.add(pattern{Mask, anywhere})
	for _, name := range s.public {
		s.allowed.add(pattern{name, asWord})
	}
	for _, document := range s.documents {
		s.values = append(s.values, scalarsOf(document)...)
	}
	slices.Sort(s.values)
	for _, value := range slices.Compact(s.values) {
		for _, p := range patternsOf(value) {
			s.secret.add(p)
		}
	}
	s.values, s.documents, s.public = nil, nil, nil
}

// mask replaces each run of touching or overlapping spans with one Mask.
func mask(message string, spans []span) string {
	if len(spans) == 0 {
		return message
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, match := range spans {
		if i == 0 || match.start > done {
			out.WriteString(message[done:match.start])
			out.WriteString(Mask)
		}
		done = max(done, match.end)
	}
	out.WriteString(message[done:])
	return out.String()
}
