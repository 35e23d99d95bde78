package gotemplate

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/pkg/errors"
)

// A function is one that templates can call.
type function struct {
	value  reflect.Value
	traits trait
}

type trait uint

const (
	// tests a missing value, which reaches it as nil.
	tests trait = 1 << iota
	// equates, and so tests a missing value when the other argument is nil.
	equates
	// passes a missing value on, to be judged where it is used.
	passes
	// stores a missing value in a list or dict.
	stores
	// selects among its arguments' values and makes no new ones.
	selects
	// quotes its arguments in forms that package redact knows.
	quotes
	// prints numbers.
	prints
	// calculates with 64 bits.
	calculates
	// speaks to the user through its error.
	speaks
	// internal takes the Set and the site first, and its errors are final.
	internal
)

func (f *function) is(t trait) bool { return f.traits&t != 0 }

// A plainError holds none of a function's arguments.
type plainError string

func (e plainError) Error() string { return string(e) }

func (s *Set) call(index int, args ...any) (any, error) {
	return s.invoke(&s.sites[index], args)
}

func (s *Set) invoke(at *site, args []any) (any, error) {
	f := at.function
	if f.is(equates) && slices.Contains(args, nil) {
		args = missingAsNil(args)
	}
	in, err := s.arguments(at, args)
	if err != nil {
		return nil, err
	}
	result, err := callSafely(f.value, in)
	if s.storedMissing && !f.is(selects|internal) {
		if m, found := findMissing(args); found {
			return nil, missingError(at, m)
		}
	}
	if err != nil {
		return nil, s.callError(at, args, err)
	}
	if !f.is(selects | internal) {
		s.secrets.follow(args, result, f.is(quotes))
	}
	if result == nil {
		return missingKey("the result of " + at.name), nil
	}
	return result, nil
}

func missingAsNil(args []any) []any {
	for i, arg := range args {
		if _, isMissing := arg.(missing); isMissing {
			args[i] = nil
		}
	}
	return args
}

// callSafely allows for Sprig, which reports many faults by panicking.
func callSafely(f reflect.Value, in []reflect.Value) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Errorf("%v", cause)
		}
	}()
	out := f.Call(in)
	if len(out) == 2 {
		err, _ = out[1].Interface().(error)
	}
	return out[0].Interface(), err
}

func (s *Set) callError(at *site, args []any, err error) error {
	var fault *Error
	var plain plainError
	switch {
	case errors.As(err, &fault):
		return fault
	case errors.As(err, &plain):
		return at.fail("%s: %s", at.name, plain)
	case at.secret, !at.function.is(speaks) && s.secrets.holds(args):
		return at.fail("%s failed; %s", at.name, withheld)
	}
	return at.fail("%s: %.500s", at.name, s.secrets.Hide(err.Error()))
}

func (s *Set) arguments(at *site, args []any) ([]reflect.Value, error) {
	signature := at.function.value.Type()
	in := make([]reflect.Value, 0, len(args)+2)
	if at.function.is(internal) {
		in = append(in, reflect.ValueOf(s), reflect.ValueOf(at))
	}
	fixed, variadic := signature.NumIn(), signature.IsVariadic()
	if variadic {
		fixed--
	}
	if want := fixed - len(in); len(args) < want || (len(args) > want && !variadic) {
		return nil, at.fail("wrong number of arguments for %s: it needs %d and got %d", at.name, want, len(args))
	}
	for i, arg := range args {
		want := signature.In(min(len(in), fixed))
		if len(in) >= fixed {
			want = want.Elem()
		}
		arg, err := s.admit(at, arg, want)
		if err != nil {
			return nil, err
		}
		value, ok := convert(arg, want)
		if !ok {
			return nil, at.fail("argument %d of %s must be %s, not %s", i+1, at.name, describeType(want), describe(arg))
		}
		in = append(in, value)
	}
	return in, nil
}

// admit applies the function's traits to one argument.
func (s *Set) admit(at *site, arg any, want reflect.Type) (any, error) {
	f := at.function
	switch v := arg.(type) {
	case missing:
		if f.is(tests) && want.Kind() != reflect.String {
			return nil, nil
		}
		if !f.is(passes|stores) || want.Kind() != reflect.Interface {
			return nil, missingError(at, v)
		}
		s.storedMissing = s.storedMissing || f.is(stores)
	case int:
		return int64(v), nil // With one type of integer, has and uniq find equal ones.
	case json.Number:
		if f.is(calculates) {
			return nil, at.fail("%s: the integer does not fit in 64 bits", at.name)
		}
	case float64:
		if f.is(prints) {
			return inFull(v), nil
		}
	}
	return arg, nil
}

func convert(arg any, want reflect.Type) (reflect.Value, bool) {
	if arg == nil {
		return reflect.Zero(want), want.Kind() == reflect.Interface || want.Kind() == reflect.Map
	}
	value := reflect.ValueOf(arg)
	if value.Type().AssignableTo(want) {
		return value, true
	}
	if isNumber(value) && isNumber(reflect.Zero(want)) {
		converted := value.Convert(want)
		return converted, converted.Convert(value.Type()).Equal(value)
	}
	return value, false
}

func isNumber(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.CanFloat() }

// inFull keeps a whole number such as 21600000.0 from printing as 2.16e+07.
func inFull(v any) any {
	if f, ok := v.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1e21 {
		return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
	}
	return v
}

// describe names the type of a value, never the value.
func describe(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case json.Number:
		return "an integer beyond 64 bits"
	}
	return describeType(reflect.TypeOf(v))
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return "an integer"
	case zero.CanFloat():
		return "a decimal number"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "a boolean"
	case t.Kind() == reflect.Map:
		return "a map"
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return fmt.Sprintf("a %s", t)
}
