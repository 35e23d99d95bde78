package redact

import "strings"

// A scope says where in a message a pattern counts.
type scope int

const (
	anywhere scope = iota
	asWord         // not next to a letter or digit
	asToken        // as a word, and not part of a name, path, version or address
	inBase64       // anywhere, and the base64 around it goes too
)

type pattern struct {
	text  string
	scope scope
}

type span struct{ start, end int }

// find appends the places of p in message to found.
func (p pattern) find(message string, found []span) []span {
	for from := 0; p.text != ""; {
		i := strings.Index(message[from:], p.text)
		if i < 0 {
			break
		}
		at := span{from + i, from + i + len(p.text)}
		from = at.start + 1
		switch {
		case p.scope == inBase64:
			at = widen(message, at)
			found, from = append(found, at), at.end
		case p.scope == anywhere || p.standsAlone(message[:at.start], message[at.end:]):
			found = append(found, at)
		}
	}
	return found
}

func (p pattern) standsAlone(before, after string) bool {
	b1, b2 := byteAt(before, len(before)-1), byteAt(before, len(before)-2)
	if b2 == '\\' && strings.IndexByte("nrt", b1) >= 0 {
		b1 = ' ' // The n of an escaped newline is no letter.
	}
	return !p.continues(b1, b2) && !p.continues(byteAt(after, 0), byteAt(after, 1))
}

// continues reports whether a token goes on into next, which then follows.
func (p pattern) continues(next, then byte) bool {
	return isAlphanumeric(next) || (p.scope == asToken && strings.IndexByte("-_./", next) >= 0 && isAlphanumeric(then))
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
