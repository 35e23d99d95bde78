package gotemplate

import (
	"encoding/json"
	"reflect"
	"strings"
	"text/template"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
	"github.com/providerclusters/provider-clusters/internal/values"
)

func (s *Set) include(at *site, name string, dot any) (string, error) {
	t := s.templates.Lookup(name)
	if t == nil {
		return "", at.fail("no define block is named %.100q", s.secrets.Hide(name))
	}
	text, err := s.capture(at, t, dot)
	if s.private[name] {
		s.secrets.Derive(text)
	}
	return text, err
}

type inlineKey struct {
	text, source string
	line         int
}

func (s *Set) tpl(at *site, text string, dot any) (string, error) {
	key, secret := inlineKey{text, at.source, at.line}, at.secret || s.secrets.holds(text)
	t := s.inline[key]
	if t == nil {
		var err error
		if t, err = s.parse(Source{Name: at.source, Text: text, Secret: secret}, at); err != nil {
			return "", err
		}
		s.inline[key] = t
	}
	result, err := s.capture(at, t, dot)
	if secret {
		s.secrets.Derive(result)
	}
	return result, err
}

func (s *Set) capture(at *site, t *template.Template, dot any) (string, error) {
	if s.depth++; s.depth > maxCalls {
		return "", at.fail("include, template and tpl are nested deeper than the limit of %d calls; does a define block include itself?", maxCalls)
	}
	defer func() { s.depth-- }()
	var text boundedText
	before := s.secretPrints
	if err := s.execute(t, &text, dot, at); err != nil {
		return "", err
	}
	if s.secretPrints > before {
		s.secrets.mark(text.String())
	}
	return text.String(), nil
}

type boundedText struct{ strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.Len()+len(p) > MaxText {
		return 0, errTooLong
	}
	return b.Builder.Write(p) //nolint:wrapcheck // It never fails.
}

func (s *Set) required(at *site, message string, v any) (any, error) {
	m, isMissing := v.(missing)
	if !isMissing && v != nil && v != "" {
		return v, nil
	}
	if at.secret {
		message = "a value is empty"
	}
	if isMissing {
		return nil, at.fail("required: %.500s (%.200s is not set)", s.secrets.Hide(message), m.key())
	}
	return nil, at.fail("required: %.500s", s.secrets.Hide(message))
}

func toYAML(v any) (string, error) {
	text, err := values.ToYAML(v)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (T, error) {
	value, err := parseOne(text)
	return as[T](value, err)
}

// fromJSON keeps integers exact, which Sprig's does not.
func fromJSON[T any](text string) (T, error) {
	if !json.Valid([]byte(text)) {
		return as[T](nil, plainError("the text is not JSON"))
	}
	// Inside brackets even a lone string is read by JSON's rules.
	list, err := fromYAML[[]any]("[" + text + "]")
	if err != nil {
		return as[T](nil, err)
	}
	return as[T](list[0], nil)
}

func parseOne(text string) (any, error) {
	clean, err := textenc.Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	documents, err := document.Parse(clean)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, plainError("the text holds several documents")
	}
	return documents[0].Value, nil
}

func as[T any](value any, err error) (T, error) {
	want := reflect.TypeFor[T]()
	if value == nil && want.Kind() == reflect.Map {
		value = map[string]any{} // A nil map could not be set or merged into.
	}
	result, ok := value.(T)
	if !ok && value != nil {
		return result, plainError("the text holds " + describe(value) + ", not " + describeType(want))
	}
	return result, err
}
