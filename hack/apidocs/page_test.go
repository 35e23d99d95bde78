package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type (
	Widget struct {
		Spec WidgetSpec `json:"spec"`
	}
	WidgetSpec struct {
		Common `json:",inline"`
		Size   int    `json:"size"`
		Parts  []Part `json:"parts"`
		From   *Ref   `json:"from"`
		To     Ref    `json:"to"`
	}
	Part struct {
		Common `json:",inline"`
		Mode   string `json:"mode"`
	}
	Common struct {
		Tags []string `json:"tags"`
	}
	Ref struct {
		Name string `json:"name"`
	}
)

const widgetCRD = `
spec:
  names: {kind: Widget}
  versions:
  - schema:
      openAPIV3Schema:
        description: A Widget spins.
        required: [spec]
        properties:
          kind: {type: string}
          spec:
            required: [size]
            x-kubernetes-validations: [{rule: has(self.to) || has(self.from)}]
            properties:
              tags: &tags {type: array, maxItems: 1, items: {type: string, minLength: 2, pattern: a|b}}
              size: {type: integer, minimum: 1, maximum: 1000000, description: "Size of <name>,\nor *."}
              parts:
                type: array
                items:
                  x-kubernetes-validations: [{message: needs a mode}]
                  properties:
                    tags: *tags
                    mode: {type: string, default: Fast, enum: [Fast, ""]}
              from:
                x-kubernetes-validations: [{message: needs a name}, {message: is immutable}]
                properties: {name: {type: string}}
              to:
                x-kubernetes-validations: [{message: needs a name}]
                properties: {name: {type: string}}
`

const widgetReference = `## Widget

A Widget spins.

| Field | Type | Default | Description |
|---|---|---|---|
| ~spec~ | [object](#widget-spec) | **required** |  |

### Widget spec

| Field | Type | Default | Description |
|---|---|---|---|
| ~size~ | integer | **required** | Size of \<name>, or \*.<br>Allowed: 1 to 1000000. |
| ~parts~ | list of object |  | Includes the fields of [Common](#common).<br>Rule: needs a mode. |
| ~parts[].mode~ | string | ~Fast~ | Allowed: ~Fast~, ~""~. |
| ~from~ | [Ref](#ref) |  | Rule: is immutable. |
| ~to~ | [Ref](#ref) |  |  |

Includes the fields of [Common](#common).

Rules:

- ~has(self.to) || has(self.from)~.

## Shared structures

### Common

| Field | Type | Default | Description |
|---|---|---|---|
| ~tags~ | list of string |  | Allowed: up to 1 item; each value at least 2 characters, matching ~a\|b~. |

### Ref

| Field | Type | Default | Description |
|---|---|---|---|
| ~name~ | string |  |  |

Rules:

- needs a name.
`

func describeWidget(t *testing.T, text string) (*model, error) {
	t.Helper()
	var crd extv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict([]byte(text), &crd); err != nil {
		t.Fatal(err)
	}
	var api model
	return &api, api.addKind(&crd, reflect.TypeFor[Widget]())
}

func TestPageHasEachFieldAndRuleOnce(t *testing.T) {
	api, err := describeWidget(t, widgetCRD)
	if err != nil {
		t.Fatal(err)
	}
	page := render(api)
	_, kinds, _ := strings.Cut(page, "\n## ")
	if diff := cmp.Diff(strings.ReplaceAll(widgetReference, "~", "`"), "## "+kinds); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestSchemaAndTypeMustAgree(t *testing.T) {
	const mode = `mode: {type: string, default: Fast, enum: [Fast, ""]}`
	for replacement, want := range map[string]string{
		"speed: {type: string}": "the type Part has no field speed",
		"":                      "the schema lacks the field mode of the type Part",
	} {
		if _, err := describeWidget(t, strings.Replace(widgetCRD, mode, replacement, 1)); err == nil || err.Error() != want {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
