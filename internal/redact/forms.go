package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Shorter text turns up inside names and numbers by chance.
	minWord = 4
	// From these lengths on, text inside a longer word is no coincidence.
	minMixed, minLetters = 6, 8
	// Byte listings are several times the size of the value.
	maxListed = 256
)

// pointerEscape writes a map's key as the paths of a plan do.
var pointerEscape = strings.NewReplacer("~", "~0", "/", "~1")

// patternsOf returns every form in which value might be printed.
func patternsOf(value string) []pattern {
	trimmed := strings.TrimSpace(value)
	if trimmed == "" {
		return nil
	}
	patterns := append(spellings(trimmed), encodings(trimmed)...)
	if trimmed != value {
		patterns = append(patterns, encodings(value)...)
	}
	if decoded, err := base64.StdEncoding.DecodeString(trimmed); err == nil && len(decoded) >= minWord && isText(decoded) {
		patterns = append(patterns, lineSpellings(string(decoded))...)
	}
	if strings.ContainsAny(trimmed, "\r\n") {
		patterns = append(patterns, lineSpellings(trimmed)...)
	}
	return patterns
}

func lineSpellings(text string) []pattern {
	var patterns []pattern
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		// A line such as "}" or "---" is layout.
		if len(line) >= minWord || strings.ContainsFunc(line, isLetterOrDigit) {
			patterns = append(patterns, spellings(line)...)
		}
	}
	return patterns
}

// spellings returns value as Go, JSON, YAML and URLs write it, and as it looks
// once a message that quotes it is quoted in turn.
func spellings(value string) []pattern {
	scope := scopeOf(value)
	patterns := []pattern{{value, scope}}
	add := func(form string) {
		if form != value {
			patterns = append(patterns, pattern{form, scope})
		}
	}
	asJSON, _ := json.Marshal(value) //nolint:errchkjson // A string always marshals.
	for _, quoted := range []string{strconv.Quote(value), strconv.QuoteToASCII(value), string(asJSON)} {
		if escaped := unwrap(quoted); escaped != value {
			add(escaped)
			add(unwrap(strconv.Quote(escaped)))
		}
	}
	add(strings.ReplaceAll(value, "'", "''"))
	add(url.QueryEscape(value))
	add(url.PathEscape(value))
	add(pointerEscape.Replace(value))
	if scope == anywhere {
		add(strings.ToLower(value))
		add(strings.ToUpper(value))
	}
	return patterns
}

// encodings returns value in base64, alone and as part of something longer,
// and as Go lists a slice of bytes.
func encodings(value string) []pattern {
	patterns := []pattern{{base64.StdEncoding.EncodeToString([]byte(value)), asWord}}
	if len(value) < minWord {
		return patterns
	}
	for offset := range 3 {
		shifted := append(make([]byte, offset, offset+len(value)), value...)
		// Only these characters take all six bits from the value.
		first, end := (offset*8+5)/6, len(shifted)*8/6
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			patterns = append(patterns, pattern{alphabet.EncodeToString(shifted)[first:end], inBase64})
		}
	}
	if len(value) <= maxListed {
		goSyntax := strings.TrimPrefix(fmt.Sprintf("%#v", []byte(value)), "[]byte")
		patterns = append(patterns, pattern{unwrap(goSyntax), anywhere}, pattern{unwrap(fmt.Sprintf("%d", []byte(value))), asWord})
	}
	return patterns
}

func scopeOf(value string) scope {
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

func unwrap(quoted string) string { return quoted[1 : len(quoted)-1] }

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isText(data []byte) bool {
	return utf8.Valid(data) && !strings.ContainsFunc(string(data), func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) })
}
