package isolation

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// createPadded creates a resource with a string of the given length in a field. Create is much cheaper for the server than apply.
func (n *tenant) createPadded(text string, length int, field ...string) {
	n.t.Helper()
	objects, err := stack.Parse(text)
	framework.Check(n.t, err)
	object := objects[0]
	kind, err := n.Kind(object.GetKind())
	framework.Check(n.t, err)
	object.SetGroupVersionKind(kind)
	object.SetNamespace(n.Namespace)
	framework.Check(n.t, unstructured.SetNestedField(object.Object, strings.Repeat("x", length), field...))
	framework.Check(n.t, n.Client().Create(n.t.Context(), object))
}

func (f *fixture) createLargeBundle(name, labels, fields string) {
	f.t.Helper()
	f.tenant.createPadded(fmt.Sprintf(`{kind: ManifestBundle, metadata: {name: %s, labels: {%s}}, spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %s, %s
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {value: {{ .value }}}}"}], values: {value: one}}}}`,
		name, labels, f.Namespace, fields), 1300<<10, "spec", "forProvider", "values", "padding")
}

// manyLabels returns more labels than the cache keeps of a resource that is over its budget.
func manyLabels() string {
	return inputList(1000, func(i int) string { return fmt.Sprintf("label-%d: x", i) })
}

// Every replica caches the resources of all shards. Most are in another shard here, which saves the test their writes.
func TestLargeResourcesDoNotFillTheCache(t *testing.T) {
	framework.LoadTest(t)
	f := newOwnControlPlane(t)
	for i := range 140 {
		f.createLargeBundle(fmt.Sprint("a-", i), "shard: other", "")
	}
	f.StartProvider("--watch-selector=!shard").Cap()
	f.newTenant().edit()

	// These are over the budget, and work all the same.
	f.createLargeBundle("first", "", "")
	f.createLargeBundle("second", "", "dependsOn: [{name: first}],")
	f.WaitReady(bundleKind, "second")
	f.Patch(bundleKind, "first", "spec: {forProvider: {values: {value: two}}}")
	f.tenant.target.WaitField("ConfigMap", "first", "data.value", "two")
	f.Reconcile(bundleKind, "first")

	f.createLargeBundle("labelled", manyLabels(), "")
	f.WaitNotSynced(bundleKind, "labelled", "LimitExceeded", "labels and finalizers")
	f.Patch(bundleKind, "labelled", "metadata: {labels: null}")
	f.WaitReady(bundleKind, "labelled")

	f.Delete(bundleKind, "second")
	f.WaitGone(bundleKind, "second")
	f.tenant.target.WaitGone("ConfigMap", "second")
}

func TestAMergeKeepsAClusterWhoseLabelsAreNotCached(t *testing.T) {
	f := newOwnControlPlane(t)
	f.StartProvider().Cap()
	f.Applyf(`{kind: ExternalCluster, metadata: {name: prod, labels: {env: prod}}, spec: {forProvider: {secretRef: {name: target}}, writeConnectionSecretToRef: {name: prod}}}`)
	f.Applyf(`{kind: KubeconfigMerge, metadata: {name: fleet}, spec: {forProvider: {sources: [{selector: {matchLabels: {env: prod}}}]}, writeConnectionSecretToRef: {name: fleet}}}`)
	f.WaitReady("KubeconfigMerge", "fleet")
	merged := string(f.WaitSecret("fleet", "kubeconfig"))

	for i := range 8 {
		f.tenant.createPadded(fmt.Sprintf(`{kind: ExternalCluster, metadata: {name: a-%d}, spec: {providerConfigRef: {kind: ProviderConfig}, forProvider: {secretRef: {name: target}}}}`, i),
			1000<<10, "spec", "providerConfigRef", "name")
	}
	f.Patch("ExternalCluster", "prod", "metadata: {labels: {"+manyLabels()+"}}")
	f.WaitNotSynced("ExternalCluster", "prod", "LimitExceeded", "labels and finalizers")
	f.WaitNotReady("KubeconfigMerge", "fleet", "", "too many labels")
	if string(f.WaitSecret("fleet", "kubeconfig")) != merged {
		t.Error("The merged kubeconfig has changed")
	}

	f.Patch("ExternalCluster", "prod", "metadata: {labels: {"+strings.ReplaceAll(manyLabels(), ": x", ": null")+"}}")
	f.WaitReady("KubeconfigMerge", "fleet")
}

