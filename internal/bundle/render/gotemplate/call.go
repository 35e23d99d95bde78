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

// A function is a Go function that templates can call.
type function struct {
	value  reflect.Value
	traits trait
}

// A trait is a flag that changes how invoke treats a function's arguments, result and errors.
// functions.go lists the functions that have each.
type trait uint

const (
	// testsMissing functions receive a missing value as nil.
	testsMissing trait = 1 << iota
	// comparesWithNil functions receive a missing value as nil if another argument is nil, as in eq .x nil.
	comparesWithNil
	// passesMissing functions accept a missing value and may return it. It is an error only where it is used.
	passesMissing
	// storesMissing functions may put a missing value into a list or dict.
	storesMissing
	// onlySelects functions test or rearrange their arguments' values, so they create no new secret.
	onlySelects
	// quotesArguments functions print their arguments in forms that package redact recognizes.
	quotesArguments
	// printsNumbers functions receive whole floats in a form that prints without an exponent.
	printsNumbers
	// usesInt64 functions fail on an integer beyond 64 bits.
	usesInt64
	// reportsUserMessage functions fail with the template author's message, which is redacted and not withheld.
	reportsUserMessage
	// setMethod functions take the Set and the callSite first. They track secrets and missing values themselves.
	setMethod
)

func (f *function) has(t trait) bool { return f.traits&t != 0 }

// A safeError quotes none of a function's arguments, so it can be shown even if they are secret.
type safeError string

func (e safeError) Error() string { return string(e) }

// call implements hookCall.
func (s *Set) call(index int, args ...any) (any, error) {
	return s.invoke(&s.callSites[index], args)
}

// invoke calls the site's function. It rejects missing values that the function cannot take, keeps
// secrets out of its error, and tracks secrets from the arguments to the result.
func (s *Set) invoke(site *callSite, args []any) (any, error) {
	f := site.function
	if f.has(comparesWithNil) && slices.Contains(args, nil) {
		args = missingAsNil(args)
	}
	in, err := s.convertArguments(site, args)
	if err != nil {
		return nil, err
	}
	result, err := callSafely(f.value, in)
	if s.storedMissing && !f.has(onlySelects|setMethod) {
		if m, found := findMissing(args); found {
			return nil, missingError(site, m)
		}
	}
	if err != nil {
		return nil, s.callError(site, args, err)
	}
	if !f.has(onlySelects | setMethod) {
		s.secrets.propagate(args, result, f.has(quotesArguments))
	}
	if result == nil {
		return missingKey("the result of " + site.name), nil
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

// callSafely turns a panic into an error. Many Sprig functions panic on bad input.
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

// callError turns a function's error into an *Error. It withholds a text that may quote a secret.
func (s *Set) callError(site *callSite, args []any, err error) error {
	var templateErr *Error
	var safe safeError
	switch {
	case errors.As(err, &templateErr):
		return templateErr
	case errors.As(err, &safe):
		return site.errorf("%s: %s", site.name, safe)
	case site.secret, !site.function.has(reportsUserMessage) && s.secrets.anyTainted(args):
		return site.errorf("%s failed; %s", site.name, withheld)
	}
	return site.errorf("%s: %.500s", site.name, s.secrets.Redact(err.Error()))
}

// convertArguments checks the number and types of args, and converts them for reflect.Value.Call.
func (s *Set) convertArguments(site *callSite, args []any) ([]reflect.Value, error) {
	signature := site.function.value.Type()
	in := make([]reflect.Value, 0, len(args)+2)
	if site.function.has(setMethod) {
		in = append(in, reflect.ValueOf(s), reflect.ValueOf(site))
	}
	fixed, variadic := signature.NumIn(), signature.IsVariadic()
	if variadic {
		fixed--
	}
	if want := fixed - len(in); len(args) < want || (len(args) > want && !variadic) {
		return nil, site.errorf("wrong number of arguments for %s: it needs %d and got %d", site.name, want, len(args))
	}
	for i, arg := range args {
		want := signature.In(min(len(in), fixed))
		if len(in) >= fixed {
			want = want.Elem()
		}
		arg, err := s.prepareArgument(site, arg, want)
		if err != nil {
			return nil, err
		}
		value, ok := convert(arg, want)
		if !ok {
			return nil, site.errorf("argument %d of %s must be %s, not %s", i+1, site.name, describeType(want), describe(arg))
		}
		in = append(in, value)
	}
	return in, nil
}

// prepareArgument applies the function's traits to one argument.
func (s *Set) prepareArgument(site *callSite, arg any, want reflect.Type) (any, error) {
	f := site.function
	switch v := arg.(type) {
	case missing:
		if f.has(testsMissing) && want.Kind() != reflect.String {
			return nil, nil
		}
		if !f.has(passesMissing|storesMissing) || want.Kind() != reflect.Interface {
			if s.OnPlaceholder != nil {
				return s.orPlaceholder(v), nil
			}
			return nil, missingError(site, v)
		}
		s.storedMissing = s.storedMissing || f.has(storesMissing)
	case int:
		return int64(v), nil // has and uniq would treat an int and an equal int64 as different.
	case json.Number:
		if f.has(usesInt64) {
			return nil, site.errorf("%s: the integer does not fit in 64 bits", site.name)
		}
	case float64:
		if f.has(printsNumbers) {
			return withoutExponent(v), nil
		}
	}
	return arg, nil
}

// convert returns arg as the type want. It converts between number types only if the value stays the same.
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

// withoutExponent makes a whole float such as 21600000.0 print as 21600000 and not as 2.16e+07.
func withoutExponent(v any) any {
	if f, ok := v.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1e21 {
		return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
	}
	return v
}

// describe names a value's type for an error message. It never includes the value.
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
