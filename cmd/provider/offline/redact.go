package offline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A redactor replaces the secret values in decoded objects with redact.Mask.
type redactor struct {
	secrets *redact.Set
	// parts makes it redact parts of values too. Helm does not report what a chart cuts out of a value, as templates do.
	parts   bool
	changed bool // whether anything has been replaced
}

// object redacts fields in place, including every value in a Secret's data. It keeps the names of
// top-level fields, and the apiVersion, kind, namespace and name, which are public.
func (r *redactor) object(o render.Object, fields map[string]any) {
	r.parts = o.Release != 0 && o.Kind != "CustomResourceDefinition"
	for key, value := range fields {
		entries, isMap := value.(map[string]any)
		switch {
		case key == "apiVersion" || key == "kind":
		case key == "metadata" && isMap:
			for name, entry := range entries {
				if name != "name" && name != "namespace" {
					entries[name] = r.value(entry)
				}
			}
		case key == "data" && isMap && o.APIVersion == "v1" && o.Kind == secretKind:
			for name := range entries {
				entries[name], r.changed = redact.Mask, true
			}
			fields[key] = r.value(entries)
		default:
			fields[key] = r.value(value)
		}
	}
}

func (r *redactor) value(v any) any {
	switch v := v.(type) {
	case string:
		return r.text(v)
	case json.Number:
		if r.text(string(v)) != string(v) {
			return redact.Mask
		}
	case []any:
		for i, item := range v {
			v[i] = r.value(item)
		}
	case map[string]any:
		return r.entries(v)
	}
	return v
}

// entries redacts a map's keys and values. It numbers keys that become equal, so that no entry is lost.
func (r *redactor) entries(entries map[string]any) map[string]any {
	redacted := make(map[string]any, len(entries))
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		redactedText := r.text(key)
		if _, taken := redacted[redactedText]; taken {
			redactedText = fmt.Sprintf("%s#%d", redactedText, i+1)
		}
		redacted[redactedText] = r.value(entries[key])
	}
	return redacted
}

func (r *redactor) text(text string) string {
	redactedText := r.secrets.WholeValues(text)
	if r.parts {
		redactedText = r.secrets.Text(redactedText)
	}
	r.changed = r.changed || redactedText != text
	return redactedText
}
