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

// include returns the output of a define block. The output of a block from a Secret is secret.
func (s *Set) include(site *callSite, name string, dot any) (string, error) {
	t := s.templates.Lookup(name)
	if t == nil {
		return "", site.errorf("no define block is named %.100q", s.secrets.Redact(name))
	}
	text, err := s.executeToString(site, t, dot)
	if s.fromSecret[name] {
		s.secrets.AddDerived(text)
	}
	return text, err
}

// A tplKey identifies a parsed argument of tpl. It includes the call's position, which errors in the text report.
type tplKey struct {
	text, source string
	line         int
}

// tpl executes text as a template. The output of secret text is secret.
func (s *Set) tpl(site *callSite, text string, dot any) (string, error) {
	key, secret := tplKey{text, site.source, site.line}, site.secret || s.secrets.anyTainted(text)
	t := s.tplCache[key]
	if t == nil {
		var err error
		if t, err = s.parse(Source{Name: site.source, Text: text, Secret: secret}, site); err != nil {
			return "", err
		}
		s.tplCache[key] = t
	}
	result, err := s.executeToString(site, t, dot)
	if secret {
		s.secrets.AddDerived(result)
	}
	return result, err
}

// executeToString executes a nested template, and taints the output if it printed a secret.
func (s *Set) executeToString(site *callSite, t *template.Template, dot any) (string, error) {
	if s.depth++; s.depth > maxCallDepth {
		return "", site.errorf("include, template and tpl are nested deeper than the limit of %d calls; does a define block include itself?", maxCallDepth)
	}
	defer func() { s.depth-- }()
	var text limitedBuilder
	before := s.secretPrints
	if err := s.execute(t, &text, dot, site); err != nil {
		return "", err
	}
	if s.secretPrints > before {
		s.secrets.taint(text.String())
	}
	return text.String(), nil
}

// A limitedBuilder is a strings.Builder that fails beyond MaxText.
type limitedBuilder struct{ strings.Builder }

func (b *limitedBuilder) Write(p []byte) (int, error) {
	if b.Len()+len(p) > MaxText {
		return 0, errTooLong
	}
	return b.Builder.Write(p) //nolint:wrapcheck // It never fails.
}

// required returns v, or fails with message if v is missing, null or an empty string.
func (s *Set) required(site *callSite, message string, v any) (any, error) {
	v = s.orPlaceholder(v)
	m, isMissing := v.(missing)
	if !isMissing && v != nil && v != "" {
		return v, nil
	}
	if site.secret {
		message = "a value is empty"
	}
	if isMissing {
		return nil, site.errorf("required: %.500s (%.200s is not set)", s.secrets.Redact(message), m.key())
	}
	return nil, site.errorf("required: %.500s", s.secrets.Redact(message))
}

func toYAML(v any) (string, error) {
	text, err := values.ToYAML(v)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML[T any](text string) (T, error) {
	value, err := parseOneDocument(text)
	return asType[T](value, err)
}

// fromJSON keeps integers exact, which Sprig's does not.
func fromJSON[T any](text string) (T, error) {
	if !json.Valid([]byte(text)) {
		return asType[T](nil, safeError("the text is not JSON"))
	}
	// The parser applies JSON's rules only to text that starts with a bracket, so wrap the text in a list.
	list, err := fromYAML[[]any]("[" + text + "]")
	if err != nil {
		return asType[T](nil, err)
	}
	return asType[T](list[0], nil)
}

func parseOneDocument(text string) (any, error) {
	clean, err := textenc.Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	documents, err := document.Parse(clean)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, safeError("the text holds several documents")
	}
	if docErr := documents[0].CheckInvisible(document.Printed); docErr != nil {
		return nil, docErr
	}
	return documents[0].Value, nil
}

// asType returns a parsed value as a T, or an error that names both types. It passes err through.
func asType[T any](value any, err error) (T, error) {
	want := reflect.TypeFor[T]()
	if value == nil && want.Kind() == reflect.Map {
		value = map[string]any{} // set and merge would panic on a nil map.
	}
	result, ok := value.(T)
	if !ok && value != nil {
		return result, safeError("the text holds " + describe(value) + ", not " + describeType(want))
	}
	return result, err
}
