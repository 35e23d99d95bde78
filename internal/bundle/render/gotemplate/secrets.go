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
	// Numbers with fewer digits are not tracked. They are usually counts or widths, and would match a secret by chance.
	minDigits = 4
	// The caller keeps every secret in memory and searches its messages for them, so their number and size are limited.
	maxSecrets     = 100_000
	maxSecretBytes = 16 << 20
)

var errTooManySecrets = errors.Errorf("the values that come from Secrets, or are made of them, exceed the limit of %d values or %d MiB; "+
	"move what is not secret to a ConfigMap, or split the bundle", maxSecrets, maxSecretBytes>>20)

// Secrets tracks secret values through the functions of a render (taint tracking), so that a hash
// or a substring of a secret is secret too. The zero value is ready to use.
type Secrets struct {
	seed     maphash.Seed
	tainted  map[uint64]struct{} // hashes of the texts that are, or contain, a secret
	redactor redact.Set
	values   map[string]struct{} // the secrets themselves
	bytes    int                 // their total size

	splits map[string][]string // the pieces of each secret that was split finely, with duplicates left out
	pieces map[string]bool     // those of the pieces that are short

	alterable alterableIndex
}

// AddValues records the scalars in v, which comes straight from a Secret. It includes short numbers.
func (s *Secrets) AddValues(v any) {
	walkScalars(v, 1, func(text string) bool {
		s.add(text)
		return true
	})
}

// AddDerived records the scalars in v, which was computed from a secret or read from a secret source. It skips short numbers.
func (s *Secrets) AddDerived(v any) {
	for text := range scalars(v) {
		s.add(text)
	}
}

func (s *Secrets) add(text string) {
	if _, known := s.values[text]; known || s.Err() != nil {
		return
	}
	s.taint(text)
	s.redactor.Add(text)
	s.alterable.add(text)
	s.values[text] = struct{}{}
	s.bytes += len(text)
}

// Err returns an error if there were too many secrets to record. The caller must then discard
// the render's result and its error, because they could not be redacted.
func (s *Secrets) Err() error {
	if len(s.values) > maxSecrets || s.bytes > maxSecretBytes {
		return errTooManySecrets
	}
	return nil
}

// Values returns every secret, sorted.
func (s *Secrets) Values() []string { return slices.Sorted(maps.Keys(s.values)) }

// Any reports whether any value is secret.
func (s *Secrets) Any() bool { return len(s.tainted) > 0 }

// Redact returns text with the secrets in it masked.
func (s *Secrets) Redact(text string) string {
	if !s.Any() {
		return text
	}
	return s.redactor.Text(text)
}

// taint records that text is, or contains, a secret.
func (s *Secrets) taint(text string) {
	if s.tainted == nil {
		s.seed, s.tainted, s.values = maphash.MakeSeed(), map[uint64]struct{}{}, map[string]struct{}{}
	}
	s.tainted[maphash.String(s.seed, text)] = struct{}{}
}

func (s *Secrets) isTainted(text string) bool {
	_, tainted := s.tainted[maphash.String(s.seed, text)]
	return tainted
}

// anyTainted reports whether any scalar in v is tainted.
func (s *Secrets) anyTainted(v any) bool {
	if !s.Any() {
		return false
	}
	for text := range scalars(v) {
		if s.isTainted(text) {
			return true
		}
	}
	return false
}

// propagate taints a function's result if an argument was tainted. A result that only quotes or
// embeds the secrets is not recorded as a new secret: redaction finds them inside it, and the
// text around them stays readable.
func (s *Secrets) propagate(args []any, result any, quoted bool) {
	if !s.anyTainted(args) {
		return
	}
	if text, ok := result.(string); ok && text != "" && (quoted || s.embedsUnchanged(args, text)) && !s.joinsPieces(args) {
		s.taint(text)
		return
	}
	s.noteSplit(result)
	s.AddDerived(result)
}

// embedsUnchanged reports whether result contains every tainted argument in full.
func (s *Secrets) embedsUnchanged(args []any, result string) bool {
	for text := range scalars(args) {
		if s.isTainted(text) && !strings.Contains(result, text) {
			return false
		}
	}
	return true
}

// scalars yields, as text, the values in v that could be secret.
func scalars(v any) func(yield func(string) bool) {
	return func(yield func(string) bool) { walkScalars(v, minDigits, yield) }
}

// walkScalars calls yield with the text of each scalar in v. It skips nulls, booleans, empty
// strings and numbers shorter than digits. It returns false once yield does.
func walkScalars(v any, digits int, yield func(string) bool) bool {
	switch v := v.(type) {
	case nil, bool:
		return true
	case string:
		return v == "" || yield(v)
	case int, int64, uint64, float64, json.Number:
		text, full := fmt.Sprint(v), fmt.Sprint(withoutExponent(v))
		return len(text) < digits || (yield(text) && (full == text || yield(full)))
	}
	value := reflect.ValueOf(v)
	if kind := value.Kind(); kind != reflect.Slice && kind != reflect.Map {
		return yield(fmt.Sprint(v))
	}
	for _, item := range value.Seq2() {
		if !walkScalars(item.Interface(), digits, yield) {
			return false
		}
	}
	return true
}
