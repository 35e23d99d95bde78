package manifestbundle

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestSchemaRefusesWhatItCan(t *testing.T) {
	f := newFixture(t)
	for setting, message := range map[string]string{
		"cluster: {}": "exactly one of ref, secretRef and selector",
		"cluster: {secretRef: {name: a}, selector: {}}":    "exactly one of ref, secretRef and selector",
		"cluster: {ref: {kind: Pod, name: a}}":             "Unsupported value",
		"cluster: {secretRef: {name: a, namespace: b}}":    "namespace",
		"templates: [{raw: true}]":                         "exactly one of inline, configMapRef, secretRef, http, oci and chart",
		"templates: [{inline: a, secretRef: {name: a}}]":   "exactly one of inline, configMapRef, secretRef, http, oci and chart",
		"valuesFrom: [{inline: a, secretRef: {name: a}}]":  "exactly one of inline, configMapRef and secretRef",
		"existing: Adopt":                                  "Unsupported value",
		"listMerge: Merge":                                 "Unsupported value",
		"namespace: Not_A_Name":                            "namespace",
		"prune: {maxPercent: 101}":                         "maxPercent",
		"ignoreFields: [{paths: [spec.replicas]}]":         "paths",
		"ignoreFields: [{kind: Deployment, paths: []}]":    "paths",
		"onDelete: {abandonAfter: -1m}":                    "abandonAfter",
		"onDelete: {abandonAfter: 2 days}":                 "abandonAfter",
		"values: [not, a, map]":                            "values",
		"managementPolicies: [Observe, Create, Overwrite]": "Unsupported value",
	} {
		if err := framework.Contains(fmt.Sprint(f.TryApply(f.manifest("bad", "", setting))), message); err != nil {
			t.Errorf("%s: %v", setting, err)
		}
	}
	f.putBundle("app", "")
	framework.Check(t, framework.Contains(fmt.Sprint(f.TryApply(f.manifest("app", "", "cluster: {secretRef: {name: other}}"))), "immutable"))
}

func TestBundleStartsUnknownAndItsSpecIsNeverWritten(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	provider.Kill()
	f.putBundle("app", configMaps("a"))
	before := f.Get(kind, "app")
	want(t, "Ready", "Unknown", before.Condition("Ready").Status)
	want(t, "defaults", []string{"Share", "Replace", "true"},
		[]string{before.Str("spec.forProvider.existing"), before.Str("spec.forProvider.listMerge"), before.Str("spec.forProvider.wait")})
	provider.Start()
	f.Kubectl("wait", "manifestbundle/app", "--for=condition=Ready", "--timeout=50s")
	f.wantConfigMaps("a")
	want(t, "spec", before.Field("spec"), f.Get(kind, "app").Field("spec"))
}
