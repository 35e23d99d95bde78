package rule

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

type (
	variables  map[string]any
	expression func(variables) any
	typeName   string
	// A failure is CEL's error value. It spreads through every operation but && and ||.
	failure struct{}
)

var functions = map[string]func(any) any{"size": sizeOf, "type": typeOf, "duration": durationOf}

var stringTests = map[string]func(text, argument string) any{
	"startsWith": func(text, prefix string) any { return strings.HasPrefix(text, prefix) },
	"matches": func(text, pattern string) any {
		if matches, err := regexp.MatchString(pattern, text); err == nil {
			return matches
		}
		return failure{}
	},
}

func failed(value any) bool { return value == failure{} }

func constant(value any) expression { return func(variables) any { return value } }

func listOf(items []expression) expression {
	return func(v variables) any {
		list := make([]any, len(items))
		for i, item := range items {
			if list[i] = item(v); failed(list[i]) {
				return failure{}
			}
		}
		return list
	}
}

func choose(condition, then, otherwise expression) expression {
	return func(v variables) any {
		switch condition(v) {
		case true:
			return then(v)
		case false:
			return otherwise(v)
		}
		return failure{}
	}
}

func member(parent expression, name string) expression {
	return func(v variables) any {
		fields, _ := parent(v).(map[string]any)
		if value, set := fields[name]; set {
			return value
		}
		return failure{}
	}
}

func has(parent expression, name string) expression {
	return func(v variables) any {
		fields, isObject := parent(v).(map[string]any)
		if !isObject {
			return failure{}
		}
		_, set := fields[name]
		return set
	}
}

func operate(operator string, left, right expression) expression {
	return func(v variables) any {
		a, b := left(v), right(v)
		switch {
		case operator == "&&" || operator == "||":
			return logical(operator == "||", a, b)
		case failed(a) || failed(b):
			return failure{}
		case operator == "==" || operator == "!=":
			return reflect.DeepEqual(a, b) == (operator == "==")
		}
		if list, isList := b.([]any); isList && operator == "in" {
			return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(a, item) })
		}
		return cmp.Or(arithmetic[int64](operator, a, b), arithmetic[time.Duration](operator, a, b), any(failure{}))
	}
}

// logical returns decisive if either operand has that value, even if the other has failed.
func logical(decisive bool, a, b any) any {
	switch {
	case a == decisive || b == decisive:
		return decisive
	case a == !decisive && b == !decisive:
		return !decisive
	}
	return failure{}
}

// arithmetic returns nil unless both operands are a T.
func arithmetic[T int64 | time.Duration](operator string, left, right any) any {
	a, leftIsT := left.(T)
	b, rightIsT := right.(T)
	if !leftIsT || !rightIsT {
		return nil
	}
	return map[string]any{"+": a + b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]
}

func testString(test func(text, argument string) any, receiver, argument expression) expression {
	return func(v variables) any {
		text, isText := receiver(v).(string)
		other, isOtherText := argument(v).(string)
		if !isText || !isOtherText {
			return failure{}
		}
		return test(text, other)
	}
}

// quantify is the macro all, or else exists_one.
func quantify(all bool, receiver expression, variable string, predicate expression) expression {
	return func(outer variables) any {
		items, isList := receiver(outer).([]any)
		v, held, refuted := maps.Clone(outer), 0, 0
		for _, item := range items {
			v[variable] = item
			switch predicate(v) {
			case true:
				held++
			case false:
				refuted++
			}
		}
		switch {
		case all && refuted > 0:
			return false
		case !isList || held+refuted < len(items):
			return failure{}
		}
		return all || held == 1
	}
}

func sizeOf(value any) any {
	switch value := value.(type) {
	case string:
		return int64(utf8.RuneCountInString(value))
	case []any:
		return int64(len(value))
	case map[string]any:
		return int64(len(value))
	}
	return failure{}
}

func typeOf(value any) any {
	switch value.(type) {
	case int64:
		return typeName("int")
	case string:
		return typeName("string")
	case failure:
		return value
	}
	return typeName("other")
}

func durationOf(value any) any {
	text, _ := value.(string)
	if duration, err := time.ParseDuration(text); err == nil {
		return duration
	}
	return failure{}
}
