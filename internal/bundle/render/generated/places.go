package generated

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// minEmbedded is the length from which a value is looked for within a longer text. A shorter one would be found by chance.
	minEmbedded = 5
	// maxEncodings is how many layers of base64 are looked through.
	maxEncodings = 2
	maxPlaces    = 4
)

// An Object is a rendered object. Namespace is never empty, even for a kind that has none.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	Fields                            map[string]any
}

// A step is a key of a map. In a list it is the item of that name, or else the one at index.
type step struct {
	key    string
	inList bool
	index  int
}

// A field is a string of an object, or what it encodes, in which values were found.
type field struct {
	object    *Object
	path      []step
	encodings int
	text      string
	matches   []match
}

// A match is a value, or a part of a certificate, within a field.
type match struct {
	call       *call
	part       int
	start, end int
}

// parts returns the texts that a template can print of a value.
func (c *call) parts() []string {
	switch k := kindOf(c.Function); {
	case k.isCertificate():
		certificate, key := splitCertificate(c.Text)
		return []string{strings.TrimSpace(certificate), strings.TrimSpace(key)}
	case k == privateKey:
		return []string{strings.TrimSpace(c.Text)}
	}
	return []string{c.Text}
}

// find returns the fields that hold a value of the pass, with those of Secrets first.
func (g *Generator) find(objects []*Object) []*field {
	var fields []*field
	parts := make([][]string, len(g.calls))
	for i, c := range g.calls {
		parts[i] = c.parts()
	}
	for _, o := range objects {
		walkStrings(o.Fields, nil, func(path []step, text string) {
			for encodings, ok := 0, true; ok && encodings <= maxEncodings; encodings++ {
				if matches := g.matchesIn(text, parts); len(matches) > 0 {
					fields = append(fields, &field{o, slices.Clone(path), encodings, text, matches})
					return
				}
				text, ok = decodeText(text)
			}
		})
	}
	inSecret := func(f *field) bool { return f.object.Kind == "Secret" }
	return append(slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !inSecret(f) }), slices.DeleteFunc(fields, inSecret)...)
}

// matchesIn returns the values in text, in order and without overlap. parts are those of each call.
func (g *Generator) matchesIn(text string, parts [][]string) []match {
	var matches []match
	for i, c := range g.calls {
		for part, needle := range parts[i] {
			if needle == "" || len(needle) < minEmbedded && needle != text {
				continue
			}
			for from := 0; ; {
				at := strings.Index(text[from:], needle)
				if at < 0 {
					break
				}
				matches = append(matches, match{c, part, from + at, from + at + len(needle)})
				from += at + len(needle)
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	end := 0
	return slices.DeleteFunc(matches, func(m match) bool {
		if m.start < end {
			return true
		}
		end = m.end
		return false
	})
}

func decodeText(encoded string) (string, bool) {
	if encoded == "" || len(encoded)%4 != 0 {
		return "", false
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	return string(data), err == nil && utf8.Valid(data)
}

func walkStrings(value any, path []step, visit func(path []step, text string)) {
	switch value := value.(type) {
	case string:
		visit(path, value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walkStrings(value[key], append(path, step{key: key}), visit)
		}
	case []any:
		for i, item := range value {
			walkStrings(item, append(path, stepTo(item, i)), visit)
		}
	}
}

func stepTo(item any, index int) step {
	if name := nameOf(item); name != "" {
		return step{key: name, inList: true}
	}
	return step{inList: true, index: index}
}

// follow returns what the step leads to from value, or nil.
func (s step) follow(value any) any {
	if fields, isMap := value.(map[string]any); isMap && !s.inList {
		return fields[s.key]
	}
	items, _ := value.([]any)
	if s.key != "" {
		s.index = slices.IndexFunc(items, func(item any) bool { return nameOf(item) == s.key })
	}
	if !s.inList || s.index < 0 || s.index >= len(items) {
		return nil
	}
	return items[s.index]
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// textIn returns the same field of another version of the object.
func (f *field) textIn(object map[string]any) (string, bool) {
	var value any = object
	for _, s := range f.path {
		value = s.follow(value)
	}
	text, ok := value.(string)
	for i := 0; ok && i < f.encodings; i++ {
		text, ok = decodeText(text)
	}
	return text, ok
}

// places returns the place of each match. The values of one text are told apart by what precedes them on their line.
func (f *field) places() []string {
	places, seen, from := make([]string, len(f.matches)), map[string]int{}, 0
	for i, m := range f.matches {
		before := f.text[from:m.start]
		before = strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
		places[i] = digestOf(placeOf(f.object, f.path), f.encodings, m.part, before, seen[before])
		seen[before], from = seen[before]+1, m.end
	}
	return places
}

// placeOf is stored in digests, so it must not change.
func placeOf(o *Object, path []step) string {
	place := fmt.Sprintf("%s %s/%s", o.Kind, o.Namespace, o.Name)
	for _, s := range path {
		place += fmt.Sprintf(" %q:%d", s.key, s.index)
	}
	return place
}

// label names a field for people, such as db.password. It is empty if the object's name is itself generated.
func (f *field) label() string {
	last := f.path[len(f.path)-1]
	if len(f.path) > 1 && (last.key == "value" || last.key == "") {
		last = f.path[len(f.path)-2]
	}
	if slices.ContainsFunc(f.matches, func(m match) bool { return strings.Contains(f.object.Name, m.call.Text) }) {
		return ""
	}
	return f.object.Name + "." + last.key
}

// locate sets the places and labels of the pass's values.
func (g *Generator) locate(objects []*Object) {
	found := map[*call]bool{}
	for _, f := range g.find(objects) {
		for i, place := range f.places() {
			c := f.matches[i].call
			if !found[c] {
				found[c], c.Places, c.label = true, nil, f.label()
			}
			if len(c.Places) < maxPlaces {
				c.Places = append(c.Places, place)
			}
		}
	}
	for _, c := range g.calls {
		if !found[c] {
			c.Places = nil
		}
	}
}

// Realign notes where the pass's values were written. If a field has not got the stored value that it had before,
// because calls were added or moved, it assigns that value and reports that another pass is needed.
func (g *Generator) Realign(objects []*Object) (again bool) {
	if len(g.calls) == 0 {
		return false
	}
	g.locate(objects)
	moved, inPlace := map[string]bool{}, map[*call]bool{}
	for _, c := range g.calls {
		if _, settled := g.assigned[c.position]; settled || g.unrecoverable[c.position] || c.Function == passwordFunction {
			inPlace[c] = true
			continue
		}
		if inPlace[c] = !c.fresh && c.hasPlaceOf(g.byCall[c.Call]); inPlace[c] {
			continue
		}
		if i := slices.IndexFunc(g.stored.Values, func(v Value) bool { return c.hasPlaceOf(v) && c.accepts(v) }); i >= 0 {
			g.assigned[c.position], moved[g.stored.Values[i].Key], inPlace[c] = g.stored.Values[i], true, true
		}
	}
	for _, c := range g.calls {
		if !inPlace[c] && moved[c.Key] {
			g.displaced[c.Call] = true
		}
	}
	return len(moved) > 0
}

func (c *call) hasPlaceOf(v Value) bool {
	return slices.ContainsFunc(c.Places, func(place string) bool { return slices.Contains(v.Places, place) })
}

// accepts reports whether the call may give another call's value. A password stays even if a chart now wants a longer one.
func (c *call) accepts(v Value) bool {
	if kindOf(c.Function) == randomText {
		return kindOf(v.Function) == randomText && v.Function != passwordFunction
	}
	return c.Function == v.Function && c.Args == v.Args
}
