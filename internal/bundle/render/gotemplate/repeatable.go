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

// These stand in for functions that would follow the order of a Go map, read
// the clock, print an address, or print their error as if it were the result.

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
	return "", plainError("it needs a time from toDate or Unix seconds, not " + describe(when))
}

func withoutClock(durationRound func(any) string) func(any) (string, error) {
	return func(v any) (string, error) {
		if _, isTime := v.(time.Time); isTime {
			return "", plainError("given a time it reads the clock, so each render would differ")
		}
		return durationRound(v), nil
	}
}

var addressVerb = regexp.MustCompile(`%[-+# 0-9.*\[\]]*p`)

func printf(format string, args ...any) (string, error) {
	if strings.Contains(format, "p") && addressVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", plainError("%p prints an address, so each render would differ")
	}
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "%!") && !strings.Contains(format+fmt.Sprint(args...), "%!") {
		return "", plainError("the format does not fit the arguments; %v prints any value")
	}
	return text, nil
}

func decodeBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", plainError("the text is not base64")
	}
	return string(data), nil
}

func decodeBase32(text string) (string, error) {
	data, err := base32.StdEncoding.DecodeString(text)
	if err != nil {
		return "", plainError("the text is not base32")
	}
	return string(data), nil
}
