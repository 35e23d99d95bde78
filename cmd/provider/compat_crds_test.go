package main

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	providerpackage "github.com/providerclusters/provider-clusters/package"
)

func embeddedCRDs(t *testing.T) []string {
	t.Helper()
	files, err := fs.Glob(providerpackage.CRDs, "crds/*.yaml")
	noError(t, err)
	var texts []string
	for _, file := range files {
		text, err := providerpackage.CRDs.ReadFile(file)
		noError(t, err)
		texts = append(texts, string(text))
	}
	return texts
}

// listCRDs has an item for each kind, each of its versions, and each field of those.
func listCRDs(t *testing.T, texts []string) listing {
	t.Helper()
	l := listing{}
	for _, text := range texts {
		var crd apiextensionsv1.CustomResourceDefinition
		noError(t, yaml.UnmarshalStrict([]byte(text), &crd))
		names := crd.Spec.Names
		l.add(t, names.Kind, attributes{
			"group": crd.Spec.Group, "scope": crd.Spec.Scope, "plural": names.Plural, "singular": names.Singular,
			"listKind": names.ListKind, "shortNames": names.ShortNames, "categories": names.Categories,
		})
		for _, version := range crd.Spec.Versions {
			item := names.Kind + " " + version.Name
			l.add(t, item, attributes{"served": version.Served, "subresources": subresourceNames(version.Subresources)})
			l.addSchema(t, item+" ", *version.Schema.OpenAPIV3Schema)
		}
	}
	return l
}

func subresourceNames(s *apiextensionsv1.CustomResourceSubresources) []string {
	var names []string
	if s != nil && s.Status != nil {
		names = append(names, "status")
	}
	if s != nil && s.Scale != nil {
		names = append(names, "scale")
	}
	return names
}

