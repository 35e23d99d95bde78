package gotemplate

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
)

// This file replaces text/template's comparisons and len. These versions compare
// numbers of different types exactly, and their errors quote no value.

func equalsAny(a, b any, more ...any) (bool, error) {
	same, err := equals(a, b)
	if same || err != nil || len(more) == 0 {
		return same, err
	}
	return equalsAny(a, more[0], more[1:]...)
}

func differs(a, b any) (bool, error) {
	same, err := equals(a, b)
	return !same, err
}

func equals(a, b any) (bool, error) {
	if a == nil || b == nil || (reflect.TypeOf(a) == reflect.TypeOf(b) && reflect.TypeOf(a).Comparable()) {
		return a == b, nil
	}
	order, err := compare(a, b)
	return order == 0, err
}

// ordered builds lt, le, gt or ge: a function that is true if compare's result is between low and high.
func ordered(low, high int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, err := compare(a, b)
		return low <= order && order <= high, err
	}
}

func compare(a, b any) (int, error) {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			return cmp.Compare(x, y), nil
		}
	}
	if x, y := toBigFloat(a), toBigFloat(b); x != nil && y != nil {
		return x.Cmp(y), nil
	}
	return 0, safeError("cannot compare " + describe(a) + " with " + describe(b))
}

// toBigFloat converts a number without rounding it. It returns nil for NaN and for anything but a number.
func toBigFloat(v any) *big.Float {
	if digits, ok := v.(json.Number); ok {
		f, _ := new(big.Float).SetPrec(4 * uint(len(digits))).SetString(string(digits))
		return f
	}
	switch value := reflect.ValueOf(v); {
	case value.CanInt():
		return new(big.Float).SetInt64(value.Int())
	case value.CanUint():
		return new(big.Float).SetUint64(value.Uint())
	case value.CanFloat() && !math.IsNaN(value.Float()):
		return big.NewFloat(value.Float())
	}
	return nil
}

func length(v any) (int, error) {
	value := reflect.ValueOf(v)
	if kind := value.Kind(); kind != reflect.String && kind != reflect.Slice && kind != reflect.Map {
		return 0, safeError(describe(v) + " has no length")
	}
	return value.Len(), nil
}
