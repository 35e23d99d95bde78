// Package redact removes secret values from messages. It finds a value as it is, quoted or escaped,
// in base64 at any alignment, and line by line, and it finds parts of a value too. A short value is redacted
// only where it is a whole token, and a part only if it is not ordinary text, so that a Secret that
// holds "on" or a manifest leaves the rest of a message readable. Redacting takes memory in
// proportion to the message, and hardly any for the values.
package redact

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"k8s.io/utils/lru"
)

// Mask replaces each redacted value.
const Mask = "[redacted]"

const (
	// A long message is searched in overlapping windows.
	windowBytes, windowOverlap = 16 << 10, 1 << 10
	// The first values are indexed at once. Any others are indexed when a message seems to hold them.
	maxEagerValues, maxEagerBytes = 256, 32 << 10
	// maxScannedBytes is how much of its values a Set reads in all, for all its messages. After that it redacts whole messages.
	maxScannedBytes int64 = 4 << 30
	// The result for a message is remembered if the values have more than minRememberedBytes, unless it has too many spans.
	maxRemembered, minRememberedBytes, maxRememberedSpans = 4096, 4 << 10, 32
)

// remembered maps a searchID to its spans, so that a resource at rest does not search its values again in every reconcile.
var remembered = lru.New(maxRemembered)

// A searchID holds hashes of all that a search depends on.
type searchID struct{ values, documents, public, message uint64 }

