package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

const introduction = `<!-- Generated from the types in apis/ by "make generate". Edit their comments and markers, not this page. -->

# API reference

Use this page to look up a field's type, default and allowed values. For working examples, start from the page of a kind in the
[README](../README.md). With the CRDs installed, kubectl shows the same descriptions:

~~~sh
kubectl explain manifestbundle.spec.forProvider.prune
~~~

Every kind has ~apiVersion: %s~. In the tables:

- ~a.b~ is the field ~b~ of the object ~a~, and ~a[].b~ is the field ~b~ of each item of the list ~a~.
- A field is optional unless it says **required**. A nested field is required, or gets its default, only if its parent is there.
- A rule is the message with which the API server refuses a value.
- A structure that is used in several places is described once, under [Shared structures](#shared-structures).

`

// ownTable names the fields of a kind that get a heading and a table. Other fields are rows of their parent's table.
var ownTable = []string{"spec", "spec.forProvider", "status", "status.atProvider"}

type page struct{ strings.Builder }

func render(api *model) string {
	var p page
	p.printf(strings.ReplaceAll(introduction, "~", "`"), v1alpha1.SchemeGroupVersion)
	kinds := slices.SortedFunc(slices.Values(api.kinds), func(a, b kind) int { return cmp.Compare(a.name, b.name) })
	p.printf("| Kind | Scope | Purpose |\n|---|---|---|\n")
	for _, k := range kinds {
		purpose, _, _ := strings.Cut(escape(k.description), ". ")
		p.WriteString(tableRow(link(k.name, k.name), map[bool]string{true: "Namespace", false: "Cluster"}[k.namespaced], sentence(purpose)))
	}
	for _, k := range kinds {
		p.printf("\n## %s\n\n%s\n", k.name, escape(k.description))
		p.section(k.name, "", k.root)
	}
	p.printf("\n## Shared structures\n")
	for _, s := range slices.SortedFunc(maps.Values(api.structures), func(a, b *structure) int { return cmp.Compare(a.name, b.name) }) {
		if s.shared() {
			p.printf("\n### %s\n", s.name)
			p.section("", "", s)
		}
	}
	return p.String()
}

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// A table collects the rows of one section. Its kind and path are empty for a shared structure.
type table struct {
	kind, path  string
	rows        []string
	subsections []field
}

// section writes a structure's table and rules, and then the sections of the fields that have their own.
func (p *page) section(kind, path string, s *structure) {
	t := table{kind: kind, path: path}
	t.addRows("", s)
	if len(t.rows) > 0 {
		p.printf("\n| Field | Type | Default | Description |\n|---|---|---|---|\n%s", strings.Join(t.rows, ""))
	}
	if note := embeddedNote(s); note != "" {
		p.printf("\n%s\n", note)
	}
	if len(s.rules) > 0 {
		p.printf("\nRules:\n\n")
	}
	for _, rule := range s.rules {
		p.printf("- %s\n", sentence(rule))
	}
	for _, f := range t.subsections {
		p.printf("\n### %s %s\n", kind, t.pathOf(f.name))
		p.section(kind, t.pathOf(f.name), f.structure)
	}
}

func (t *table) pathOf(name string) string { return strings.TrimPrefix(t.path+"."+name, ".") }

func (t *table) addRows(prefix string, s *structure) {
	for _, f := range s.fields {
		name := prefix + f.name
		switch {
		case f.structure == nil:
			t.addRow(name, f, "", constraints(f.schema, nil))
		case f.structure.shared():
			t.addRow(name, f, link(f.structure.name, f.structure.name), constraints(f.schema, f.structure.rules))
		case t.kind != "" && slices.Contains(ownTable, t.pathOf(name)):
			t.addRow(name, f, link("object", t.kind+" "+t.pathOf(name)), constraints(f.schema, f.structure.rules))
			t.subsections = append(t.subsections, f)
		default:
			t.addRow(name, f, "object", append([]string{embeddedNote(f.structure)}, constraints(f.schema, nil)...))
			t.addRows(name+elementSuffix(f.schema)+".", f.structure)
		}
	}
	for _, embedded := range s.embedded {
		if !embedded.shared() {
			t.addRows(prefix, embedded)
		}
	}
}

func (t *table) addRow(name string, f field, structureName string, notes []string) {
	preset := ""
	// The API server fills in a default before it checks for required fields.
	if f.schema.Default != nil {
		preset = literal(f.schema.Default.Raw)
	} else if f.required {
		preset = "**required**"
	}
	lines := slices.DeleteFunc(append([]string{escape(f.schema.Description)}, notes...), func(line string) bool { return line == "" })
	t.rows = append(t.rows, tableRow(code(name), typeName(f.schema, structureName), preset, strings.Join(lines, "<br>")))
}

func embeddedNote(s *structure) string {
	if links := sharedEmbedded(s); len(links) > 0 {
		return "Includes the fields of " + strings.Join(links, " and ") + "."
	}
	return ""
}

func sharedEmbedded(s *structure) (links []string) {
	for _, embedded := range s.embedded {
		if embedded.shared() {
			links = append(links, link(embedded.name, embedded.name))
		} else {
			links = append(links, sharedEmbedded(embedded)...)
		}
	}
	return links
}

func elementSuffix(s *schema) string {
	switch {
	case element(s) == nil:
		return ""
	case s.Type == "array":
		return "[]" + elementSuffix(element(s))
	default:
		return ".*" + elementSuffix(element(s))
	}
}

func typeName(s *schema, structureName string) string {
	switch {
	case s.Type == "array":
		return "list of " + typeName(element(s), structureName)
	case element(s) != nil:
		return "map of " + typeName(element(s), structureName)
	case structureName != "":
		return structureName
	case s.XIntOrString:
		return "integer or string"
	case s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields:
		return "any " + cmp.Or(s.Type, "value")
	case s.Format == "date-time":
		return "time (RFC 3339)"
	case s.Format == "byte":
		return "string (base64)"
	default:
		return s.Type
	}
}
