package manifestbundle

import (
	"context"
	_ "embed"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

//go:embed testdata/golden/optional-sources.v1.txt
var goldenOptionalSources string

// namesAsContent has every object, with the same two keys, apart from those named missing and broken.
type namesAsContent struct{}

func (namesAsContent) SecretData(_ context.Context, name string) (map[string][]byte, error) {
	switch name {
	case "missing":
		return nil, inputs.ErrMissing
	case "broken":
		return nil, errors.New("the control plane is down")
	}
	return map[string][]byte{"values.yaml": []byte(name), "k": []byte(name)}, nil
}

func (r namesAsContent) ConfigMapData(ctx context.Context, name string) (map[string][]byte, error) {
	return r.SecretData(ctx, name)
}

func ref(name, key string) *v1alpha1.KeyReference {
	return &v1alpha1.KeyReference{Name: name, Key: key}
}

// Bundles store these names. With others, a source that vanishes during an upgrade would not hold the prune.
func TestOptionalSourcesAreNamedAsReleased(t *testing.T) {
	in, err := ReadInputs(t.Context(), namesAsContent{}, bundleWith(v1alpha1.ManifestBundleParameters{
		ValuesFrom: []v1alpha1.ValuesSource{{ConfigMapRef: ref("a", ""), Optional: true}, {SecretRef: ref("b", "k"), Optional: true}},
		Templates:  []v1alpha1.TemplateSource{{ConfigMapRef: ref("c", ""), Optional: true}, {SecretRef: ref("d", "k"), Optional: true}},
	}))
	if diff := cmp.Diff(goldenOptionalSources, strings.Join(in.Present, "\n")+"\n"); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOnlyAMissingOptionalTemplateIsLeftOut(t *testing.T) {
	for name, tc := range map[string]struct {
		template             v1alpha1.TemplateSource
		sources, absent, err string
	}{
		"Inline":          {template: v1alpha1.TemplateSource{Inline: new("")}, sources: "templates[0]"},
		"AllKeys":         {template: v1alpha1.TemplateSource{ConfigMapRef: ref("a", "")}, sources: "ConfigMap a key k,ConfigMap a key values.yaml"},
		"OneKey":          {template: v1alpha1.TemplateSource{SecretRef: ref("a", "k")}, sources: "Secret a key k (secret)"},
		"OptionalObject":  {template: v1alpha1.TemplateSource{SecretRef: ref("missing", ""), Optional: true}, absent: "Secret missing"},
		"OptionalKey":     {template: v1alpha1.TemplateSource{ConfigMapRef: ref("a", "x"), Optional: true}, absent: "ConfigMap a key x"},
		"OptionalFailure": {template: v1alpha1.TemplateSource{SecretRef: ref("broken", ""), Optional: true}, err: "templates[0]: the control plane is down"},
		"RequiredObject":  {template: v1alpha1.TemplateSource{SecretRef: ref("missing", "")}, err: "templates[0]: does not exist"},
		"RequiredKey":     {template: v1alpha1.TemplateSource{ConfigMapRef: ref("a", "x")}, err: `templates[0]: key "x" does not exist in ConfigMap a, which has k, values.yaml`},
		"NoOrigin":        {err: "templates[0]: set exactly one of inline, configMapRef and secretRef"},
	} {
		in, err := ReadInputs(t.Context(), namesAsContent{}, bundleWith(v1alpha1.ManifestBundleParameters{Templates: []v1alpha1.TemplateSource{tc.template}}))
		var sources []string
		for _, s := range in.Sources {
			if s.Secret {
				s.Name += " (secret)"
			}
			sources = append(sources, s.Name)
		}
		got := []string{strings.Join(sources, ","), strings.Join(in.Absent, ","), ""}
		if err != nil {
			got[2] = err.Error()
		}
		if diff := cmp.Diff([]string{tc.sources, tc.absent, tc.err}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func bundleWith(parameters v1alpha1.ManifestBundleParameters) *v1alpha1.ManifestBundle {
	return &v1alpha1.ManifestBundle{Spec: v1alpha1.ManifestBundleSpec{ForProvider: parameters}}
}
