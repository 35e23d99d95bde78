package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const (
	// Values shorter than this occur inside names and numbers by chance, so they match only as a whole token.
	minWord = 4
	// Values of at least these lengths match even inside a longer word. A value of only letters needs minLetters.
	minMixed, minLetters = 6, 8
	// Longer values get no pattern for Go's printed form of a []byte, which is several times their size.
	maxByteSliceForm = 256
)

// patternsOf returns every form in which value, or a line of it, might be printed.
func patternsOf(value string) []pattern {
	patterns, trimmed := wholeForms(value), strings.TrimSpace(value)
	if decoded, ok := decodedText(trimmed); ok {
		patterns = append(patterns, escapedLines(decoded)...)
	}
	if strings.ContainsAny(trimmed, "\r\n") {
		patterns = append(patterns, escapedLines(trimmed)...)
	}
	return patterns
}

// wholeForms returns the forms of all of value.
func wholeForms(value string) []pattern {
	trimmed := strings.TrimSpace(value)
	if trimmed == "" {
		return nil
	}
	patterns := append(escapedForms(trimmed), encodedForms(trimmed)...)
	if trimmed != value {
		patterns = append(patterns, encodedForms(value)...)
	}
	return patterns
}

// exponentForm returns a number as Go prints a float, if that has an exponent, and otherwise "". To a chart, every number is a float.
func exponentForm(value string) string {
	const maxLength = 32
	if value = strings.TrimSpace(value); len(value) > maxLength || strings.Trim(value, "-.0123456789") != "" {
		return ""
	}
	number, err := strconv.ParseFloat(value, 64)
	if form := fmt.Sprint(number); err == nil && strings.Contains(form, "e") {
		return form
	}
	return ""
}

// decodedText returns the text that value encodes, if it is text in base64.
func decodedText(value string) (string, bool) {
	if len(value) < minWord || strings.ContainsFunc(value, func(r rune) bool { return r > '~' || !isBase64(byte(r)) && !strings.ContainsRune("=\r\n", r) }) { //nolint:gosec // It is ASCII.
		return "", false
	}
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err != nil || len(decoded) < minWord || !isText(decoded) {
		return "", false
	}
	return string(decoded), true
}

// escapedLines returns the escaped forms of each line of text, since a message may quote only one line.
func escapedLines(text string) []pattern {
	var patterns []pattern
	for line := range linesOf(text) {
		patterns = append(patterns, escapedForms(line)...)
	}
	return patterns
}

// linesOf yields the trimmed lines of text, apart from short ones of punctuation, such as "}" or "---".
func linesOf(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); (len(line) >= minWord || strings.ContainsFunc(line, isLetterOrDigit)) && !yield(line) {
				return
			}
		}
	}
}

// escapedForms returns value as it is, and as Go, JSON, YAML, URLs and JSON pointers escape it.
// It also escapes the quoted forms twice, for a message that is itself quoted in another.
func escapedForms(value string) []pattern {
	mode := modeFor(value)
	patterns := []pattern{{value, mode}}
	add := func(form string) {
		if form != value {
			patterns = append(patterns, pattern{form, mode})
		}
	}
	asJSON, _ := json.Marshal(value) //nolint:errchkjson // A string always marshals.
	for _, quoted := range []string{strconv.Quote(value), strconv.QuoteToASCII(value), string(asJSON)} {
		if escaped := trimDelimiters(quoted); escaped != value {
			add(escaped)
			add(trimDelimiters(strconv.Quote(escaped)))
		}
	}
	add(strings.ReplaceAll(value, "'", "''"))
	add(url.QueryEscape(value))
	add(url.PathEscape(value))
	add(strings.TrimPrefix(jsontree.Path{value}.Pointer(), "/")) // A plan's paths escape map keys this way.
	if mode == anywhere {
		add(strings.ToLower(value))
		add(strings.ToUpper(value))
	}
	return patterns
}

// encodedForms returns value in base64, both alone and at each alignment within longer
// data, and as Go prints a []byte.
func encodedForms(value string) []pattern {
	patterns := []pattern{{base64.StdEncoding.EncodeToString([]byte(value)), asWord}}
	if len(value) < minWord {
		return patterns
	}
	for offset := range 3 {
		shifted := append(make([]byte, offset, offset+len(value)), value...)
		// Only the characters in this range depend on the value alone. Those at its edges also encode neighbouring bytes.
		first, end := (offset*8+5)/6, len(shifted)*8/6
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			patterns = append(patterns, pattern{alphabet.EncodeToString(shifted)[first:end], inBase64})
		}
	}
	if len(value) <= maxByteSliceForm {
		goSyntax := strings.TrimPrefix(fmt.Sprintf("%#v", []byte(value)), "[]byte")
		patterns = append(patterns, pattern{trimDelimiters(goSyntax), anywhere}, pattern{trimDelimiters(fmt.Sprintf("%d", []byte(value))), asWord})
	}
	return patterns
}

// modeFor returns how value is matched. The shorter it is, the more it must stand alone.
func modeFor(value string) matchMode {
	onlyLetters := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) })
	switch {
	case len(value) < minWord:
		return asToken
	case len(value) < minMixed, onlyLetters && len(value) < minLetters:
		return asWord
	default:
		return anywhere
	}
}

func trimDelimiters(quoted string) string { return quoted[1 : len(quoted)-1] }

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isText(data []byte) bool {
	return utf8.Valid(data) && !strings.ContainsFunc(string(data), func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}