// addSchema adds a field and all below it. "[]" stands for a list's elements, and ".*" for a map's values.
func (l listing) addSchema(t *testing.T, path string, s apiextensionsv1.JSONSchemaProps) {
	t.Helper()
	for name, field := range s.Properties {
		l.addSchema(t, path+"."+name, field)
	}
	if s.Items != nil {
		l.addSchema(t, path+"[]", *s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		l.addSchema(t, path+".*", *s.AdditionalProperties.Schema)
		s.AdditionalProperties = nil
	}
	var rules []any
	for _, validation := range s.XValidations {
		rules = append(rules, validation.Rule)
	}
	// Every keyword that remains limits the field or gives it a meaning.
	s.Properties, s.Items, s.XValidations, s.Description = nil, nil, nil, ""
	if strings.HasSuffix(path, " ") {
		path += "." // The object itself.
	}
	l.add(t, path, s)
	if rules != nil {
		l[path]["rules"] = rules
	}
}

const widgetCRD = `
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wg]}
  versions:
  - name: v1
    served: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [size]
        x-kubernetes-validations: [{rule: "self.size > 0", message: too small}]
        properties:
          size: {type: integer, minimum: 0, maximum: 10, description: How big.}
          count: {type: integer, format: int32}
          mode: {type: string, enum: [Fast, Safe], default: Safe}
          name: {type: string, pattern: "^[a-z]+$"}
          wait: {type: boolean, default: false}
          free: {type: object, x-kubernetes-preserve-unknown-fields: true}
          parts: {type: array, items: {type: object, properties: {id: {type: string}}}}
          limits: {type: object, additionalProperties: {type: number}}
`

func TestBreakingChangesOfACRD(t *testing.T) {
	const newRule = `Widget v1 .: rules gained "self.size > 1"`
	const idIsGone = "Widget v1 .parts[].id: it is gone"
	cases := map[string]struct {
		old, new string
		reviewed []string
		// want is the first change, or empty if the edit is compatible.
		want string
	}{
		"KindRenamed":       {old: "kind: Widget", new: "kind: Gadget", want: "Widget v1 .: it is gone"},
		"VersionRenamed":    {old: "name: v1", new: "name: v2", want: "Widget v1 .: it is gone"},
		"VersionNotServed":  {old: "served: true", new: "served: false", want: "Widget v1: served changed from true to null"},
		"ScopeChanged":      {old: "Namespaced", new: "Cluster", want: `Widget: scope changed from "Namespaced" to "Cluster"`},
		"ShortNameRemoved":  {old: "[wg]", new: "[]", want: `Widget: shortNames lost "wg"`},
		"StatusRemoved":     {old: "{status: {}}", new: "{}", want: `Widget v1: subresources lost "status"`},
		"FieldRemoved":      {old: "{id: {type: string}}", new: "{}", want: idIsGone},
		"MapValueRetyped":   {old: "type: number", new: "type: integer", want: `Widget v1 .limits.*: type changed from "number" to "integer"`},
		"EnumValueRemoved":  {old: "[Fast, Safe]", new: "[Safe]", want: `Widget v1 .mode: enum lost "Fast"`},
		"EnumIntroduced":    {old: "pattern:", new: "enum: [a], pattern:", want: `Widget v1 .name: enum changed from null to ["a"]`},
		"DefaultChanged":    {old: "default: Safe", new: "default: Fast", want: `Widget v1 .mode: default changed from "Safe" to "Fast"`},
		"DefaultRemoved":    {old: ", default: false", want: "Widget v1 .wait: default changed from false to null"},
		"NewlyRequired":     {old: "[size]", new: "[size, name]", want: `Widget v1 .: required gained "name"`},
		"MaximumLowered":    {old: "maximum: 10", new: "maximum: 9", want: "Widget v1 .size: maximum changed from 10 to 9"},
		"MinimumRaised":     {old: "minimum: 0", new: "minimum: 1", want: "Widget v1 .size: minimum changed from 0 to 1"},
		"LimitIntroduced":   {old: "pattern:", new: "maxLength: 5, pattern:", want: "Widget v1 .name: maxLength changed from null to 5"},
		"BoundBelowType":    {old: "int32", new: "int32, maximum: 99", want: "Widget v1 .count: maximum changed from null to 99"},
		"PatternChanged":    {old: "a-z", new: "a-c", want: `Widget v1 .name: pattern changed from "^[a-z]+$" to "^[a-c]+$"`},
		"UnknownKeysPruned": {old: "fields: true", new: "fields: false", want: "Widget v1 .free: x-kubernetes-preserve-unknown-fields changed from true to null"},
		"RuleChanged":       {old: "> 0", new: "> 1", want: newRule},
		"RemovalReviewed":   {old: "{id: {type: string}}", new: "{}", reviewed: []string{idIsGone}, want: idIsGone},
		"NarrowingReviewed": {old: "[wg]", new: "[]", reviewed: []string{`Widget: shortNames lost "wg"`}, want: `Widget: shortNames lost "wg"`},

		"RuleReviewed":     {old: "> 0", new: "> 1", reviewed: []string{newRule}},
		"RuleRemoved":      {old: `{rule: "self.size > 0", message: too small}`},
		"MessageReworded":  {old: "too small", new: "not big enough"},
		"FieldReworded":    {old: "How big.", new: "The size."},
		"FieldAdded":       {old: "{id: {", new: "{more: {type: object, required: [a], properties: {a: {type: string}}}, id: {"},
		"EnumValueAdded":   {old: "[Fast, Safe]", new: "[Fast, Slow, Safe]"},
		"NoLongerRequired": {old: "[size]", new: "[]"},
		"BoundsOfType":     {old: "int32", new: "int32, minimum: -2147483648, maximum: 2147483647"},
		"LimitsWidened":    {old: "minimum: 0, maximum: 10", new: "minimum: -1, maximum: 11"},
		"LimitsRemoved":    {old: "minimum: 0, maximum: 10, "},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if strings.Count(widgetCRD, tc.old) != 1 {
				t.Fatalf("The CRD must have %q exactly once", tc.old)
			}
			edited := strings.Replace(widgetCRD, tc.old, tc.new, 1)
			got := breakingChanges(listCRDs(t, []string{widgetCRD}), listCRDs(t, []string{edited}), tc.reviewed)
			if first := append(got, "")[0]; first != tc.want {
				t.Errorf("got %q, want first %q", got, tc.want)
			}
		})
	}
}

// This runs the whole path, from the embedded CRDs to a captured listing.
func TestARemovalFromTheRealCRDsIsNoticed(t *testing.T) {
	texts := embeddedCRDs(t)
	for i := range texts {
		texts[i] = strings.NewReplacer(" allowEmpty:\n", " permitEmpty:\n", "- TakeOver\n", "- Seize\n").Replace(texts[i])
	}
	first := strings.Fields(readLines(t, "releases.txt")[0])[0]
	want := []string{
		`ManifestBundle v1alpha1 .spec.forProvider.existing: enum lost "TakeOver"`,
		"ManifestBundle v1alpha1 .spec.forProvider.prune.allowEmpty: it is gone",
	}
	got := breakingChanges(readListing(t, first, "crds.txt"), listCRDs(t, texts), readLines(t, "reviewed.txt"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
