package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A Change is an object on a cluster before and after a write. Either may be nil.
type Change struct {
	Before, After jsontree.Object
	// Renders are the object as the bundle renders it, now and before. The Masker knows their secret values.
	Renders []jsontree.Object
	// HideUnknown means that the object may have secret values anywhere, as it was made from another render than those.
	HideUnknown bool
	// Ignored holds JSON pointers to the fields that keep their live value, which any earlier render may have set.
	Ignored []string
}

// Change masks both sides of a change. They may hold secrets that the Masker does not know, such as a password from before
// a rotation. So a value that no render has is hidden wherever a render has a secret. A hidden value that changes is marked.
func (m *Masker) Change(c Change) (before, after jsontree.Object) {
	root := place{hideUnknown: c.HideUnknown}
	for _, pointer := range c.Ignored {
		root.ignored = append(root.ignored, jsontree.ParsePointer(pointer))
	}
	for _, render := range c.Renders {
		root.rendered = append(root.rendered, render)
	}
	side := func(object, other jsontree.Object, label string) jsontree.Object {
		at := root
		at.other, at.label = other, label
		return m.object(object, at)
	}
	return side(c.Before, c.After, " (before)"), side(c.After, c.Before, " (after)")
}

// A place is what is known of one position in an object.
type place struct {
	// rendered are the values that the renders may have there, and other is that of the change's other side.
	rendered []any
	other    any
	label    string
	// ignored holds the rest of each ignored path that leads through here.
	ignored [][]string

	isRender, isSecretData, hideUnknown bool
}

// descend follows the ignored paths whose next step matches.
func (p place) descend(matches func(step string) bool) place {
	child := p
	child.ignored = nil
	for _, path := range p.ignored {
		if len(path) > 0 && matches(path[0]) {
			child.ignored, child.hideUnknown = append(child.ignored, path[1:]), child.hideUnknown || len(path) == 1
		}
	}
	return child
}

func (p place) field(m *Masker, key string) place {
	child := p.descend(func(step string) bool { return step == key })
	child.rendered = nil
	child.other, _ = jsontree.Lookup(p.other, key)
	for _, rendered := range p.rendered {
		fields, isMap := rendered.(jsontree.Object)
		if value, set := fields[key]; set {
			child.rendered = append(child.rendered, value)
		}
		child.hideUnknown = child.hideUnknown || !isMap && m.hasSecret(rendered)
	}
	return child
}

// item goes by an item's name. Positions shift, so one without a namesake may correspond to any item.
func (p place) item(m *Masker, index int, item any) place {
	child := p.descend(func(string) bool { return true })
	child.rendered, child.other = nil, nil
	for _, rendered := range p.rendered {
		items, isList := rendered.([]any)
		if i := indexOfSame(items, item); i >= 0 {
			items = items[i : i+1]
		}
		child.rendered, child.hideUnknown = append(child.rendered, items...), child.hideUnknown || !isList && m.hasSecret(rendered)
	}
	others, _ := p.other.([]any)
	if i := indexOfSame(others, item); i >= 0 {
		child.other = others[i]
	} else if index < len(others) {
		child.other = others[index]
	}
	return child
}

// indexOfSame returns the position of an equal text, or of the only item with the same name. It is -1 if there is none.
func indexOfSame(items []any, item any) int {
	if text, isText := item.(string); isText {
		return slices.Index(items, any(text))
	}
	name, _ := jsontree.Lookup(item, "name")
	text, isNamed := name.(string)
	isNamesake := func(other any) bool {
		otherName, _ := jsontree.Lookup(other, "name")
		return isNamed && otherName == text
	}
	if i := slices.IndexFunc(items, isNamesake); !slices.ContainsFunc(items[i+1:], isNamesake) {
		return i
	}
	return -1
}

func (p place) mayBeOldSecret(m *Masker, scalar any) bool {
	return !p.isRender && !slices.Contains(p.rendered, scalar) && (p.hideUnknown || slices.ContainsFunc(p.rendered, m.hasSecret))
}

func (p place) mayBeOldKey(m *Masker, key string) bool {
	var maps []jsontree.Object
	for _, rendered := range p.rendered {
		fields, _ := rendered.(jsontree.Object)
		if _, known := fields[key]; known {
			return false
		}
		maps = append(maps, fields)
	}
	for _, fields := range maps {
		for other := range fields {
			if m.hasSecret(other) {
				return true
			}
		}
	}
	return false
}

func (m *Masker) hasSecret(value any) bool {
	switch value := value.(type) {
	case string:
		return m.redact(value) != value
	case json.Number:
		return m.hasSecret(string(value))
	case []any:
		return slices.ContainsFunc(value, m.hasSecret)
	case jsontree.Object:
		for key, field := range value {
			if m.hasSecret(key) || m.hasSecret(field) {
				return true
			}
		}
	}
	return false
}

// markChange labels what is hidden of a text if the other side differs, since both could otherwise look the same.
func (p place) markChange(m *Masker, text, shown string) string {
	other := fmt.Sprint(p.other)
	if p.other == nil || other == text {
		return shown
	}
	lines, shownLines, otherLines := strings.Split(text, "\n"), strings.Split(shown, "\n"), strings.Split(other, "\n")
	if len(lines) != len(shownLines) {
		if shown == redact.Mask || m.redact(other) == shown {
			return shown + p.label
		}
		return shown
	}
	for i, line := range lines {
		if line != shownLines[i] && !slices.Contains(otherLines, line) {
			shownLines[i] += p.label
		}
	}
	return strings.Join(shownLines, "\n")
}
