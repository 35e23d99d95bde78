// Package abbreviate bounds the lists and texts that go into conditions and events.
// What it cuts is marked as cut, and it never splits a UTF-8 character.
package abbreviate

import (
	"fmt"
	"slices"
	"strings"
)

// List joins at most limit items with commas, and counts the rest: "a, b and 3 more".
func List(items []string, limit int) string { return ListFunc(items, limit, itself) }

// ListFunc is List for items of any type. It calls format only for those that are shown.
func ListFunc[T any](items []T, limit int, format func(T) string) string {
	return join(items, limit, format, ", ", " ")
}

// Clauses joins at most limit items with semicolons, and counts the rest: "a; b; and 3 more".
func Clauses(items []string, limit int) string { return ClausesFunc(items, limit, itself) }

// ClausesFunc is Clauses for items of any type. It calls format only for those that are shown.
func ClausesFunc[T any](items []T, limit int, format func(T) string) string {
	return join(items, limit, format, "; ", "; ")
}

func itself(item string) string { return item }

func join[T any](items []T, limit int, format func(T) string, separator, beforeCount string) string {
	shown := make([]string, min(len(items), limit))
	for i := range shown {
		shown[i] = format(items[i])
	}
	text := strings.Join(shown, separator)
	if more := len(items) - len(shown); more > 0 {
		return fmt.Sprintf("%s%sand %d more", text, beforeCount, more)
	}
	return text
}

// Text keeps at most limit bytes of text, and adds an ellipsis if it cut any.
// Redact first: half of a secret is no longer recognised.
func Text(text string, limit int) string { return TextWithSuffix(text, limit, "…") }

// TextWithSuffix is Text with another mark for the cut.
func TextWithSuffix(text string, limit int, suffix string) string {
	if len(text) <= limit {
		// The text may be a short piece of a long answer, which the result must not keep alive.
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit], "") + suffix
}

// Middle cuts the middle out of a text of more than limit bytes, for messages whose start
// names the object and whose end names the cause.
func Middle(text string, limit int) string {
	const gap = " ... "
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

// Join joins the clauses that are not empty with semicolons.
func Join(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(clauses), func(s string) bool { return s == "" }), "; ")
}
