package sets

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// See https://github.com/argoproj/argo-cd/issues/12958.
func TestARenamedClusterKeepsItsObjects(t *testing.T) {
	f := newFleet(t).add("prod", "old")
	f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: data}, data: {value: "{{ .value }}"}}`, "rollout: {onFailure: Rollback}")
	f.WaitReady(kind, set)
	before := f.target.Get("ConfigMap", "data").GetUID()
	f.Delete("ExternalCluster", "old")
	f.register("new", "old", "prod")
	f.WaitGone("ExternalCluster", "old")
	f.waitStatus("phase=Complete", "clusters=1", "ready=1", "plan.delete=0")
	want(t, "the object's UID", before, f.target.Get("ConfigMap", "data").GetUID())
	f.next("2")
	f.waitValues("data=2")
}

func TestARenameRunsNoInstallOrDeleteHookAndKeepsPasswords(t *testing.T) {
	f := newFleet(t).add("prod", "old")
	hook := func(event string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + event + `, annotations: {helm.sh/hook: ` + event + `}}, data: {value: "{{ .Release.IsInstall }}"}}`
	}
	f.PutSecret("chart", "app.tgz", tarball.Files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/install.yaml": hook("post-install"), "templates/delete.yaml": hook("pre-delete"),
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ randAlphaNum 20 }}"}}`,
	}.Pack("app"))
	f.Apply(f.manifest(set, "templates: [{secretRef: {name: chart}, helm: {}}]"))
	revision := f.WaitReady(kind, set).Str("status.atProvider.revision")
	before := f.target.Get("Secret", "db")
	f.target.Delete("ConfigMap", "post-install")

	// The first rename is given up, and the last goes back to a bundle that the objects were once taken from.
	for _, names := range []struct{ added, deleted string }{{"new", "new"}, {"new", "old"}, {"old", "new"}} {
		f.register(names.added, "old", "prod")
		f.waitStatus("phase=Complete", "clusters=2", "failed=0", "skipped.0.cluster=ExternalCluster/"+names.added, "skipped.0.revision="+revision)
		f.Delete("ExternalCluster", names.deleted)
		f.WaitGone("ExternalCluster", names.deleted)
		f.waitStatus("clusters=1", "ready=1", "plan.delete=0")
	}
	// Under another address, only the bundles can tell that it is the same cluster.
	f.add("prod", "moved")
	f.WaitFor(kind, set, func(o framework.Object) error {
		return framework.Contains(o.Str("status.atProvider.skipped"), "DuplicateCluster")
	})
	f.Patch(kind, set, "spec: {forProvider: {removal: {maxPercent: 100}}}")
	f.Delete("ExternalCluster", "old")
	f.waitStatus("clusters=1", "ready=1", "plan.delete=0")

	if events := f.Events(kind, set); strings.Contains(events, "Warning") {
		t.Errorf("A rename has caused a warning:\n%s", events)
	}
	after := f.target.Get("Secret", "db")
	want(t, "the Secret", []any{before.GetUID(), before.Str("data.password")}, []any{after.GetUID(), after.Str("data.password")})
	f.waitValues("")
}

func configMaps(names ...string) (text string) {
	for _, name := range names {
		text += "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {value: x}}\n"
	}
	return text
}

func TestASecondNameKeepsNoObjectFromBeingPruned(t *testing.T) {
	f := newFleet(t).add("prod", "old")
	f.put(configMaps("a", "b", "c"))
	f.WaitReady(kind, set)
	long := strings.Repeat("n", 200)
	f.register(long, "old", "prod")
	f.WaitFor(kind, set, func(o framework.Object) error {
		return framework.Contains(o.Str("status.atProvider.skipped"), "DuplicateCluster")
	})
	f.put(configMaps("a", "b"))
	f.waitValues("a=x b=x")
	f.Reconcile("ManifestBundle", f.bundleOf(long).GetName())
	f.staysAt("a=x b=x")
	if events := f.Events("ManifestBundle", f.bundleOf(long).GetName()); strings.Contains(events, "Applied") {
		t.Errorf("The second bundle has brought back a pruned object:\n%s", events)
	}

	// With no object in common, nothing shows the second bundle that it is a duplicate.
	f.put(configMaps("d"))
	f.waitValues("d=x")
	f.Reconcile("ManifestBundle", f.bundleOf(long).GetName())
	f.waitStatus("phase=Complete", "updated=2")
	f.waitValues("d=x")
	f.put(configMaps("a", "b", "d"))
	f.waitValues("a=x b=x d=x")
	f.put(configMaps("b", "d"))
	f.waitValues("b=x d=x")

	before := f.target.Get("ConfigMap", "b").GetUID()
	f.Delete("ExternalCluster", "old")
	f.waitStatus("phase=Complete", "clusters=1", "ready=1", "plan.delete=0")
	f.staysAt("b=x d=x")
	want(t, "the object's UID", before, f.target.Get("ConfigMap", "b").GetUID())
	f.Delete(kind, set)
	f.waitValues("")
}

func TestAHeldClusterCanBeRenamed(t *testing.T) {
	f := newFleet(t).add("prod", "old")
	f.put(configMaps("a"))
	f.WaitReady(kind, set)
	f.Annotate("ExternalCluster", "old", prefix+"hold", "true")
	f.Applyf(`{kind: ExternalCluster, metadata: {name: new, labels: {fleet: apps}, annotations: {%shold: "true"}},
  spec: {forProvider: {secretRef: {name: old-source}}, writeConnectionSecretToRef: {name: new-connection}}}`, prefix)
	f.WaitReady("ExternalCluster", "new")
	f.waitStatus("held=2")
	f.Delete("ExternalCluster", "old")
	f.waitStatus("clusters=1", "held=1", "ready=1", "plan.delete=0")
	f.wantRepair("a", "x")
}
