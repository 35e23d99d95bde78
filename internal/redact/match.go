package redact

import "strings"

// A scope says where in a message a pattern counts.
type scope uint8

const (
	anywhere scope = 1 << iota
	asWord         // not next to a letter or digit
	asToken        // as a word, and not part of a name, path, version or address
	inBase64       // anywhere, and the base64 around it goes too
)

type pattern struct {
	text  string
	scope scope
}

type span struct{ start, end int }

// admits reports whether any of the scopes in s lets text count between before and after.
func (s scope) admits(before, after string) bool {
	if s&(anywhere|inBase64) != 0 {
		return true
	}
	b1, b2 := byteAt(before, len(before)-1), byteAt(before, len(before)-2)
	if b2 == '\\' && strings.IndexByte("nrt", b1) >= 0 {
		b1 = ' ' // The n of an escaped newline is no letter.
	}
	return !s.continues(b1, b2) && !s.continues(byteAt(after, 0), byteAt(after, 1))
}

// continues reports whether a token goes on into next, which then follows.
func (s scope) continues(next, then byte) bool {
	return isAlphanumeric(next) || (s == asToken && strings.IndexByte("-_./", next) >= 0 && isAlphanumeric(then))
}

// widen takes in the neighbouring characters, which share bits with the value.
func widen(message string, at span) span {
	for isBase64(byteAt(message, at.start-1)) {
		at.start--
	}
	for isBase64(byteAt(message, at.end)) {
		at.end++
	}
	for byteAt(message, at.end) == '=' {
		at.end++
	}
	return at
}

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
