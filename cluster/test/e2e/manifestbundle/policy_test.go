package manifestbundle

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const observe = "managementPolicies: [Observe]"

func TestEachWriteNeedsItsPolicy(t *testing.T) {
	t.Parallel()
	for _, policies := range []string{
		"Observe", "Observe,Create", "Observe,Update", "Observe,Delete",
		"Observe,Create,Update", "Observe,Create,Delete", "Observe,Update,Delete", "Observe,Create,Update,Delete",
	} {
		t.Run(strings.ReplaceAll(policies, ",", ""), func(t *testing.T) {
			f := newFixture(t)
			may := func(action string) bool { return strings.Contains(policies, action) }
			step := func(template string, allowed bool) {
				t.Helper()
				f.putBundle("app", template, "managementPolicies: ["+policies+"]")
				if allowed {
					f.WaitReady(kind, "app")
				} else {
					want(t, "Synced", "True", f.WaitNotReady(kind, "app", "HeldByPolicy").Condition("Synced").Status)
				}
			}
			f.putReady("app", configMaps("a", "old"))
			step(configMaps("a"), may("Delete"))
			want(t, "pruned", may("Delete"), !f.target.Exists("ConfigMap", "old"))
			f.putReady("app", configMaps("a"))
			step(configMap("a", "key: new"), may("Update"))
			want(t, "updated", may("Update"), f.target.Get("ConfigMap", "a").Str("data.key") == "new")
			f.putReady("app", configMaps("a"))
			step(configMaps("a", "new"), may("Create"))
			want(t, "created", may("Create"), f.target.Exists("ConfigMap", "new"))
			f.deleteBundle("app")
			want(t, "deleted", may("Delete"), !f.target.Exists("ConfigMap", "a"))
		})
	}
}

func TestNewBundleWithoutCreateStillUpdates(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMap("there", "key: old"))
	f.putBundle("app", configMaps("there", "missing"), "managementPolicies: [Observe, Update]")
	f.target.WaitField("ConfigMap", "there", "data.key", "value")
	f.WaitNotReady(kind, "app", "HeldByPolicy", "Create")
	f.wantConfigMaps("there")
}

func TestCreateAloneNeverWritesToAnExistingObject(t *testing.T) {
	f := newFixture(t)
	theirs := f.target.Apply(configMap("there", "key: old"))
	f.putBundle("app", configMaps("there", "missing"), "managementPolicies: [Observe, Create, Delete]")
	f.WaitNotReady(kind, "app", "HeldByPolicy", "Update")
	f.wantConfigMaps("missing", "there")
	f.deleteBundle("app")
	want(t, "resourceVersion", theirs.GetResourceVersion(), f.wantNotDeleted(theirs).GetResourceVersion())
}

func TestPreviewListsTheChangeAndWritesNothing(t *testing.T) {
	f := newFixture(t)
	value := f.Canary()
	f.putReady("app", configMaps("same", "old")+configMap("edited", "stays: x, changes: x, goes: x"))
	writes := len(f.requests().Writes())
	own := f.Namespace + "-own"
	next := configMaps("same", "inside, namespace: "+own) + configMap("edited", "stays: x, changes: "+value) + namespace(own) + f.crd() + f.widget("w")
	f.putBundle("app", next, observe, "createNamespace: true")
	bundle := f.WaitNotReady(kind, "app", "HeldByPolicy")
	counts, changes := planOf(bundle)
	want(t, "counts", [3]int64{4, 1, 1}, counts)
	want(t, "changes", []string{
		"Create ConfigMap inside", "Create CustomResourceDefinition " + f.crdName(), "Create Namespace " + own, "Create Widget w",
		"Delete ConfigMap old", "Update ConfigMap edited [/data/changes /data/goes]",
	}, changes)
	want(t, "Synced", "True", bundle.Condition("Synced").Status)
	f.wantNone("write in a preview", f.requests().Writes()[writes:])

	counts, _ = planOf(f.putReady("app", next))
	want(t, "counts once applied", [3]int64{}, counts)
}

func TestPreviewOfObjectsThatMatchIsReady(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMaps("a"))
	counts, _ := planOf(f.putReady("app", configMaps("a"), observe))
	want(t, "counts", [3]int64{}, counts)
	f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
	_, changes := planOf(f.Reconcile(kind, "app"))
	want(t, "changes", []string{"Update ConfigMap a [/data/key]"}, changes)
	f.deleteBundle("app")
	f.wantNone("write", f.requests().Writes())
}

func TestPreviewShowsDrift(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"))
	f.putReady("app", configMaps("a"), observe)
	f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
	_, changes := planOf(f.WaitNotReady(kind, "app", "HeldByPolicy"))
	want(t, "changes", []string{"Update ConfigMap a [/data/key]"}, changes)
	want(t, "data", "drifted", f.target.Get("ConfigMap", "a").Str("data.key"))
}

func TestPausedBundleDoesNothing(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"))
	f.Annotate(kind, "app", "crossplane.io/paused", "true")
	f.putBundle("app", configMaps("b"))
	f.WaitNotSynced(kind, "app", "ReconcilePaused")
	want(t, "Ready is of this generation", false, f.Get(kind, "app").Condition("Ready").Current)
	framework.Check(t, hasOnlyConfigMaps(f.target, "a"))
	f.Annotate(kind, "app", "crossplane.io/paused", "")
	f.WaitReady(kind, "app")
	f.wantConfigMaps("b")
}

func TestConfigThatDoesNotAllowTheNamespaceIsRefused(t *testing.T) {
	f := newFixture(t)
	f.Applyf("{kind: ClusterProviderConfig, metadata: {name: %s}, spec: {allowedNamespaces: [elsewhere]}}", f.Namespace)
	f.putBundle("app", configMaps("a"), "providerConfigRef: {kind: ClusterProviderConfig, name: "+f.Namespace+"}")
	f.WaitNotSynced(kind, "app", "NamespaceNotAllowed", "allowedNamespaces")
	f.wantConfigMaps()
}
