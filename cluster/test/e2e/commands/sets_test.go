package commands

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// addClusters creates ExternalClusters, each written as name=ring. Each is a proxy with its own address in front of the target cluster.
func (f *fixture) addClusters(clusters ...string) map[string]*framework.Proxy {
	f.t.Helper()
	proxies := map[string]*framework.Proxy{}
	for _, cluster := range clusters {
		name, ring, _ := strings.Cut(cluster, "=")
		proxies[name] = f.target.Proxy()
		kubeconfig, err := proxies[name].Front(f.remote.Kubeconfig)
		framework.Check(f.t, err)
		f.PutSecret(name+"-source", "kubeconfig", kubeconfig)
		f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {ring: %[2]s}},
  spec: {forProvider: {secretRef: {name: %[1]s-source}}, writeConnectionSecretToRef: {name: %[1]s-connection}}}`, name, ring)
	}
	for name := range proxies {
		f.WaitReady("ExternalCluster", name)
	}
	return proxies
}

// set gives each cluster of the rings a ConfigMap of its name.
func (f *fixture) set(rings, size string, fields ...string) string {
	return fmt.Sprintf(`---
{apiVersion: %sv1alpha1, kind: %s, metadata: {name: addons}, spec: {forProvider: {clusters: {matchExpressions: [{key: ring, operator: In, values: [%s]}]},
  bundle: {namespace: %s, values: {size: %s}, valuesFrom: [{secretRef: {name: values}}], %s}, %s}}}
`, prefix, setKind, rings, f.Namespace, size, inline(configMap("'{{ cluster.name }}'", "size: '{{ .size }}', password: '{{ .pw }}'")), strings.Join(fields, ", "))
}

func TestDiffOfASet(t *testing.T) {
	f := newFixture(t)
	proxies := f.addClusters("a=canary", "b=prod", "c=prod", "d=spare")
	old, next := f.Canary(), f.Canary()
	f.Apply(secret("values", "values.yaml: 'pw: "+old+"'"))
	const rollout = "rollout: {maxConcurrent: 100%, stages: [{name: first, clusters: {matchLabels: {ring: canary}}}]}"
	first := f.set("canary, prod", "small", rollout)
	f.diff(first).want(1, "ManifestBundleSet "+f.Namespace+"/addons on ExternalCluster/a (stage first, joins the set): 1 to create", "ExternalCluster/c (stage rest").without(old)

	f.Apply(first)
	f.WaitReady(setKind, "addons")
	f.diff(first).wantNothing()
	f.diff(f.set("canary, prod", "small", "overrides: [{clusters: {matchLabels: {ring: prod}}, values: {size: large}}]"), "-o", "json").
		want(1, `- size: small\n+ size: large`).wantChanges("b Update ConfigMap b", "c Update ConfigMap c").without(old)
	f.diff(secret("values", "values.yaml: 'pw: "+next+"'")).want(1, "on ExternalCluster/c", "(before)").without(old, next)

	f.diff(f.set("prod, spare", "small"), "-o", "json").want(1, "Joins", "Leaves").wantChanges("a Prune ConfigMap a", "d Create ConfigMap d").without(old)
	f.diff(f.set("canary", "small"), "-o", "json").want(1, "removal.maxPercent").wantChanges("b Prune ConfigMap b held", "c Prune ConfigMap c held")
	f.diff(f.set("prod", "small", "removal: {keepObjects: true}")).want(1, "ExternalCluster/a (leaves the set)", "its objects stay").without("Prune")

	f.Annotate("ExternalCluster", "a", prefix+"hold", "true")
	proxies["b"].Close()
	f.diff(f.set("canary, prod", "large"), "-o", "json").want(2, "error: ManifestBundleSet "+f.Namespace+"/addons on ExternalCluster/b:", "on ExternalCluster/a: it keeps its revision").
		wantChanges("c Update ConfigMap c")
}

func TestTreeOfASet(t *testing.T) {
	f := newFixture(t)
	f.addClusters("a=canary", "b=prod", "c=prod", "d=prod")
	f.Apply(secret("values", "values.yaml: 'pw: none'"))
	const stages = "rollout: {stages: [{name: first, clusters: {matchLabels: {ring: canary}}}, {name: some, share: 1, approval: true}]}"
	f.Apply(f.set("canary, prod", "small", stages))
	revision := f.WaitField(setKind, "addons", "status.atProvider.phase", "AwaitingApproval").Str("status.atProvider.revision")
	f.tree("set/addons").want(0, "ManifestBundleSet "+f.Namespace+"/addons: NotReady (revision "+revision+", AwaitingApproval)",
		"├── stage first Passed\n│ └── ExternalCluster/a Healthy revision "+revision, "├── stage some Active", "Waiting it has no bundle yet")

	f.Annotate(setKind, "addons", prefix+"approve-stage", revision+"/some")
	f.WaitReady(setKind, "addons")
	var tree struct {
		Ready  bool
		Stages []struct {
			Name     string
			Clusters []struct{ Bundle, Health string }
		}
	}
	framework.Check(t, json.Unmarshal([]byte(f.tree("ManifestBundleSets.clusters.m.crossplane.io", "addons", "-o", "json").want(0).stdout), &tree))
	var got []string
	for _, stage := range tree.Stages {
		for _, cluster := range stage.Clusters {
			got = append(got, stage.Name+" "+cluster.Health)
			// The bundle records the stage that the controller has let it through.
			framework.Check(t, framework.Contains(f.Get(bundleKind, cluster.Bundle).GetAnnotations()[prefix+"set-member"], `"stage":"`+stage.Name+`"`))
		}
	}
	if diff := cmp.Diff([]string{"first Healthy", "some Healthy", "rest Healthy", "rest Healthy"}, got); diff != "" || !tree.Ready {
		t.Fatal(tree.Ready, diff)
	}
	f.tree("bundle/"+tree.Stages[0].Clusters[0].Bundle).want(0, "on ExternalCluster/a: Ready", "ConfigMap "+f.Namespace+"/a Healthy")
}

func TestSetsPoliciesComeFromTheFile(t *testing.T) {
	f := newFixture(t)
	f.addClusters("a=canary", "b=prod", "c=prod")
	f.Apply(secret("values", "values.yaml: 'pw: none'"))
	allowing := func(policies, set string) string {
		return strings.Replace(set, "spec: {", "spec: {managementPolicies: ["+policies+"], ", 1)
	}
	f.Apply(f.set("canary, prod", "small"))
	f.WaitReady(setKind, "addons")
	f.diff(allowing("Observe, Create, Delete", f.set("canary, prod", "large"))).want(1, "(held): the set's managementPolicies lacks Update")

	withoutDelete := allowing("Observe, Create, Update", f.set("prod", "small"))
	f.diff(withoutDelete, "-o", "json").want(1, "lacks Delete").wantChanges("a Prune ConfigMap a held")
	f.Apply(withoutDelete)
	f.WaitFor(setKind, "addons", func(o framework.Object) error {
		return framework.Contains(o.Condition("Ready").Message+o.Condition("Synced").Message, "lacks Delete")
	})
	for _, name := range f.Names(bundleKind) {
		f.WaitField(bundleKind, name, "spec.managementPolicies", "[Observe Create Update]")
	}
	f.diff(f.set("prod", "small"), "-o", "json").want(1).wantChanges("a Prune ConfigMap a")
	f.Apply(allowing("'*'", f.set("prod", "small")))
	f.target.WaitGone("ConfigMap", "a")
}
