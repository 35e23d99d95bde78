package redact

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// A class says how much a byte of a message tells, if a secret value has it too.
type class uint8

const (
	punctuation class = iota
	// commonWord is in a short number, a version, or a word that servers use in their messages.
	commonWord
	unknownWord
	// randomWord is in a word that no language has, such as one that mixes letters and digits.
	randomWord
	encodedByte
	classCount
)

//go:embed words.txt
var wordList string

// The render child imports this package, and must start quickly.
var (
	commonWords = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for word := range strings.FieldsSeq(wordList) {
			words[word] = true
		}
		return words
	})
	numberOrVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(v?\d{1,5}|v\d(alpha|beta)\d)$`) })
)

// classify returns the class of each byte of a view.
func classify(v view) []class {
	classes := make([]class, len(v.text))
	for start := 0; start < len(v.text); start++ {
		end, wordClass := start, encodedByte
		for end < len(v.text) && (v.encoded || isAlphanumeric(v.text[end]) || v.text[end] >= utf8.RuneSelf) {
			end++
		}
		if end > start && !v.encoded {
			wordClass = classOf(string(v.text[start:end]))
		}
		for ; start < end; start++ {
			classes[start] = wordClass
		}
	}
	return classes
}

func classOf(word string) class {
	if isCommon(strings.ToLower(word)) {
		return commonWord
	}
	if strings.ContainsAny(word, "0123456789") {
		if numberOrVersion().MatchString(word) {
			return commonWord
		}
		return randomWord
	}
	pieces, unknown := splitCamelCase(word), 0
	for _, piece := range pieces {
		if !isCommon(strings.ToLower(piece)) {
			unknown++
		}
	}
	switch {
	case unknown == 0:
		return commonWord
	case unknown > 1 && len(word) < minWord*len(pieces):
		return randomWord
	}
	return unknownWord
}

func isCommon(word string) bool {
	words := commonWords()
	for _, ending := range []string{"", "s", "es", "d", "ed", "ing", "ly"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && (words[stem] || ending == "ing" && words[stem+"e"]) {
			return true
		}
	}
	return false
}

// splitCamelCase splits "APIServiceList" into "API", "Service" and "List".
func splitCamelCase(word string) []string {
	isUpper := func(i int) bool { return i < len(word) && 'A' <= word[i] && word[i] <= 'Z' }
	var pieces []string
	start := 0
	for i := 1; i < len(word); i++ {
		if isUpper(i) && (!isUpper(i-1) || i+1 < len(word) && !isUpper(i+1)) {
			pieces, start = append(pieces, word[start:i]), i
		}
	}
	return append(pieces, word[start:])
}
