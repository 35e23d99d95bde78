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

// A match is a needle within a field.
type match struct {
	needle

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

// A needle is a text that shows where values have gone: a part of one, or what a function has made of some.
type needle struct {
	text    string
	calls   []*call
	part    int
	derived bool
}

// find returns the fields that hold one of the needles, with those of Secrets first.
func find(objects []*Object, needles []needle) []*field {
	var fields []*field
	for _, o := range objects {
		walkStrings(o.Fields, nil, func(path []step, text string) {
			var innermost *field
			for encodings, ok := 0, true; ok && encodings <= maxEncodings; encodings++ {
				if matches := matchesIn(text, needles); len(matches) > 0 {
					innermost = &field{o, slices.Clone(path), encodings, text, matches}
				}
				text, ok = decodeText(text)
			}
			if innermost != nil {
				fields = append(fields, innermost)
			}
		})
	}
	inSecret := func(f *field) bool { return f.object.Kind == "Secret" }
	return append(slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !inSecret(f) }), slices.DeleteFunc(fields, inSecret)...)
}

// matchesIn returns the needles in text, in order and without overlap.
func matchesIn(text string, needles []needle) []match {
	var matches []match
	for _, n := range needles {
		if n.text == "" || len(n.text) < minEmbedded && n.text != text {
			continue
		}
		for from := 0; ; {
			at := strings.Index(text[from:], n.text)
			if at < 0 {
				break
			}
			matches = append(matches, match{n, from + at, from + at + len(n.text)})
			from += at + len(n.text)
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

// NoteResult says what a function has made of some texts. A value that is only printed in such a form, as after lower, gets its place from that.
func (g *Generator) NoteResult(args []any, result any) {
	const maxBytes, maxNeedles = 16 << 10, 4 * maxValues
	text, _ := result.(string)
	if len(g.needles) == 0 || len(g.needles) >= maxNeedles || len(text) > maxBytes {
		return
	}
	derived, changed := needle{text: strings.TrimSpace(text), derived: true}, false
	for _, arg := range args {
		if from, _ := arg.(string); len(from) <= maxBytes {
			for _, m := range matchesIn(from, g.needles) {
				derived.calls, changed = append(derived.calls, m.calls...), changed || !strings.Contains(text, m.text)
			}
		}
	}
	if derived.calls = slices.Compact(derived.calls); changed && len(derived.calls) <= maxValues && !slices.ContainsFunc(g.needles, func(n needle) bool { return n.text == derived.text }) {
		g.needles = append(g.needles, derived)
	}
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

// A place says where a match is, from exactly to loosely: with the entries of a longer text that lead to it, such as a user's name,
// without their numbers, and without them. A looser one is empty unless it is enough to find the match.
type place struct {
	digests [precisions]string
	// shape is the same for the rounds of a loop.
	shape string
}

const precisions = 3

// places returns the place of each match. They are stored, so they must not change.
func (f *field) places() []place {
	places, positions := make([]place, len(f.matches)), positionsIn(f.text, f.matches)
	prefixes, unnumbered, seen := map[string]int{}, map[string]int{}, map[textPosition]int{}
	for _, at := range positions {
		prefixes[at.prefix]++
		unnumbered[at.unnumbered]++
	}
	for i, at := range positions {
		digest := func(prefix, entries string, nth int) string {
			return digestOf(placeOf(f.object, f.path), f.encodings, f.matches[i].part, prefix, entries, nth)
		}
		p := &places[i]
		p.shape = digestOf(f.object.Kind, f.path[len(f.path)-1].key, number.ReplaceAllString(at.prefix, "$1"))
		p.digests[0] = digest(at.prefix, at.entries, seen[at])
		if seen[at]++; unnumbered[at.unnumbered] == 1 && at.unnumbered != at.prefix+"\n"+at.entries {
			p.digests[1] = digest(at.unnumbered, "", -1)
		}
		if prefixes[at.prefix] == 1 && at.entries != "" {
			p.digests[2] = digest(at.prefix, "", 0)
		}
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
	if slices.ContainsFunc(f.matches, func(m match) bool { return strings.Contains(f.object.Name, m.text) }) {
		return ""
	}
	return f.object.Name + "." + last.key
}
