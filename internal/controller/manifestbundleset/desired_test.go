package manifestbundleset

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
)

// A field that is added to a bundle must be added to the template of a set, and passed on.
func TestASetPassesOnEveryFieldOfABundle(t *testing.T) {
	var template v1alpha1.BundleTemplate
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(b *bool, _ randfill.Continue) { *b = true },
		func(s *string, _ randfill.Continue) { *s = "x" },
		func(*runtime.RawExtension, randfill.Continue) {},
	)
	filler.Fill(&template)
	got := reflect.ValueOf(parametersOf("set", clusterref.ID{}, bundlespec.Spec{Bundle: template}, nil, []string{"x"}))
	for field := range got.Type().Fields() {
		if field.Name == "Cluster" || field.Name == "Snapshot" {
			continue
		}
		same, found := reflect.TypeOf(template).FieldByName(field.Name)
		if !found || same.Tag != field.Tag {
			t.Errorf("BundleTemplate lacks the field %s %s", field.Name, field.Tag)
		} else if diff := cmp.Diff(reflect.ValueOf(template).FieldByName(field.Name).Interface(), got.FieldByName(field.Name).Interface()); diff != "" {
			t.Errorf("%s is not passed on: %s", field.Name, diff)
		}
	}
}
