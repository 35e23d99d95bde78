package redact

import "strings"

const (
	// minPart is the length of the shortest part of a value that is recognized. Each such part holds a gram that starts at a multiple of stride.
	minPart = 8
	stride  = minPart - gramLength + 1
	// maxSteps bounds the bytes that one search compares, which repetitive text could make quadratic.
	maxSteps = 32 << 20

	// A part of at least minPhrase bytes is unlikely to be in an unrelated message, if it has an unknown word.
	minPhrase = 16
	// A line of at most maxPassphrase bytes may be a passphrase of common words, of which minPassphrasePart bytes tell too much.
	maxPassphrase, minPassphrasePart = 128, 20
)

// A partSearch finds the parts of values in one message.
type partSearch struct {
	views *views
	grams gramIndex
	// allowed, plain and encoded are by byte of the message. The last two mark what has been found.
	allowed, plain, encoded []bool
	steps                   int
}

// A part is text that a view and a value have in common.
type part struct {
	// span is in the views, and offset in value.
	span

	value  string
	offset int
	// unspaced means that value is a single word, as most passwords and tokens are.
	unspaced bool
}

func newPartSearch(v *views, allowed []bool) *partSearch {
	return &partSearch{views: v, grams: newGramIndex(v.folded), allowed: allowed, plain: make([]bool, len(allowed)), encoded: make([]bool, len(allowed))}
}

// scan marks the telling parts of a value.
func (s *partSearch) scan(value string) {
	value = strings.TrimSpace(value)
	unspaced := !strings.Contains(value, " ") && !strings.Contains(value, "\n")
	for offset := 0; offset+gramLength <= len(value) && s.steps < maxSteps; offset += stride {
		for place := s.grams.first[hashGram(value[offset:offset+gramLength], s.grams.width)]; place != 0; place = s.grams.next[place] {
			if p, ok := s.extend(value, offset, int(place)-1); ok {
				p.unspaced = unspaced
				s.markIfTelling(p)
			}
		}
	}
}

// extend returns the longest part around a gram, unless it is too short or an earlier gram leads to it too.
func (s *partSearch) extend(value string, offset, at int) (part, bool) {
	same := func(i int) bool {
		inValue, inViews := offset+i, at+i
		return inValue >= 0 && inValue < len(value) && inViews >= 0 && inViews < len(s.views.folded) &&
			fold(value[inValue]) == s.views.folded[inViews] && s.views.from[inViews].end > 0
	}
	before, length := 0, 0
	for before < stride && same(-before-1) {
		before++
	}
	// A gram of spaces is not indexed, so it leads to nothing.
	if before == stride && string(s.views.folded[at-stride:at-stride+gramLength]) != "      " {
		return part{}, false
	}
	for same(length) {
		length++
	}
	if length >= gramLength {
		s.steps += length
	}
	return part{span: span{at - before, at + length}, value: value, offset: offset - before}, length >= gramLength && before+length >= minPart
}

func (s *partSearch) markIfTelling(p part) {
	var counts [classCount]int
	for i := p.start; i < p.end; i++ {
		if !s.allowed[s.views.from[i].start] {
			counts[s.views.classes[i]]++
		}
	}
	found := s.encoded
	if counts[encodedByte] < minPart {
		if found = s.plain; !s.isTelling(p, counts) {
			return
		}
		p.span = s.trim(p.span)
	}
	for i := p.start; i < p.end; i++ {
		for at := s.views.from[i].start; at < s.views.from[i].end; at++ {
			found[at] = found[at] || !s.allowed[at]
		}
	}
}

// isTelling reports whether a part gives something of its value away. A Secret may hold a manifest or prose, which
// has much in common with any message. So the more a part looks like ordinary text, the longer it must be.
func (s *partSearch) isTelling(p part, counts [classCount]int) bool {
	uncommon := counts[unknownWord] + counts[randomWord]
	length := uncommon + counts[commonWord] + counts[punctuation]
	end := p.offset + p.end - p.start
	cutsAWord := isAlphanumeric(byteAt(p.value, p.offset-1)) && isAlphanumeric(p.value[p.offset]) ||
		isAlphanumeric(p.value[end-1]) && isAlphanumeric(byteAt(p.value, end))
	switch {
	case length < minPart:
		return false
	case counts[randomWord] >= gramLength, p.unspaced && uncommon >= minWord, cutsAWord && uncommon >= minPart:
		return true
	case length >= minPhrase && uncommon >= gramLength:
		return true
	}
	return length >= minPassphrasePart && len(p.value) <= maxPassphrase && !strings.Contains(p.value, "\n") && !isKubernetesName(p.value[p.offset:end])
}

// isKubernetesName reports whether text that is made of common words is a kind, an API group or a well-known label.
func isKubernetesName(text string) bool {
	return strings.Contains(text, "k8s.io") || strings.Contains(text, "kubernetes.io") || !strings.ContainsFunc(text, func(r rune) bool { return !isLetterOrDigit(r) })
}

// trim leaves out what the message and the value share by chance at the ends of a part: a piece of a common word, spaces and quotes.
func (s *partSearch) trim(p span) span {
	isCommon := func(i int) bool { return i >= 0 && i < len(s.views.classes) && s.views.classes[i] == commonWord }
	isDelimiter := func(i int) bool {
		// One that the message has escaped with more than a backslash is inside a value.
		return strings.IndexByte(" \n\"':", s.views.text[i]) >= 0 && s.views.from[i].end-s.views.from[i].start <= 2
	}
	for p.start < p.end && isCommon(p.start) && isCommon(p.start-1) {
		p.start++
	}
	for p.start < p.end && isCommon(p.end-1) && isCommon(p.end) {
		p.end--
	}
	for p.start < p.end && isDelimiter(p.start) {
		p.start++
	}
	for p.start < p.end && isDelimiter(p.end-1) {
		p.end--
	}
	return p
}

// result returns the spans that were marked. If the search ran out of steps, that is the whole message.
func (s *partSearch) result(message string) []span {
	if s.steps >= maxSteps {
		return []span{{0, len(message)}}
	}
	var found []span
	for at := 0; at < len(message); at++ {
		switch {
		case s.encoded[at]:
			match := expandOverBase64(message, span{at, at + 1})
			found, at = append(found, match), match.end-1
		case s.plain[at]:
			found = append(found, span{at, at + 1})
		}
	}
	return merge(found)
}
