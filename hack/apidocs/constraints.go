package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ruleMessages returns what the API server says when each of a schema's validation rules fails.
func ruleMessages(s *schema) (messages []string) {
	for _, rule := range s.XValidations {
		message := escape(rule.Message)
		if message == "" {
			message = code(rule.Rule)
		}
		if !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	return messages
}

// constraints returns a line for each limit on a field's value, apart from the rules that are stated elsewhere.
func constraints(s *schema, stated []string) (lines []string) {
	if limits := valueLimits(s); len(limits) > 0 {
		lines = append(lines, "Allowed: "+strings.Join(limits, "; ")+".")
	}
	for ; s != nil; s = element(s) {
		for _, message := range ruleMessages(s) {
			if element(s) != nil || !slices.Contains(stated, message) {
				lines = append(lines, "Rule: "+sentence(message))
			}
		}
	}
	return lines
}

func valueLimits(s *schema) []string {
	var values []string
	for _, value := range s.Enum {
		values = append(values, literal(value.Raw))
	}
	limits := []string{
		strings.Join(values, ", "),
		numberRange(s),
		sizeRange(s.MinLength, s.MaxLength, "character"),
		sizeRange(s.MinItems, s.MaxItems, "item"),
		sizeRange(s.MinProperties, s.MaxProperties, "key"),
	}
	// The type already says that a value is a time, and the pattern of a time only restates RFC 3339.
	if s.Pattern != "" && s.Format != "date-time" {
		limits = append(limits, "matching "+code(s.Pattern))
	}
	if s.MultipleOf != nil {
		limits = append(limits, "a multiple of "+number(*s.MultipleOf))
	}
	if len(s.XListMapKeys) > 0 {
		limits = append(limits, "unique by `"+strings.Join(s.XListMapKeys, "` and `")+"`")
	} else if s.XListType != nil && *s.XListType == "set" {
		limits = append(limits, "no duplicates")
	}
	if each := element(s); each != nil && len(valueLimits(each)) > 0 {
		limits = append(limits, "each value "+strings.Join(valueLimits(each), ", "))
	}
	return slices.DeleteFunc(limits, func(limit string) bool { return limit == "" })
}

func numberRange(s *schema) string {
	if s.Minimum != nil && s.Maximum != nil && !s.ExclusiveMinimum && !s.ExclusiveMaximum {
		return number(*s.Minimum) + " to " + number(*s.Maximum)
	}
	var bounds []string
	if s.Minimum != nil {
		bounds = append(bounds, map[bool]string{false: "at least ", true: "above "}[s.ExclusiveMinimum]+number(*s.Minimum))
	}
	if s.Maximum != nil {
		bounds = append(bounds, map[bool]string{false: "at most ", true: "below "}[s.ExclusiveMaximum]+number(*s.Maximum))
	}
	return strings.Join(bounds, " and ")
}

func sizeRange(least, most *int64, unit string) string {
	count := func(n int64) string {
		if n == 1 {
			return "1 " + unit
		}
		return fmt.Sprintf("%d %ss", n, unit)
	}
	switch {
	case least != nil && most != nil:
		return fmt.Sprintf("%d to %s", *least, count(*most))
	case least != nil:
		return "at least " + count(*least)
	case most != nil:
		return "up to " + count(*most)
	default:
		return ""
	}
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
