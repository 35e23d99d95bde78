package admission

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func admit(t *testing.T, forProvider, old string) (string, error) {
	t.Helper()
	crd, err := Load(v1alpha1.ManifestBundleKind)
	if err != nil {
		t.Fatal(err)
	}
	resource := func(fields string) []byte {
		data, err := yaml.YAMLToJSON([]byte("{metadata: {name: a}, spec: {forProvider: {" + fields + "}}}"))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	var stored []byte
	if old != "" {
		stored = resource(old)
	}
	admitted, err := crd.Admit(resource(forProvider), stored)
	return string(admitted), err
}

// If this fails for a new rule, add what that uses to package rule.
func TestEveryRuleCompiles(t *testing.T) {
	for _, kind := range []string{v1alpha1.ManifestBundleKind, v1alpha1.ManifestBundleSetKind} {
		if crd, err := Load(kind); err != nil || len(crd.rules) == 0 {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestDefaultsAreSetAndValuesStay(t *testing.T) {
	got, err := admit(t, "cluster: {selector: {}}, wait: null, values: {gone: null, large: 9007199254740993, huge: 18446744073709551615}", "")
	for _, want := range []string{`"managementPolicies":["*"]`, `{"gone":null,"huge":18446744073709551615,"large":9007199254740993}`} {
		if err != nil || !strings.Contains(got, want) || strings.Contains(got, "status") || strings.Contains(got, `"wait":null`) {
			t.Errorf("want %s, got %s, %v", want, got, err)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	const cluster = "cluster: {selector: {}}, "
	for fields, want := range map[string]string{
		"":                                        "spec.forProvider: set cluster",
		cluster + "wait: 'canary'":                "spec.forProvider.wait: must be of the type boolean, not string",
		cluster + "prune: {maxPercent: 101}":      "spec.forProvider.prune.maxPercent: must be at most 100",
		cluster + "namespace: Canary_canary":      "spec.forProvider.namespace: must match",
		cluster + "templates: [{inlin: a}]":       `unknown field "spec.forProvider.templates[0].inlin"`,
		cluster + "valuesFrom: [{inline: a}, {}]": "spec.forProvider.valuesFrom[1]: set exactly one of",
	} {
		if _, err := admit(t, fields, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: want %q, got %v", fields, want, err)
		}
	}
}

func TestTransitionRules(t *testing.T) {
	const a, b = "cluster: {secretRef: {name: a}}", "cluster: {secretRef: {name: b}}"
	if _, err := admit(t, a, a); err != nil {
		t.Error(err)
	}
	if _, err := admit(t, b, a); err == nil || !strings.Contains(err.Error(), "cluster is immutable") {
		t.Errorf("got %v", err)
	}
}
