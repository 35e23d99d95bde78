package manifestbundle

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// restore replaces a bundle as a backup tool would: with its metadata and spec, a new UID and no status.
func (f *fixture) restore(name string, edit func(framework.Object)) {
	f.t.Helper()
	f.Annotate(kind, name, "crossplane.io/paused", "true")
	if f.Provider.Process().Running() {
		f.WaitNotSynced(kind, name, "ReconcilePaused")
	}
	backup := f.Get(kind, name)
	f.Patch(kind, name, "metadata: {finalizers: null}")
	f.deleteBundle(name)
	for _, path := range [][]string{
		{"status"}, {"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "annotations", "crossplane.io/paused"},
	} {
		unstructured.RemoveNestedField(backup.Object, path...)
	}
	if edit != nil {
		edit(backup)
	}
	framework.Check(f.t, f.Client().Create(f.t.Context(), backup.Unstructured))
}

func withTemplate(template string) func(framework.Object) {
	return func(o framework.Object) {
		o.Field("spec.forProvider").(map[string]any)["templates"] = []any{map[string]any{"inline": template}}
	}
}

func TestRestoredBundleFindsItsObjects(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMaps("shared"))
	other := f.target.NewNamespace()
	role := object("rbac.authorization.k8s.io/v1", "ClusterRole", "name: "+f.Namespace, "")
	f.putReady("app", configMaps("a", "shared", "far, namespace: "+other.Namespace)+role+object("v1", "Secret", "name: s", ""))
	writes := len(f.requests().Writes())
	f.restore("app", nil)
	f.WaitReady(kind, "app")
	f.wantNone("write after a restore", f.requests().Writes()[writes:])

	// The new render no longer has those kinds or that namespace.
	f.restore("app", withTemplate(configMaps("a")))
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a", "shared")
	framework.Check(t, hasOnlyConfigMaps(other))
	want(t, "the ClusterRole exists", false, f.target.Exists("ClusterRole", f.Namespace))
	want(t, "Secrets", nil, f.target.Names("Secret"))
}

func TestRestoredBundleIsDeletedWithoutARender(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putReady("app", "", `templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
  {inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}", keep: true}]`)
	provider.Kill()
	f.restore("app", withTemplate("{{ end }}"))
	f.Delete(kind, "app")
	provider.Start()
	f.WaitGone(kind, "app")
	f.wantConfigMaps("kept")
}

func TestRestoredBundleStillEnforcesItsPruneBudget(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a", "b", "c"), "prune: {maxPercent: 50}")
	f.restore("app", withTemplate(configMaps("a", "d", "e", "f")))
	f.waitPruneHeld(2)
}

func TestBundleMadeAgainFromGitOwnsItsObjects(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a", "b"), "existing: Refuse")
	before := f.target.Get("ConfigMap", "a")
	f.restore("app", func(o framework.Object) {
		o.SetAnnotations(nil)
		o.SetFinalizers(nil)
	})
	f.WaitReady(kind, "app")
	f.wantNotDeleted(before)
	f.deleteBundle("app")
	f.wantConfigMaps()
}

func TestDamagedInventoryIsRebuilt(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	stored := f.putReady("app", configMaps("a", "old")).Str("status.atProvider.inventory")
	provider.Kill()
	f.PatchStatus(kind, "app", "status: {atProvider: {inventory: '"+stored[:len(stored)/2]+"'}}")
	f.putBundle("app", configMaps("a"))
	provider.Start()
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a")
}
