package gotemplate

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

const (
	// Shorter numbers are counts and widths, and equal a secret one by chance.
	minDigits = 4
	// What is reported stays in the caller's memory for as long as the render does.
	maxDerivedValue = 64 << 10
	maxDerived      = 4 << 20
)

// Secrets follows secret values through the functions of a render, so that a
// hash or a piece of one is as secret as the whole. The zero value is ready.
type Secrets struct {
	seed         maphash.Seed
	marked       map[uint64]struct{}
	hidden       redact.Set
	derived      map[string]struct{}
	derivedBytes int
}

// AddValues takes a file of values that comes from a Secret.
func (s *Secrets) AddValues(data []byte) {
	scalars := redact.Scalars(data)
	s.hidden.Add(scalars...)
	for _, scalar := range scalars {
		s.mark(scalar)
	}
}

// Derive records the scalars in v as secrets that no input spells out.
func (s *Secrets) Derive(v any) {
	for text := range scalars(v) {
		s.mark(text)
		if _, known := s.derived[text]; known {
			continue
		}
		s.hidden.Add(text)
		if len(text) <= maxDerivedValue && s.derivedBytes+len(text) <= maxDerived {
			s.derived[text] = struct{}{}
			s.derivedBytes += len(text)
		}
	}
}

// Derived returns the derived secrets, sorted.
func (s *Secrets) Derived() []string { return slices.Sorted(maps.Keys(s.derived)) }

// Any reports whether any value is secret.
func (s *Secrets) Any() bool { return len(s.marked) > 0 }

// Hide returns text without the secrets in it.
func (s *Secrets) Hide(text string) string {
	if !s.Any() {
		return text
	}
	return s.hidden.Text(text)
}

// mark records that text is, or has in it, a secret.
func (s *Secrets) mark(text string) {
	if s.marked == nil {
		s.seed, s.marked, s.derived = maphash.MakeSeed(), map[uint64]struct{}{}, map[string]struct{}{}
	}
	s.marked[maphash.String(s.seed, text)] = struct{}{}
}

func (s *Secrets) isMarked(text string) bool {
	_, marked := s.marked[maphash.String(s.seed, text)]
	return marked
}

func (s *Secrets) holds(v any) bool {
	if !s.Any() {
		return false
	}
	for text := range scalars(v) {
		if s.isMarked(text) {
			return true
		}
	}
	return false
}

// follow makes a function's result secret if an argument was. A result that
// merely has the secrets in it is not reported, so that the rest stays readable.
func (s *Secrets) follow(args []any, result any, quoted bool) {
	if !s.holds(args) {
		return
	}
	if text, ok := result.(string); ok && text != "" && (quoted || s.keepsWhole(args, text)) {
		s.mark(text)
		return
	}
	s.Derive(result)
}

func (s *Secrets) keepsWhole(args []any, result string) bool {
	for text := range scalars(args) {
		if s.isMarked(text) && !strings.Contains(result, text) {
			return false
		}
	}
	return true
}

// scalars yields, as text, the values in v that could be secret.
func scalars(v any) func(yield func(string) bool) {
	return func(yield func(string) bool) { walk(v, yield) }
}

func walk(v any, yield func(string) bool) bool {
	switch v := v.(type) {
	case nil, bool:
		return true
	case string:
		return v == "" || yield(v)
	case int, int64, uint64, float64, json.Number:
		text := fmt.Sprint(v)
		return len(text) < minDigits || yield(text)
	}
	value := reflect.ValueOf(v)
	if kind := value.Kind(); kind != reflect.Slice && kind != reflect.Map {
		return yield(fmt.Sprint(v))
	}
	for _, item := range value.Seq2() {
		if !walk(item.Interface(), yield) {
			return false
		}
	}
	return true
}