// The cache keeps only stubs of most of these, so nothing else may keep their text.
func TestLongSelectorsAndReferencesAreNotKept(t *testing.T) {
	framework.LoadTest(t)
	const count, length = 24, 1000 << 10
	f := newOwnControlPlane(t)
	f.StartProvider().Cap()
	for i := range count {
		f.tenant.createPadded(fmt.Sprintf(`{kind: ManifestBundle, metadata: {name: a%d}, spec: {forProvider: {templates: [{inline: ""}]}}}`, i),
			length+i, "spec", "forProvider", "cluster", "selector", "matchLabels", "a")
		f.tenant.createPadded(fmt.Sprintf(`{kind: VCluster, metadata: {name: a%d}, spec: {forProvider: {}}}`, i),
			length-i-1, "spec", "forProvider", "host", "selector", "matchLabels", "a")
	}
	f.WaitNotSynced("VCluster", fmt.Sprint("a", count-1), "LimitExceeded", "references and selectors")
	f.tenant.edit()
	f.newTenant().edit()
}

func TestConfigWithALongName(t *testing.T) {
	f := newFixture(t)
	name := strings.Repeat("n", 252)
	for _, suffix := range []string{"a", "b"} {
		f.Applyf(`{kind: ProviderConfig, metadata: {name: %s}, spec: {}}`, name+suffix)
	}
	user := name + "u"
	f.Applyf(`{kind: ManifestBundle, metadata: {name: %s}, spec: {providerConfigRef: {kind: ProviderConfig, name: %s}, forProvider: {
  cluster: {secretRef: {name: target}}, namespace: %s, templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}]}}}`, user, name+"a", f.Namespace)
	f.WaitReady(bundleKind, user)
	f.WaitEvent(bundleKind, user, "Ready is True")
	f.WaitField("ProviderConfig", name+"a", "status.users", "1")

	f.Delete("ProviderConfig", name+"a")
	f.WaitField("ProviderConfig", name+"a", "status.conditions.0.reason", "InUse")
	f.Patch(bundleKind, user, fmt.Sprintf("spec: {providerConfigRef: {name: %s}}", name+"b"))
	f.WaitGone("ProviderConfig", name+"a")
	f.WaitField("ProviderConfig", name+"b", "status.users", "1")
}

func TestFullAnnotationsShowInTheConditions(t *testing.T) {
	f := newFixture(t)
	const limit, key = 256 << 10, "padding"
	specs := map[string]string{
		bundleKind:          `{cluster: {secretRef: {name: target}}, namespace: ` + f.Namespace + `, templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}]}`,
		"ClusterAccess":     `{cluster: {secretRef: {name: target}}}`,
		"ExternalCluster":   `{secretRef: {name: target}}`,
		"KubeconfigMerge":   `{sources: [{secretRef: {name: target}, name: target}]}`,
		"ManifestBundleSet": `{clusters: {}, bundle: {}}`,
		"VCluster":          `{}`,
	}
	for kind, spec := range specs {
		f.Applyf(`{kind: %s, metadata: {name: full, annotations: {%s: %s}}, spec: {forProvider: %s, writeConnectionSecretToRef: {name: %s}}}`,
			kind, key, strings.Repeat("x", limit-len(key)), spec, strings.ToLower(kind))
	}
	for kind := range specs {
		f.WaitNotSynced(kind, "full", "CannotSave", "annotations", "256 KiB")
		f.WaitNotReady(kind, "full", "CannotSave")
		f.WaitEvent(kind, "full", "Warning CannotSave")
	}
	f.Annotate(bundleKind, "full", key, "")
	f.WaitReady(bundleKind, "full")
	f.Delete("ExternalCluster", "full")
	f.WaitGone("ExternalCluster", "full")
}

func TestAStatusThatDoesNotFitShowsInTheConditions(t *testing.T) {
	f := newFixture(t)
	var sources strings.Builder
	for i := range 100 {
		fmt.Fprintf(&sources, "{name: source-%d, secretRef: {name: %s}}, ", i, strings.Repeat("s", 250))
	}
	// The padding leaves room for conditions, but not for a row for each source.
	f.tenant.createPadded(fmt.Sprintf(`{kind: KubeconfigMerge, metadata: {name: large, labels: {%s: %s}},
  spec: {providerConfigRef: {kind: ProviderConfig}, writeConnectionSecretToRef: {name: large}, forProvider: {sources: [%s]}}}`,
		framework.ShardLabel, f.Namespace, &sources), 1536<<10-sources.Len()-8<<10, "spec", "providerConfigRef", "name")
	f.WaitNotSynced("KubeconfigMerge", "large", "CannotSave", "larger than the control plane stores")
	f.Delete("KubeconfigMerge", "large")
	f.WaitGone("KubeconfigMerge", "large")
}
