package document

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	integerSyntax = regexp.MustCompile(`^[-+]?[0-9]+$`)
	floatSyntax   = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
)

// PlainScalar returns the value that text has as an unquoted YAML scalar. The rules are
// those of kubectl and Helm: YAML 1.1 without timestamps and base 60.
func PlainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	}
	if text[0] == '.' {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	} else if strings.IndexByte("+-0123456789", text[0]) >= 0 {
		if n, ok := parseNumber(strings.ReplaceAll(text, "_", "")); ok {
			return n
		}
	}
	return text
}

func parseNumber(text string) (any, bool) {
	if i, err := strconv.ParseInt(text, 0, 64); err == nil {
		return i, true
	}
	if u, err := strconv.ParseUint(text, 0, 64); err == nil {
		return json.Number(strconv.FormatUint(u, 10)), true
	}
	if integerSyntax.MatchString(text) {
		return parseDecimal(text), true
	}
	if !floatSyntax.MatchString(text) {
		return nil, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}

// parseDecimal parses an integer that is beyond 64 bits, or that has a leading 0 but is not octal, such as 089.
func parseDecimal(text string) any {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return i
	}
	digits := strings.TrimLeft(text, "+-0")
	if text[0] == '-' {
		digits = "-" + digits
	}
	return json.Number(digits)
}

func scalarValue(n *yaml.Node) (any, *Error) {
	if n.Style&yaml.TaggedStyle != 0 {
		return taggedValue(n)
	}
	if n.Style != 0 {
		return n.Value, nil
	}
	return requireFinite(n, PlainScalar(n.Value))
}

// requireFinite returns value, unless it is an infinity or NaN, which JSON cannot hold.
func requireFinite(n *yaml.Node, value any) (any, *Error) {
	if f, ok := value.(float64); ok && (math.IsInf(f, 0) || math.IsNaN(f)) {
		return nil, &Error{Line: n.Line, Reason: "JSON has no infinity and no NaN; quote the value"}
	}
	return value, nil
}

// taggedValue returns the value of a scalar with an explicit tag, such as !!str.
func taggedValue(n *yaml.Node) (any, *Error) {
	value := PlainScalar(n.Value)
	var fits bool
	switch n.Tag {
	case "!!str", "!!timestamp":
		return n.Value, nil
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(n.Value)
		value, fits = string(data), err == nil && utf8.Valid(data)
	default:
		fits = fitsTag(value, n.Tag)
	}
	if !fits {
		return nil, &Error{Line: n.Line, Reason: "the value does not fit its tag", Quote: n.Tag}
	}
	return requireFinite(n, value)
}

// fitsTag reports whether value has the type that tag asks for.
func fitsTag(value any, tag string) bool {
	switch value.(type) {
	case nil:
		return tag == "!!null"
	case bool:
		return tag == "!!bool"
	case int64, json.Number:
		return tag == "!!int" || tag == "!!float"
	case float64:
		return tag == "!!float"
	}
	return false
}
