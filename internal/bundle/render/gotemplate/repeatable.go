package gotemplate

import (
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file replaces the functions that would depend on Go's map order, read the
// clock, print a memory address, or return their error message as their result.

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = slices.AppendSeq(keys, maps.Keys(dict))
	}
	slices.Sort(keys)
	return keys
}

func sortedValues(dict map[string]any) []any {
	list := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		list = append(list, dict[key])
	}
	return list
}

func date(layout string, when any) (string, error) {
	switch when := when.(type) {
	case time.Time:
		return when.UTC().Format(layout), nil
	case int64:
		return time.Unix(when, 0).UTC().Format(layout), nil
	}
	return "", safeError("it needs a time from toDate or Unix seconds, not " + describe(when))
}

// withoutClock makes Sprig's durationRound reject a time, from which it would measure until now.
func withoutClock(durationRound func(any) string) func(any) (string, error) {
	return func(v any) (string, error) {
		if _, isTime := v.(time.Time); isTime {
			return "", safeError("given a time it reads the clock, so each render would differ")
		}
		return durationRound(v), nil
	}
}

var addressVerb = regexp.MustCompile(`%[-+# 0-9.*\[\]]*p`)

// printf is fmt.Sprintf, but fails on %p and where Sprintf would print a marker such as %!s(int64=80).
func printf(format string, args ...any) (string, error) {
	if strings.Contains(format, "p") && addressVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", safeError("%p prints an address, so each render would differ")
	}
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "%!") && !strings.Contains(format+fmt.Sprint(args...), "%!") {
		return "", safeError("the format does not fit the arguments; %v prints any value")
	}
	return text, nil
}

func decodeBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", safeError("the text is not base64")
	}
	return string(data), nil
}

func decodeBase32(text string) (string, error) {
	data, err := base32.StdEncoding.DecodeString(text)
	if err != nil {
		return "", safeError("the text is not base32")
	}
	return string(data), nil
}
