// Package textenc normalizes text files to UTF-8 with LF line endings. The same text
// gives the same bytes whatever its Unicode encoding and line endings. Text in any
// other encoding is an error, and no error quotes the text.
package textenc

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pkg/errors"
)

const byteOrderMark = "\uFEFF"

// Decode returns data as UTF-8 with LF line endings. It reads UTF-8, UTF-16 and
// UTF-32. It drops a byte order mark at the start of any line, because concatenating
// files leaves marks there. The result may share memory with data.
func Decode(data []byte) ([]byte, error) {
	text := data
	if width, order := detectEncoding(data); width > 1 {
		var err error
		if text, err = toUTF8(data, width, order); err != nil {
			return nil, err
		}
	}
	text = replaceAll(text, "\r\n", "\n")
	text = replaceAll(text, "\r", "\n")
	if !utf8.Valid(text) {
		return nil, errors.Errorf("cannot decode line %d: it is not UTF-8, UTF-16 or UTF-32; save the file as UTF-8", firstInvalidLine(text))
	}
	return dropByteOrderMarks(text), nil
}

// detectEncoding returns the bytes per code unit and their order. It follows section 5.2 of YAML 1.2:
// without a byte order mark, the zero bytes around the first ASCII character show the encoding.
func detectEncoding(data []byte) (width int, order binary.ByteOrder) {
	for _, order := range []binary.ByteOrder{binary.BigEndian, binary.LittleEndian} {
		if len(data) >= 4 && isMarkOrASCII(order.Uint32(data)) {
			return 4, order
		}
	}
	for _, order := range []binary.ByteOrder{binary.BigEndian, binary.LittleEndian} {
		if len(data) >= 2 && isMarkOrASCII(uint32(order.Uint16(data))) {
			return 2, order
		}
	}
	return 1, nil
}

func isMarkOrASCII(unit uint32) bool {
	return unit == 0xFEFF || (unit > 0 && unit < utf8.RuneSelf)
}

// toUTF8 converts UTF-16 or UTF-32 to UTF-8. It rejects invalid input, which golang.org/x/text
// would replace with U+FFFD, silently changing a value such as a password.
func toUTF8(data []byte, width int, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/width)
	for len(data) > 0 {
		r, size := nextRune(data, width, order)
		if !utf8.ValidRune(r) {
			return nil, errors.Errorf("cannot decode line %d: it is not valid UTF-%d; save the file as UTF-8", bytes.Count(text, []byte("\n"))+1, width*8)
		}
		text, data = utf8.AppendRune(text, r), data[size:]
	}
	return text, nil
}

// nextRune decodes the first rune of data. It returns an invalid rune if data is truncated or damaged.
func nextRune(data []byte, width int, order binary.ByteOrder) (r rune, size int) {
	if len(data) < width {
		return -1, 0
	}
	if width == 4 {
		return rune(order.Uint32(data)), 4 //nolint:gosec // An overflow gives a negative rune, which is invalid.
	}
	r = rune(order.Uint16(data))
	if len(data) >= 4 {
		if pair := utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return r, 2
}

func dropByteOrderMarks(text []byte) []byte {
	if !bytes.Contains(text, []byte(byteOrderMark)) {
		return text
	}
	out := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		out = append(out, bytes.TrimLeft(line, byteOrderMark)...)
	}
	return out
}

// replaceAll is bytes.ReplaceAll, but does not copy a text that has no match.
func replaceAll(text []byte, from, to string) []byte {
	if !bytes.Contains(text, []byte(from)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(from), []byte(to))
}

func firstInvalidLine(text []byte) int {
	number := 1
	for line := range bytes.Lines(text) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	return number
}
