package gotemplate

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

const (
	// Shorter numbers are counts and widths, and equal a secret one by chance.
	minDigits = 4
	// Whoever applies the render has to hold these, and search messages for them.
	maxSecrets     = 100_000
	maxSecretBytes = 16 << 20
)

var errTooManySecrets = errors.Errorf("the values that come from Secrets, or are made of them, exceed the limit of %d values or %d MiB; "+
	"move what is not secret to a ConfigMap, or split the bundle", maxSecrets, maxSecretBytes>>20)

// Secrets follows secret values through the functions of a render, so that a
// hash or a piece of one is as secret as the whole. The zero value is ready.
type Secrets struct {
	seed   maphash.Seed
	marked map[uint64]struct{}
	hidden redact.Set
	values map[string]struct{}
	bytes  int
}

// AddValues takes the values of a Secret, short numbers too.
func (s *Secrets) AddValues(v any) {
	walk(v, 1, func(text string) bool {
		s.add(text)
		return true
	})
}

// Derive records the scalars in v as secrets.
func (s *Secrets) Derive(v any) {
	for text := range scalars(v) {
		s.add(text)
	}
}

func (s *Secrets) add(text string) {
	if _, known := s.values[text]; known || s.Err() != nil {
		return
	}
	s.mark(text)
	s.hidden.Add(text)
	s.values[text] = struct{}{}
	s.bytes += len(text)
}

// Err reports that some secrets were not recorded. Neither the render nor its
// error may then be used.
func (s *Secrets) Err() error {
	if len(s.values) > maxSecrets || s.bytes > maxSecretBytes {
		return errTooManySecrets
	}
	return nil
}

// Values returns every secret, sorted.
func (s *Secrets) Values() []string { return slices.Sorted(maps.Keys(s.values)) }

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
		s.seed, s.marked, s.values = maphash.MakeSeed(), map[uint64]struct{}{}, map[string]struct{}{}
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
	return func(yield func(string) bool) { walk(v, minDigits, yield) }
}

func walk(v any, digits int, yield func(string) bool) bool {
	switch v := v.(type) {
	case nil, bool:
		return true
	case string:
		return v == "" || yield(v)
	case int, int64, uint64, float64, json.Number:
		text, full := fmt.Sprint(v), fmt.Sprint(inFull(v))
		return len(text) < digits || (yield(text) && (full == text || yield(full)))
	}
	value := reflect.ValueOf(v)
	if kind := value.Kind(); kind != reflect.Slice && kind != reflect.Map {
		return yield(fmt.Sprint(v))
	}
	for _, item := range value.Seq2() {
		if !walk(item.Interface(), digits, yield) {
			return false
		}
	}
	return true
}
