// Package mask hides secret values in the objects that a command prints. The kind, namespace
// and name of an object are public, and so is an apiVersion that has the form of one.
package mask

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

var apiVersion = regexp.MustCompile(`^([a-z0-9.-]+/)?v\d+((alpha|beta)\d+)?$`)

// A Masker replaces secret values with redact.Mask. It changes none of its arguments.
type Masker struct {
	Secrets *redact.Set
	// Parts makes it hide parts of values too. Helm does not report what a chart cuts out of a value, as templates do.
	Parts bool
	// Changed reports whether anything has been hidden.
	Changed bool
}

// Rendered masks a rendered object, whose secret values are all known. Every value in a Secret's data is hidden.
func (m *Masker) Rendered(object jsontree.Object) jsontree.Object {
	return m.object(object, place{isRender: true})
}

func (m *Masker) object(object jsontree.Object, root place) jsontree.Object {
	if object == nil {
		return nil
	}
	isSecret := object["apiVersion"] == "v1" && object["kind"] == "Secret"
	return m.entries(object, root, []string{"apiVersion", "kind", "metadata"}, func(key string, value any, at place) any {
		switch fields, isMap := value.(jsontree.Object); {
		case key == "kind", key == "apiVersion" && apiVersion.MatchString(fmt.Sprint(value)):
			return value
		case key == "metadata" && isMap:
			return m.metadata(fields, at, isSecret)
		}
		at.isSecretData = isSecret && key == "data"
		return m.value(value, at)
	})
}

func (m *Masker) metadata(fields jsontree.Object, parent place, isSecret bool) jsontree.Object {
	public := []string{"name", "namespace"}
	return m.entries(fields, parent, public, func(key string, value any, at place) any {
		if slices.Contains(public, key) {
			return value
		}
		// Tools keep copies of a Secret in its annotations.
		at.hideUnknown = at.hideUnknown || isSecret && key == "annotations"
		return m.value(value, at)
	})
}

func (m *Masker) value(v any, at place) any {
	switch v := v.(type) {
	case string:
		return m.scalar(v, v, at)
	case json.Number:
		return m.scalar(v, string(v), at)
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = m.value(item, at.item(m, i, item))
		}
		return masked
	case jsontree.Object:
		return m.entries(v, at, nil, func(_ string, value any, at place) any { return m.value(value, at) })
	}
	return v
}

// entries masks a map's values, and its keys apart from the public ones. It numbers keys that become equal, so that no entry is lost.
func (m *Masker) entries(entries jsontree.Object, at place, public []string, maskValue func(key string, value any, at place) any) jsontree.Object {
	masked := make(jsontree.Object, len(entries))
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		shown := key
		switch {
		case slices.Contains(public, key):
		case at.mayBeOldKey(m, key):
			shown, m.Changed = redact.Mask, true
		default:
			shown = m.text(key)
		}
		if _, taken := masked[shown]; taken {
			shown = fmt.Sprintf("%s#%d", shown, i+1)
		}
		masked[shown] = maskValue(key, entries[key], at.field(m, key))
	}
	return masked
}

func (m *Masker) scalar(value any, text string, at place) any {
	shown := redact.Mask
	if !at.isSecretData && !at.mayBeOldSecret(m, value) {
		if shown = m.text(text); shown == text {
			return value
		}
	}
	if _, isNumber := value.(json.Number); isNumber {
		shown = redact.Mask
	}
	m.Changed = true
	return at.markChange(m, text, shown)
}

func (m *Masker) text(text string) string {
	masked := m.redact(text)
	m.Changed = m.Changed || masked != text
	return masked
}

func (m *Masker) redact(text string) string {
	if text = m.Secrets.WholeValues(text); m.Parts {
		text = m.Secrets.Text(text)
	}
	return text
}
