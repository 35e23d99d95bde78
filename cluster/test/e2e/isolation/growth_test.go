package isolation

import (
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	growthClusterKind = "ExternalCluster"
	growthMergeKind   = "KubeconfigMerge"
	// growthFleet is how many resources could be woken. A test makes several changes, and fails at as many reconciles
	// as one round of them all. So a late reconcile from its set-up cannot fail it, and waking all always does.
	growthFleet = 8
)

// settledReconciles returns a kind's count of reconciles, once that has stood still for a moment.
func (f *fixture) settledReconciles(kind string) int {
	f.t.Helper()
	count := -1
	framework.Eventually(f.t, func() error {
		before := count
		time.Sleep(500 * time.Millisecond)
		if count = int(f.Provider.Metric("controller_runtime_reconcile_total", `controller="managed/`+kind+`"`)); count != before {
			return fmt.Errorf("%ss are still being reconciled", kind)
		}
		return nil
	})
	return count
}

// wantFewReconciles fails unless an action causes fewer than limit reconciles of each of the kinds.
func (f *fixture) wantFewReconciles(limit int, action func(), kinds ...string) {
	f.t.Helper()
	before := map[string]int{}
	for _, kind := range kinds {
		before[kind] = f.settledReconciles(kind)
	}
	action()
	for _, kind := range kinds {
		caused := f.settledReconciles(kind) - before[kind]
		f.t.Logf("%d reconciles of %ss", caused, kind)
		if caused >= limit {
			f.t.Errorf("want fewer than %d", limit)
		}
	}
}

func (f *fixture) putLabelledCluster(name, labels string) {
	f.t.Helper()
	f.Applyf(`{kind: ExternalCluster, metadata: {name: %s, labels: {%s}}, spec: {forProvider: {secretRef: {name: target}}, writeConnectionSecretToRef: {name: %[1]s}}}`, name, labels)
}

// putConfigMapBundle applies a bundle of one ConfigMap. fields are those of forProvider that choose the cluster, and any others.
func (f *fixture) putConfigMapBundle(name, fields string) {
	f.t.Helper()
	f.Applyf(`{kind: ManifestBundle, metadata: {name: %s}, spec: {forProvider: {%s, namespace: %s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}}"}]}}}`, name, fields, f.Namespace)
}

func growthNames(prefix string) []string {
	names := make([]string, growthFleet)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func TestAClusterWakesOnlyThoseItConcerns(t *testing.T) {
	f := newFixture(t)
	for _, name := range growthNames("c") {
		f.putLabelledCluster(name, "env: prod, name: "+name)
		f.putConfigMapBundle(name, "cluster: {selector: {matchLabels: {env: prod, name: "+name+"}}}")
	}
	f.putConfigMapBundle("by-name", "cluster: {ref: {kind: ExternalCluster, name: c0}}")
	for _, name := range append(growthNames("c"), "by-name") {
		f.WaitReady(bundleKind, name)
	}
	f.Apply(`{kind: KubeconfigMerge, metadata: {name: all}, spec: {forProvider: {sources: [{selector: {matchLabels: {env: prod}}}]}, writeConnectionSecretToRef: {name: all}}}`)
	f.WaitReady(growthMergeKind, "all")

	f.wantFewReconciles(growthFleet, func() {
		for _, name := range growthNames("c") {
			f.Patch(growthClusterKind, name, "metadata: {labels: {tier: gold}}")
			f.Reconcile(growthClusterKind, name)
			f.Reconcile(growthClusterKind, "c0")
		}
	}, bundleKind, growthMergeKind)

	// The poll is an hour, so only a watch can show each of these to a resource that is Ready.
	f.Patch(growthClusterKind, "c1", "metadata: {labels: {env: null}}")
	f.WaitNotReady(bundleKind, "c1", "WaitingForCluster")
	f.WaitField(growthMergeKind, "all", "status.atProvider.published", fmt.Sprint(growthFleet-1))
	f.putLabelledCluster("twin", "env: prod, name: c2")
	f.WaitNotSynced(bundleKind, "c2", "InvalidReference", "matches 2 clusters")
	f.WaitField(growthMergeKind, "all", "status.atProvider.published", fmt.Sprint(growthFleet))
	f.Patch(growthClusterKind, "c0", "spec: {writeConnectionSecretToRef: null}")
	f.WaitNotSynced(bundleKind, "by-name", "InvalidReference", "publishes no kubeconfig")
}

func TestADependencyWakesItsDependentsOnlyWithItsReadiness(t *testing.T) {
	const requests = 3
	f := newFixture(t)
	f.putConfigMapBundle("base", "cluster: {secretRef: {name: target}}")
	for _, name := range growthNames("app") {
		f.putConfigMapBundle(name, "cluster: {secretRef: {name: target}}, dependsOn: [{name: base}]")
	}
	for _, name := range growthNames("app") {
		f.WaitReady(bundleKind, name)
	}
	// A request may take the bundle itself several reconciles, as it starts a search for orphans.
	f.wantFewReconciles(3*requests+growthFleet, func() {
		for range requests {
			f.Reconcile(bundleKind, "base")
		}
	}, bundleKind)

	f.putConfigMapBundle("base", "cluster: {secretRef: {name: target}}, dependsOn: [{name: app0}]")
	f.WaitNotSynced(bundleKind, "app0", "DependencyCycle", "base")
}

func TestAnArgoCDSecretWakesOnlyTheMergesItConcerns(t *testing.T) {
	f := newFixture(t)
	f.Applyf(`{kind: ProviderConfig, metadata: {name: default}, spec: {argoCD: {namespace: %s}}}`, f.Namespace)
	servers := map[string]string{}
	for _, name := range growthNames("m") {
		proxy := f.tenant.target.Proxy()
		servers[name] = proxy.URL
		f.PutSecret(name, "kubeconfig", proxy.Kubeconfig)
		f.Applyf(`{kind: KubeconfigMerge, metadata: {name: %s}, spec: {providerConfigRef: {kind: ProviderConfig, name: default},
  forProvider: {argoCD: {}, sources: [{name: %[1]s, secretRef: {name: %[1]s}}]}}}`, name)
	}
	for name := range servers {
		f.WaitReady(growthMergeKind, name)
	}
	register := func(name, server string) {
		f.Applyf(`{kind: Secret, metadata: {name: %s, labels: {argocd.argoproj.io/secret-type: cluster}}, stringData: {name: %[1]s, server: %q}}`, name, server)
	}
	f.wantFewReconciles(growthFleet, func() {
		for _, name := range growthNames("other") {
			register(name, servers["m0"]+"/"+name)
		}
	}, growthMergeKind)

	register("other0", servers["m1"])
	f.WaitNotSynced(growthMergeKind, "m1", "SourceClash", "other0")
	f.Delete("Secret", "other0")
	f.WaitReady(growthMergeKind, "m1")
}