// A Set holds the values to redact. The zero value is ready to use, and it is safe for
// concurrent use. Adding values is cheap, because they are read only when a message is redacted.
type Set struct {
	mu sync.Mutex

	// These have been added since the last search. id covers their first hashedValues, hashedDocuments and hashedPublic.
	values    []string
	documents [][]byte
	public    []string

	id                                          searchID
	hashedValues, hashedDocuments, hashedPublic int

	// known holds the earlier values, of which the first eager are in the index. decoded holds the texts that some of them encode.
	known, decoded []string
	eager          int
	knownBytes     int
	scannedBytes   int64

	secret, allowed index
	// indexed has the hashes of the later values and lines that are in the index.
	indexed map[uint64]bool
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

// Text returns message with Mask in place of every secret value, and of every telling part of one.
// Call it before truncating a message, because it does not recognize a very short part.
func (s *Set) Text(message string) string {
	if s == nil || message == "" {
		return message
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.values)+len(s.documents)+len(s.known) == 0 {
		return message
	}
	id := s.searchID(message)
	if spans, ok := remembered.Get(id); ok {
		return mask(message, spans.([]span)) //nolint:forcetypeassert // Only spans are added.
	}
	s.takePending()
	if s.scannedBytes += int64(s.knownBytes) * int64(1+len(message)/windowBytes); s.scannedBytes > maxScannedBytes {
		return Mask
	}
	spans := merge(s.findAll(message))
	if s.knownBytes > minRememberedBytes && len(spans) <= maxRememberedSpans {
		remembered.Add(id, slices.Clone(spans))
	}
	return mask(message, spans)
}

// WholeValues is Text for a caller that has very many texts, and no server that may have cut a value short.
// It indexes all values, and its time then hardly depends on their number.
func (s *Set) WholeValues(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takePending()
	s.indexUpTo(len(s.known))
	return mask(text, merge(s.findWhole(text)))
}

// searchID sums the hashes of the values, so that their order does not count.
func (s *Set) searchID(message string) searchID {
	for ; s.hashedValues < len(s.values); s.hashedValues++ {
		s.id.values += maphash.String(seed, s.values[s.hashedValues])
	}
	for ; s.hashedDocuments < len(s.documents); s.hashedDocuments++ {
		s.id.documents += maphash.Bytes(seed, s.documents[s.hashedDocuments])
	}
	for ; s.hashedPublic < len(s.public); s.hashedPublic++ {
		s.id.public += maphash.String(seed, s.public[s.hashedPublic])
	}
	s.id.message = maphash.String(seed, message)
	return s.id
}

// takePending moves what has been added since the last search to known and allowed.
func (s *Set) takePending() {
	s.searchID("")
	s.allowed.add(pattern{Mask, anywhere})
	for _, name := range s.public {
		s.allowed.add(pattern{name, asWord})
	}
	for _, document := range s.documents {
		s.values = append(s.values, scalarsOf(document)...)
	}
	for _, value := range s.values {
		if form := exponentForm(value); form != "" {
			s.values = append(s.values, form)
		}
	}
	slices.Sort(s.values)
	s.values = slices.Compact(s.values)
	s.known = slices.Grow(s.known, len(s.values))
	for _, value := range s.values {
		s.known, s.knownBytes = append(s.known, value), s.knownBytes+len(value)
		if text, ok := decodedText(strings.TrimSpace(value)); ok {
			s.decoded = append(s.decoded, text)
		}
		if len(s.known) <= maxEagerValues && s.knownBytes <= maxEagerBytes {
			s.indexUpTo(len(s.known))
		}
	}
	s.values, s.documents, s.public = nil, nil, nil
	s.hashedValues, s.hashedDocuments, s.hashedPublic = 0, 0, 0
}

func (s *Set) indexUpTo(count int) {
	for ; s.eager < count; s.eager++ {
		s.secret.add(patternsOf(s.known[s.eager])...)
	}
}

// findAll returns the spans of whole values and of parts.
func (s *Set) findAll(message string) []span {
	var found []span
	for start := 0; start == 0 || start+windowOverlap < len(message); start += windowBytes - windowOverlap {
		window := message[start:min(start+windowBytes, len(message))]
		views := newViews(window)
		s.indexCandidates(views)
		parts := newPartSearch(views, s.allowedBytes(window))
		for _, values := range [][]string{s.known, s.decoded} {
			for _, value := range values {
				parts.scan(value)
			}
		}
		for _, part := range parts.result(window) {
			found = append(found, span{start + part.start, start + part.end})
		}
	}
	return append(found, s.findWhole(message)...)
}

// indexCandidates indexes the values and lines that the message may hold in some form.
func (s *Set) indexCandidates(views *views) {
	if s.eager == len(s.known) {
		return
	}
	if s.indexed == nil {
		s.indexed = map[uint64]bool{}
	}
	filter := newGramFilter(views.folded)
	// A line has fewer forms than a value with the same text, so salt keeps the two apart.
	isNew := func(text string, salt uint64) bool {
		hash := maphash.String(seed, text) + salt
		known := s.indexed[hash]
		s.indexed[hash] = true
		return !known
	}
	indexLines := func(text string) {
		for line := range linesOf(text) {
			if filter.mayContain(line) && isNew(line, 1) {
				s.secret.add(escapedForms(line)...)
			}
		}
	}
	for _, value := range s.known[s.eager:] {
		trimmed := strings.TrimSpace(value)
		if filter.mayContain(trimmed) && isNew(value, 0) {
			s.secret.add(wholeForms(value)...)
		}
		if strings.ContainsAny(trimmed, "\r\n") {
			indexLines(trimmed)
		}
	}
	for _, text := range s.decoded {
		indexLines(text)
	}
}

// allowedBytes reports for each byte of message whether it is in an allowed name.
func (s *Set) allowedBytes(message string) []bool {
	allowed, search, allowedEnd := make([]bool, len(message)), newSearch(message), 0
	for at := 0; at < len(message) && !search.exhausted(); at++ {
		end, _ := search.longestMatch(&s.allowed, at)
		allowedEnd = max(allowedEnd, end)
		allowed[at] = at < allowedEnd
	}
	return allowed
}

// findWhole returns the spans of indexed values that are not inside an allowed name. If the search
// runs out of budget, it treats the rest of the message as secret.
func (s *Set) findWhole(message string) []span {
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

// merge sorts spans, and joins those that touch or overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	merged := spans[:0]
	for _, next := range spans {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// mask replaces each of the merged spans with Mask.
func mask(message string, spans []span) string {
	if len(spans) == 0 {
		return message
	}
	var out strings.Builder
	done := 0
	for _, match := range spans {
		out.WriteString(message[done:match.start])
		out.WriteString(Mask)
		done = match.end
	}
	out.WriteString(message[done:])
	return out.String()
}
