package offline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A masker hides the secrets in decoded objects.
type masker struct {
	hidden *redact.Set
	masked bool
}

// object leaves the identity, which is public, and the names of top-level fields.
func (m *masker) object(o render.Object, fields map[string]any) {
	for key, value := range fields {
		entries, isMap := value.(map[string]any)
		switch {
		case key == "apiVersion" || key == "kind":
		case key == "metadata" && isMap:
			for name, entry := range entries {
				if name != "name" && name != "namespace" {
					entries[name] = m.value(entry)
				}
			}
		case key == "data" && isMap && o.APIVersion == "v1" && o.Kind == secretKind:
			for name := range entries {
				entries[name], m.masked = redact.Mask, true
			}
			fields[key] = m.value(entries)
		default:
			fields[key] = m.value(value)
		}
	}
}

func (m *masker) value(v any) any {
	switch v := v.(type) {
	case string:
		return m.text(v)
	case json.Number:
		if m.text(string(v)) != string(v) {
			return redact.Mask
		}
	case []any:
		for i, item := range v {
			v[i] = m.value(item)
		}
	case map[string]any:
		return m.entries(v)
	}
	return v
}

// entries numbers the keys that look alike once they are masked.
func (m *masker) entries(entries map[string]any) map[string]any {
	masked := make(map[string]any, len(entries))
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		shown := m.text(key)
		if _, taken := masked[shown]; taken {
			shown = fmt.Sprintf("%s#%d", shown, i+1)
		}
		masked[shown] = m.value(entries[key])
	}
	return masked
}

func (m *masker) text(text string) string {
	shown := m.hidden.Text(text)
	m.masked = m.masked || shown != text
	return shown
}
