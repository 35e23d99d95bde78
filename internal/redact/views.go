package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// minNestedRun is the shortest base64 or hex that is looked for in text that was itself decoded from one of them.
const minNestedRun = 10

// A view is a message, or what it reads as after some decoding.
type view struct {
	text []byte
	// from has the span of the message that each byte comes from. It is empty for a byte that only separates two runs.
	from []span
	// encoded means that it was decoded from base64 or numbers, which ordinary text does not match by chance.
	encoded bool
}

// add appends bytes that were decoded from source.text[start:end].
func (v *view) add(source view, start, end int, decoded ...byte) {
	for _, b := range decoded {
		v.text, v.from = append(v.text, b), append(v.from, span{source.from[start].start, source.from[end-1].end})
	}
}

func (v *view) endRun() {
	if len(v.from) > 0 && v.from[len(v.from)-1].end > 0 {
		v.text, v.from = append(v.text, 0), append(v.from, span{})
	}
}

// views joins a message and its decodings. Decoding the message costs far less than encoding every value in every way.
type views struct {
	view

	// folded is text after fold, and classes has the class of each byte.
	folded  []byte
	classes []class
}

// newViews returns the views of a message with up to two layers of encoding removed.
func newViews(message string) *views {
	plain := view{text: []byte(message), from: make([]span, len(message))}
	for i := range plain.from {
		plain.from[i] = span{i, i + 1}
	}
	all := &views{}
	all.join(plain)
	for _, once := range decodings(plain) {
		all.join(once)
		for _, twice := range decodings(once) {
			all.join(twice)
		}
	}
	all.folded = make([]byte, len(all.text))
	for i, b := range all.text {
		all.folded[i] = fold(b)
	}
	return all
}

func (all *views) join(v view) {
	v.endRun()
	all.text, all.from, all.classes = append(all.text, v.text...), append(all.from, v.from...), append(all.classes, classify(v)...)
}

// fold ignores case, and the difference between a space and the plus sign that it becomes in a URL.
func fold(b byte) byte {
	switch {
	case 'A' <= b && b <= 'Z':
		return b + 'a' - 'A'
	case b == '+':
		return ' '
	}
	return b
}

// decodings returns the views that removing one layer of encoding gives.
func decodings(v view) []view {
	var found []view
	for _, escape := range []func(string) (string, int){backslashEscape, percentEscape, otherEscape} {
		if unescaped := unescape(v, escape); len(unescaped.text) < len(v.text) {
			found = append(found, unescaped)
		}
	}
	for skip := range 4 {
		found = append(found, decodeRuns(v, skip, 6, base64Digit))
	}
	return append(found, decodeRuns(v, 0, 4, hexDigit), decodeRuns(v, 1, 4, hexDigit), decodeNumbers(v))
}

// unescape replaces each escape. escape returns what the start of a text stands for and its length, or a length of 0.
func unescape(v view, escape func(string) (string, int)) view {
	out, text := view{encoded: v.encoded}, string(v.text)
	if !strings.ContainsAny(text, `\%'~&`) {
		return v
	}
	for i := 0; i < len(text); {
		meaning, length := escape(text[i:])
		if length == 0 {
			meaning, length = text[i:i+1], 1
		}
		out.add(v, i, i+length, []byte(meaning)...)
		i += length
	}
	return out
}

func backslashEscape(text string) (string, int) {
	if len(text) < 2 || text[0] != '\\' {
		return "", 0
	}
	if text[1] == '/' || text[1] == '\'' {
		return text[1:2], 2
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return "", 0
	case multibyte && r >= utf8.RuneSelf:
		return string(r), len(text) - len(rest)
	}
	return string([]byte{byte(r)}), len(text) - len(rest) //nolint:gosec // It is a single byte.
}

func percentEscape(text string) (string, int) {
	if len(text) < 3 || text[0] != '%' || hexDigit(text[1]) < 0 || hexDigit(text[2]) < 0 {
		return "", 0
	}
	return string([]byte{byte(hexDigit(text[1])<<4 | hexDigit(text[2]))}), 3 //nolint:gosec // Two digits make a byte.
}

// otherEscapes are those of YAML, JSON pointers and HTML.
var otherEscapes = [][2]string{
	{"''", "'"}, {"~0", "~"}, {"~1", "/"},
	{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", `"`}, {"&#34;", `"`}, {"&#39;", "'"},
}

func otherEscape(text string) (string, int) {
	for _, escape := range otherEscapes {
		if strings.HasPrefix(text, escape[0]) {
			return escape[1], len(escape[0])
		}
	}
	return "", 0
}

// base64Digit returns the value of a digit of either alphabet, or -1.
func base64Digit(b byte) int {
	switch b {
	case '-':
		b = '+'
	case '_':
		b = '/'
	}
	return strings.IndexByte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", b)
}

func hexDigit(b byte) int { return strings.IndexByte("0123456789abcdef", fold(b)) }

// decodeRuns decodes each run of digits that have the given number of bits, without its first skip digits.
// A part of an encoded value may start anywhere, so the caller tries each alignment.
func decodeRuns(v view, skip, bitsPerDigit int, digit func(byte) int) view {
	out := view{encoded: true}
	for start := 0; start < len(v.text); start++ {
		end := start
		for end < len(v.text) && digit(v.text[end]) >= 0 {
			end++
		}
		if !v.encoded || end-start >= minNestedRun {
			pending, bits := 0, 0
			for i := start + skip; i < end; i++ {
				if pending, bits = (pending<<bitsPerDigit|digit(v.text[i]))&0xffff, bits+bitsPerDigit; bits >= 8 {
					bits -= 8
					out.add(v, i-1, i+1, byte(pending>>bits)) //nolint:gosec // The higher bits were used already.
				}
			}
			out.endRun()
		}
		start = end
	}
	return out
}

// decodeNumbers decodes lists of bytes as Go and JSON print them, such as "104 105" and "0x68, 0x69".
func decodeNumbers(v view) view {
	out := view{encoded: true}
	for start := 0; start < len(v.text); start++ {
		end := start
		for end < len(v.text) && isAlphanumeric(v.text[end]) {
			end++
		}
		if end == start {
			continue
		}
		if number, ok := parseByte(v.text[start:end]); ok {
			out.add(v, start, end, number)
		} else {
			out.endRun()
		}
		start = end
	}
	return out
}

func parseByte(text []byte) (byte, bool) {
	if len(text) > len("0xff") || text[0] > '9' {
		return 0, false
	}
	number, err := strconv.ParseUint(string(text), 0, 8)
	return byte(number), err == nil
}
