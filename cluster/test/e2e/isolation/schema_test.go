package isolation

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kubejson "sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// schemaProbes are values at and beyond the edges of every Go type that a field can have. Each is tried on each field.
var schemaProbes = []string{
	`0`, `1`, `-1`, `32`, `255`, `256`, `65536`, `2147483647`, `2147483648`, `-2147483649`, `202612251100`, `9223372036854775807`, `9223372036854775808`,
	`-9223372036854775809`, `1.5`, `1.0`, `1.0000000001`, `1000000000.5`, `1e3`, `1e15`, `1e21`, `1e39`, `1e308`, `true`, `[1e308]`, `{"a":1e308}`,
	`""`, `"x"`, `"not base64!"`, `"10%"`, `"99999999999999999999%"`, `"1e999999999"`, `"1e-999999999"`,
	`"1h"`, `"2562047h"`, `"2562048h"`, `"9999999999999999999s"`, `"1d"`, `"1 hour"`, `"1h "`,
	`"2026-01-01T00:00:00Z"`, `"2026-01-01t00:00:00z"`, `"2026-01-01T00:00:00+99:99"`, `"2026-01-01T00:00:00x5Z"`, `"2026-01-01T00:00:00ZTx"`,
	`"2026-02-30T00:00:00Z"`, `"2026-01-01T24:00:00Z"`, `"2026-12-31T23:59:60Z"`, `"2026-01-01T00:00:00"`, `"2026-01-01"`,
}

// isBeyondSchemas reports the API server's two own gaps: it takes a number within a billionth of its size of an integer for one,
// and a list for a string with a format. A CEL rule would close them, but an error in a rule also blocks every write
// to a resource that was stored earlier. TestUndecodableResourcesFailAlone covers both.
func isBeyondSchemas(leaf schemaLeaf, probe string) bool {
	return leaf.schema.Type == "integer" && (probe == "1.0000000001" || probe == "1000000000.5") || leaf.schema.Format == "date-time" && probe == "[1e308]"
}

// A schemaLeaf is a field that is no struct, list or map, with its schema and the Go type that it is decoded into.
type schemaLeaf struct {
	path   string
	schema apiextensionsv1.JSONSchemaProps
	goType reflect.Type
}

// schemaLeaves walks a schema and its Go type together.
func schemaLeaves(t *testing.T, path string, s apiextensionsv1.JSONSchemaProps, goType reflect.Type) (leaves []schemaLeaf) {
	t.Helper()
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[metav1.ObjectMeta](): // The API server decodes it with the same type.
	case kind == reflect.Pointer:
		return schemaLeaves(t, path, s, goType.Elem())
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return []schemaLeaf{{path, s, goType}}
	case kind == reflect.Slice && s.Items != nil:
		return schemaLeaves(t, path+"[]", *s.Items.Schema, goType.Elem())
	case kind == reflect.Map && s.AdditionalProperties != nil:
		return schemaLeaves(t, path+".*", *s.AdditionalProperties.Schema, goType.Elem())
	case kind == reflect.Struct && s.Type == "object":
		for field := range goType.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
				leaves = append(leaves, schemaLeaves(t, path, s, field.Type)...)
			} else {
				leaves = append(leaves, schemaLeaves(t, path+"."+name, s.Properties[name], field.Type)...)
			}
		}
	case kind != reflect.String || s.Type != "string": // Any string decodes into a string.
		return []schemaLeaf{{path, s, goType}}
	}
	return leaves
}

// distinctSchemaLeaves returns one leaf for each pair of a schema and a Go type in the CRDs.
func distinctSchemaLeaves(t *testing.T, crds []*unstructured.Unstructured) (leaves []schemaLeaf) {
	t.Helper()
	scheme, seen := runtime.NewScheme(), map[string]bool{}
	framework.Check(t, v1alpha1.AddToScheme(scheme))
	for _, object := range crds {
		var crd apiextensionsv1.CustomResourceDefinition
		framework.Object{Unstructured: object}.Into(&crd)
		kind := crd.Spec.Names.Kind
		for _, leaf := range schemaLeaves(t, kind, *crd.Spec.Versions[0].Schema.OpenAPIV3Schema, scheme.KnownTypes(v1alpha1.SchemeGroupVersion)[kind]) {
			leaf.schema.Description, leaf.schema.Default = "", nil
			if key := leaf.schema.String() + leaf.goType.String(); !seen[key] {
				seen[key], leaves = true, append(leaves, leaf)
			}
		}
	}
	return leaves
}

// The API server judges each probe by a field's own schema, which is copied into a CRD that requires nothing else.
func TestEveryValueThatTheSchemaAcceptsDecodes(t *testing.T) {
	t.Parallel()
	e := framework.Bare(t)
	server := e.Target()
	crds, err := e.Stack.CRDs()
	framework.Check(t, err)
	leaves, properties := distinctSchemaLeaves(t, crds), map[string]apiextensionsv1.JSONSchemaProps{}
	for i, leaf := range leaves {
		properties[fmt.Sprint("f", i)] = leaf.schema
	}
	encoded, err := json.Marshal(properties)
	framework.Check(t, err)
	group := e.Namespace + ".example.org"
	crd, err := stack.Parse(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: probes.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Probe, plural: probes},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: %s}}}]}}`, group, encoded))
	framework.Check(t, err)
	framework.Check(t, server.InstallCRDs(t.Context(), crd...))

	for i, leaf := range leaves {
		accepted, field := 0, fmt.Sprint("f", i)
		for _, probe := range schemaProbes {
			object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Probe", field: json.RawMessage(probe)}}
			object.SetNamespace(e.Namespace)
			object.SetName("probe")
			if err := server.Client().Create(t.Context(), object, client.DryRunAll); apierrors.IsInvalid(err) {
				continue
			} else if err != nil {
				t.Fatalf("%s = %s: %v", leaf.path, probe, err)
			}
			accepted++
			// The exponents must be refused unseen: a quantity would not finish decoding.
			if strings.HasSuffix(probe, `999999999"`) {
				t.Fatalf("%s accepts %s", leaf.path, probe)
			}
			stored, err := json.Marshal(object.Object[field])
			framework.Check(t, err)
			if err := kubejson.UnmarshalCaseSensitivePreserveInts(stored, reflect.New(leaf.goType).Interface()); err != nil && !isBeyondSchemas(leaf, probe) {
				t.Errorf("%s accepts %s, which its Go type does not: %v", leaf.path, probe, err)
			}
		}
		if accepted == 0 {
			t.Errorf("%s accepts no probe; add some for %s", leaf.path, leaf.goType)
		}
	}
}
