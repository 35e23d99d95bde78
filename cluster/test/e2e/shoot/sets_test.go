package shoot_test

import (
	"maps"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestHibernatedShootInASetBlocksNobodyAndCatchesUp(t *testing.T) {
	f := start(t)
	const setKind = "ManifestBundleSet"
	f.garden.Shoot("dev").WithAPIServer()
	hibernate := func(enabled string) {
		t.Helper()
		f.apply("dev", withSecret, "metadata: {labels: {ring: early}}", forProvider("hibernation: {enabled: "+enabled+"}"))
	}
	hibernate("false")
	// The Shoot shares the first stage with one cluster, and the other comes after it.
	target := f.Target()
	for name, ring := range map[string]string{"peer": "early", "later": "late"} {
		f.PutSecret(name+"-source", "kubeconfig", target.Proxy().Kubeconfig)
		f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {ring: %s}},
  spec: {forProvider: {secretRef: {name: %[1]s-source}}, writeConnectionSecretToRef: {name: %[1]s}}}`, name, ring)
	}
	f.waitAPIServer("dev", "status.lastOperation.state", "Succeeded")
	f.WaitReady(kind, "dev")
	inside := f.garden.ShootCluster("dev", f.Namespace)
	f.Applyf(`{kind: %s, metadata: {name: addons}, spec: {forProvider: {clusters: {},
  rollout: {maxConcurrent: 1, onFailure: Rollback, stages: [{name: early, clusters: {matchLabels: {ring: early}}}]},
  bundle: {namespace: %s, values: {value: one},
    templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ cluster.name }} }, data: {value: {{ .value }} }}"}]}}}}`, setKind, f.Namespace)
	first := f.WaitReady(setKind, "addons").Str("status.atProvider.revision")
	object := inside.WaitField("ConfigMap", "dev", "data.value", "one")
	bundles := func() map[string]string {
		uids := map[string]string{}
		for _, o := range f.List("ManifestBundle") {
			uids[o.GetName()] = string(o.GetUID())
		}
		return uids
	}
	before := bundles()

	hibernate("true")
	f.WaitNotReady(kind, "dev", "Hibernated")
	f.WaitField(setKind, "addons", "status.atProvider.absent", "1")
	f.Patch(setKind, "addons", forProvider("bundle: {values: {value: two}}"))
	set := f.WaitReady(setKind, "addons")
	for field, want := range map[string]string{
		"phase": "Complete", "clusters": "3", "updated": "2", "absent": "1", "failed": "0", "skipped.0.cluster": "Shoot/dev", "skipped.0.revision": `"` + first + `"`,
	} {
		f.want(set, "status.atProvider."+field, want)
	}
	for _, name := range []string{"peer", "later"} {
		f.want(target.Get("ConfigMap", name), "data.value", "two")
	}

	hibernate("false")
	framework.Within(t, 4*framework.Timeout, func() error {
		return framework.Contains(f.Get(setKind, "addons").Str("status.atProvider.ready"), "3")
	})
	if inside.WaitField("ConfigMap", "dev", "data.value", "two").GetUID() != object.GetUID() {
		t.Error("The Shoot's object was deleted and made again")
	}
	f.WaitField(setKind, "addons", "status.atProvider.updated", "3")
	f.want(f.WaitReady(setKind, "addons"), "status.atProvider.absent", "0")
	if after := bundles(); !maps.Equal(before, after) {
		t.Errorf("The bundles were %v, and are %v", before, after)
	}
}
