package redact

import "strings"

// A matchMode says which surrounding text lets a pattern match. Modes can be combined as bits.
type matchMode uint8

const (
	anywhere matchMode = 1 << iota
	asWord             // not next to a letter or digit
	asToken            // as a word, and not part of a name, path, version or address
	inBase64           // anywhere, and the base64 characters around it are redacted too
)

// A pattern is one form in which a value may appear in a message.
type pattern struct {
	text string
	mode matchMode
}

// A span is a range of bytes in a message. end is exclusive.
type span struct{ start, end int }

// matchesBetween reports whether any of the modes in m lets a pattern match between the texts before and after.
func (m matchMode) matchesBetween(before, after string) bool {
	if m&(anywhere|inBase64) != 0 {
		return true
	}
	b1, b2 := byteAt(before, len(before)-1), byteAt(before, len(before)-2)
	if b2 == '\\' && strings.IndexByte("nrt", b1) >= 0 {
		b1 = ' ' // The letter in an escape such as \n is not part of a word.
	}
	return !m.continues(b1, b2) && !m.continues(byteAt(after, 0), byteAt(after, 1))
}

// continues reports whether the word or token extends beyond the match. next is the byte beside the match, and then is the one beyond it.
func (m matchMode) continues(next, then byte) bool {
	return isAlphanumeric(next) || (m == asToken && strings.IndexByte("-_./", next) >= 0 && isAlphanumeric(then))
}

// expandOverBase64 extends a match over the base64 text around it, whose nearest characters encode some bits of the value.
func expandOverBase64(message string, match span) span {
	for isBase64(byteAt(message, match.start-1)) {
		match.start--
	}
	for isBase64(byteAt(message, match.end)) {
		match.end++
	}
	for byteAt(message, match.end) == '=' {
		match.end++
	}
	return match
}

// byteAt returns s[i], or a space if i is out of range.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return ' '
	}
	return s[i]
}

func isAlphanumeric(b byte) bool {
	return ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z') || ('0' <= b && b <= '9')
}

func isBase64(b byte) bool {
	return isAlphanumeric(b) || b == '+' || b == '/'
}
