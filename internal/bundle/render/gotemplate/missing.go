package gotemplate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A missing is the value of a key that is not set, or is null. It is an empty slice, so
// text/template treats it as false in if, with, and, or and not, and ranges over nothing.
// The key's name is stored beyond the slice's length, in its capacity, for error messages.
type missing []string

func missingKey(name string) missing { return missing{name}[:0] }

func (m missing) key() string {
	if cap(m) == 0 { // deepCopy drops the name.
		return "a key"
	}
	return m[:1][0]
}

func missingError(site *callSite, m missing) *Error {
	return site.errorf("missing value: %.200s is not set; set it, or allow for that with default, if or with", m.key())
}

// Placeholder is what a template gets for a missing value if Set.OnPlaceholder is set. It is valid in a name, a label and base64.
const Placeholder = "placeholder0"

// orPlaceholder returns v, or Placeholder if that may take the place of a missing v.
func (s *Set) orPlaceholder(v any) any {
	m, isMissing := v.(missing)
	if !isMissing || s.OnPlaceholder == nil {
		return v
	}
	s.OnPlaceholder(m.key())
	return Placeholder
}

// findMissing returns the first missing value in v, including those in nested lists and dicts.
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

// field implements hookField: it follows a path such as .a.b from v. args are for a method at the end of the path.
func (s *Set) field(index int, v any, args ...any) (any, error) {
	site := &s.callSites[index]
	for i, name := range site.path {
		var given []any
		if i == len(site.path)-1 {
			given = args
		}
		var err error
		if v, err = s.member(site, v, name, given); err != nil {
			return nil, err
		}
	}
	if v == nil {
		return missingKey(site.name), nil
	}
	return v, nil
}

// member evaluates one step of a field path: a map key, a method or a struct field.
func (s *Set) member(site *callSite, v any, name string, args []any) (any, error) {
	switch v.(type) {
	case map[string]any, map[string]string, missing, nil:
		if len(args) > 0 {
			return nil, site.errorf("%s is a value, not a function, and takes no arguments", site.name)
		}
		return mapEntry(v, name), nil
	}
	value := reflect.ValueOf(v)
	if method := value.MethodByName(name); method.IsValid() && method.Type().NumOut() > 0 {
		call := *site
		call.function = &function{value: method}
		return s.invoke(&call, args)
	}
	if value.Kind() == reflect.Struct {
		if field := value.FieldByName(name); field.IsValid() && field.CanInterface() {
			return field.Interface(), nil
		}
	}
	return nil, site.errorf("cannot read %s: %s has no key %s", site.name, describe(v), name)
}

// mapEntry returns v[key], or nil if there is no such key. A key of a missing value is missing too.
func mapEntry(v any, key string) any {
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

// index works like the built-in, except that an absent key gives a missing value.
func (s *Set) index(site *callSite, v any, keys ...any) (any, error) {
	for _, key := range keys {
		if m, ok := key.(missing); ok {
			return nil, missingError(site, m)
		}
		var err error
		if v, err = s.indexOnce(site, v, key); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// indexOnce looks up one of index's keys.
func (s *Set) indexOnce(site *callSite, v, key any) (any, error) {
	if _, ok := v.(missing); ok {
		return v, nil
	}
	value := reflect.ValueOf(v)
	name, isName := key.(string)
	position, isPosition := key.(int64)
	switch kind := value.Kind(); {
	case isName && (kind == reflect.Map || v == nil):
		if found := mapEntry(v, name); found != nil {
			return found, nil
		}
		if s.secrets.anyTainted(name) {
			name = redact.Mask
		}
		return missingKey(fmt.Sprintf("key %q", name)), nil
	case isPosition && (kind == reflect.Slice || kind == reflect.String):
		if position < 0 || position >= int64(value.Len()) {
			return nil, site.errorf("index is out of range")
		}
		return value.Index(int(position)).Interface(), nil
	}
	return nil, site.errorf("cannot index %s with %s", describe(v), describe(key))
}

// print implements hookPrint: it formats an action's result, and fails if that is null or missing.
func (s *Set) print(index int, v any) (string, error) {
	site := &s.callSites[index]
	if v = s.orPlaceholder(v); v == nil {
		return "", site.errorf("missing value: the action gives null; allow for that with default, if or with")
	}
	if m, found := findMissing(v); found {
		return "", missingError(site, m)
	}
	if s.secrets.anyTainted(v) {
		s.secretPrints++
	}
	s.lastPrintLine = site.line
	if text, ok := v.(string); ok {
		return text, nil
	}
	return fmt.Sprint(withoutExponent(v)), nil
}

// rangeOver implements hookRange: it rejects a value that range cannot iterate over, because
// text/template's own error would quote the value.
func (s *Set) rangeOver(index int, v any) (any, error) {
	switch reflect.ValueOf(v).Kind() { //nolint:exhaustive // The rest cannot be ranged over.
	case reflect.Invalid, reflect.Slice, reflect.Map, reflect.Int, reflect.Int64:
		return v, nil
	}
	return nil, s.callSites[index].errorf("range cannot iterate over %s", describe(v))
}

// dig takes keys, a default and a map. Unlike Sprig's, it returns the default if the map itself is missing.
func dig(args ...any) (any, error) {
	if len(args) < 3 {
		return nil, safeError("it needs a key, a default and a map")
	}
	v := args[len(args)-1]
	for _, key := range args[:len(args)-2] {
		name, ok := key.(string)
		if !ok {
			return nil, safeError("a key must be a string, not " + describe(key))
		}
		v = mapEntry(v, name)
	}
	if _, isMissing := v.(missing); isMissing || v == nil {
		return args[len(args)-2], nil
	}
	return v, nil
}
