package gotemplate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A missing stands for a key that is not set, or is null. As an empty slice it
// is false to if, with, and, or and not, and has nothing to range over; the
// key's name rides in its spare capacity.
type missing []string

func missingKey(name string) missing { return missing{name}[:0] }

func (m missing) key() string {
	if cap(m) == 0 { // deepCopy drops the name.
		return "a key"
	}
	return m[:1][0]
}

func missingError(at *site, m missing) *Error {
	return at.fail("missing value: %.200s is not set; set it, or allow for that with default, if or with", m.key())
}

// findMissing looks through lists and dicts too.
func findMissing(v any) (missing, bool) {
	var items []any
	switch v := v.(type) {
	case missing:
		return v, true
	case []any:
		items = v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, v[key])
		}
	}
	for _, item := range items {
		if m, found := findMissing(item); found {
			return m, true
		}
	}
	return nil, false
}

// field follows a path such as .a.b. Arguments are for a method at its end.
func (s *Set) field(index int, v any, args ...any) (any, error) {
	at := &s.sites[index]
	for i, name := range at.path {
		var given []any
		if i == len(at.path)-1 {
			given = args
		}
		var err error
		if v, err = s.member(at, v, name, given); err != nil {
			return nil, err
		}
	}
	if v == nil {
		return missingKey(at.name), nil
	}
	return v, nil
}

func (s *Set) member(at *site, v any, name string, args []any) (any, error) {
	switch v.(type) {
	case map[string]any, map[string]string, missing, nil:
		if len(args) > 0 {
			return nil, at.fail("%s is a value, not a function, and takes no arguments", at.name)
		}
		return entry(v, name), nil
	}
	value := reflect.ValueOf(v)
	if method := value.MethodByName(name); method.IsValid() && method.Type().NumOut() > 0 {
		call := *at
		call.function = &function{value: method}
		return s.invoke(&call, args)
	}
	if value.Kind() == reflect.Struct {
		if field := value.FieldByName(name); field.IsValid() && field.CanInterface() {
			return field.Interface(), nil
		}
	}
	return nil, at.fail("cannot read %s: %s has no key %s", at.name, describe(v), name)
}

// entry returns nil for a key that is not there.
func entry(v any, key string) any {
	switch v := v.(type) {
	case map[string]any:
		return v[key]
	case map[string]string:
		if text, ok := v[key]; ok {
			return text
		}
	case missing:
		return missingKey(v.key() + "." + key)
	}
	return nil
}

// index is the built-in, except that an absent key is a missing value.
func (s *Set) index(at *site, v any, keys ...any) (any, error) {
	for _, key := range keys {
		if m, ok := key.(missing); ok {
			return nil, missingError(at, m)
		}
		var err error
		if v, err = s.item(at, v, key); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (s *Set) item(at *site, v, key any) (any, error) {
	if _, ok := v.(missing); ok {
		return v, nil
	}
	value := reflect.ValueOf(v)
	name, isName := key.(string)
	position, isPosition := key.(int64)
	switch kind := value.Kind(); {
	case isName && (kind == reflect.Map || v == nil):
		if found := entry(v, name); found != nil {
			return found, nil
		}
		if s.secrets.holds(name) {
			name = redact.Mask
		}
		return missingKey(fmt.Sprintf("key %q", name)), nil
	case isPosition && (kind == reflect.Slice || kind == reflect.String):
		if position < 0 || position >= int64(value.Len()) {
			return nil, at.fail("index is out of range")
		}
		return value.Index(int(position)).Interface(), nil
	}
	return nil, at.fail("cannot index %s with %s", describe(v), describe(key))
}

func (s *Set) print(index int, v any) (string, error) {
	at := &s.sites[index]
	if v == nil {
		return "", at.fail("missing value: the action gives null; allow for that with default, if or with")
	}
	if m, found := findMissing(v); found {
		return "", missingError(at, m)
	}
	if s.secrets.holds(v) {
		s.secretPrints++
	}
	s.printedAt = at.line
	if text, ok := v.(string); ok {
		return text, nil
	}
	return fmt.Sprint(inFull(v)), nil
}

func (s *Set) rangeOver(index int, v any) (any, error) {
	switch reflect.ValueOf(v).Kind() { //nolint:exhaustive // The rest cannot be ranged over.
	case reflect.Invalid, reflect.Slice, reflect.Map, reflect.Int, reflect.Int64:
		return v, nil
	}
	return nil, s.sites[index].fail("range cannot iterate over %s", describe(v))
}

// dig takes keys, a fallback and a map. Unlike Sprig's it allows for a missing map.
func dig(args ...any) (any, error) {
	if len(args) < 3 {
		return nil, plainError("it needs a key, a default and a map")
	}
	v := args[len(args)-1]
	for _, key := range args[:len(args)-2] {
		name, ok := key.(string)
		if !ok {
			return nil, plainError("a key must be a string, not " + describe(key))
		}
		v = entry(v, name)
	}
	if _, isMissing := v.(missing); isMissing || v == nil {
		return args[len(args)-2], nil
	}
	return v, nil
}
