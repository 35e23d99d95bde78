package clusterref

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

func TestIDRoundTripsThroughTextAndJSON(t *testing.T) {
	for text, tc := range map[string]struct {
		id                     ID
		wellFormed, isResource bool
	}{
		"Shoot/prod":                  {ID{Kind: "Shoot", Name: "prod"}, true, true},
		"Secret/admin":                {ID{Kind: "Secret", Name: "admin"}, true, false},
		"ManifestBundle/app":          {ID{Kind: "ManifestBundle", Name: "app"}, true, false},
		"ClusterAccess/shop":          {ID{Kind: "ClusterAccess", Name: "shop"}, true, true},
		"ClusterAccess/platform/shop": {ID{Kind: "ClusterAccess", Name: "shop", Namespace: "platform"}, true, true},
		"Shoot/platform/prod":         {ID{Kind: "Shoot", Name: "platform/prod"}, true, true},
		"prod":                        {ID{Kind: "prod"}, false, false},
		"":                            {ID{}, false, false},
	} {
		parsed, ok := ParseID(text)
		var decoded ID
		encoded, err := json.Marshal(tc.id)
		if err != nil || json.Unmarshal(encoded, &decoded) != nil {
			t.Fatalf("%q does not survive JSON", text)
		}
		want := []any{tc.id, tc.wellFormed, text, `"` + text + `"`, tc.id, tc.isResource}
		if diff := cmp.Diff(want, []any{parsed, ok, tc.id.String(), string(encoded), decoded, tc.id.IsResource()}); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestIDsSortByKindAndThenName(t *testing.T) {
	ids := []ID{{Kind: "VCluster", Name: "a"}, {Kind: "Shoot", Name: "z"}, {Kind: "Shoot", Name: "b"}}
	slices.SortFunc(ids, ID.Compare)
	if diff := cmp.Diff([]ID{{Kind: "Shoot", Name: "b"}, {Kind: "Shoot", Name: "z"}, {Kind: "VCluster", Name: "a"}}, ids); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// A kind that is in only one of the two lists could be named by a ref and not found by a selector, or the reverse.
func TestKindsAreThoseThatTheCRDsAllowInARef(t *testing.T) {
	paths, err := filepath.Glob("../../package/crds/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string][][]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var crd jsontree.Object
		if err := yaml.Unmarshal(data, &crd); err != nil {
			t.Fatal(err)
		}
		if enums := refKindEnums(crd); enums != nil {
			got[jsontree.GetAs[string](crd, "spec", "names", "kind")] = enums
		}
	}
	want := map[string][][]string{"ClusterAccess": {ReferenceKinds()}, "KubeconfigMerge": {ReferenceKinds()}, "ManifestBundle": {ReferenceKinds()}, "VCluster": {ReferenceKinds()}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("ref.kind by CRD (-Kinds +enum):\n%s", diff)
	}
}

// refKindEnums returns the sorted enum of every ref.kind field in a schema.
func refKindEnums(node any) (enums [][]string) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			enums = append(enums, refKindEnums(child)...)
		}
	case jsontree.Object:
		if values := jsontree.GetAs[[]any](node, "ref", "properties", "kind", "enum"); values != nil {
			var kinds []string
			for _, value := range values {
				kinds = append(kinds, value.(string))
			}
			slices.Sort(kinds)
			enums = append(enums, kinds)
		}
		for _, child := range node {
			enums = append(enums, refKindEnums(child)...)
		}
	}
	return enums
}
