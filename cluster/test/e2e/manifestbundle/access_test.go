package manifestbundle

import (
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func configMapRule(verbs string) string {
	return `[{apiGroups: [""], resources: [configmaps], verbs: [` + verbs + `]}]`
}

func TestCredentialThatMayNotWatchIsPolled(t *testing.T) {
	for name, verbs := range map[string]string{"NoWatch": "get, list, create, patch, delete", "NoList": "get, create, patch, delete"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.OwnProvider("--poll=1s")
			f.useAccount(f.target.NewAccount(configMapRule(verbs), "[]"))
			f.putReady("app", configMaps("a", "b"))
			f.WaitFor(kind, "app", func(o framework.Object) error {
				return framework.Contains(o.Str("status.atProvider.polledKinds"), "ConfigMap")
			})
			f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
			f.target.Delete("ConfigMap", "b")
			f.target.WaitField("ConfigMap", "a", "data.key", "value")
			f.waitConfigMaps("a", "b")
			f.wantAtRest("app")
			f.putReady("app", configMaps("a"))
			f.wantConfigMaps("a")
			f.restore("app", nil)
			f.WaitReady(kind, "app")
			f.deleteBundle("app")
			f.wantConfigMaps()
		})
	}
}

func TestCredentialForOneNamespaceIsEnough(t *testing.T) {
	f := newFixture(t)
	f.useAccount(f.target.NewAccount("[]", `[{apiGroups: [""], resources: [configmaps, secrets], verbs: ["*"]}]`))
	shared := f.target.Apply(configMaps("shared"))
	bundle := f.putReady("app", configMaps("a", "b", "shared")+object("v1", "Secret", "name: s", ""), "createNamespace: true")
	want(t, "polled kinds", "", bundle.Str("status.atProvider.polledKinds"))
	f.wantWatched()
	f.restore("app", withTemplate(configMaps("a", "shared")))
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a", "shared")
	want(t, "Secrets", nil, f.target.Names("Secret"))
	f.deleteBundle("app")
	f.wantConfigMaps("shared")
	f.wantNotDeleted(shared)
}

func TestForbiddenObjectIsReportedAndDoesNotBlockDeletion(t *testing.T) {
	f := newFixture(t)
	f.useAccount(f.target.NewAccount("[]", configMapRule(`"*"`)))
	outside := configMaps("a", f.Namespace+", namespace: default") + object("v1", "Secret", "name: s", "")
	f.putBundle("app", outside)
	f.WaitNotSynced(kind, "app", "ApplyFailed", "forbidden")
	f.wantConfigMaps("a")
	f.putReady("app", configMaps("a"))

	f.putBundle("app", outside)
	f.WaitNotSynced(kind, "app", "ApplyFailed", "forbidden")
	f.deleteBundle("app")
	f.wantConfigMaps()
}

func TestUnreadableObjectStaysInTheInventory(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a")+object("v1", "Secret", "name: s", ""))
	f.useAccount(f.target.NewAccount(`[{apiGroups: [""], resources: [configmaps, namespaces], verbs: ["*"]}]`, "[]"))
	f.Reconcile(kind, "app")
	f.putBundle("app", configMaps("a"))
	f.WaitNotSynced(kind, "app", "PruneFailed", "Secret")
	f.useCluster(f.target)
	f.WaitReady(kind, "app")
	want(t, "Secrets", nil, f.target.Names("Secret"))
}

func TestPreviewNeedsOnlyARightToRead(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMaps("same") + configMap("differs", "key: old"))
	f.useAccount(f.target.NewAccount("[]", configMapRule("get, list, watch")))
	f.putBundle("app", configMaps("same", "differs", "new"), observe)
	_, changes := planOf(f.WaitNotReady(kind, "app", "HeldByPolicy"))
	want(t, "changes", []string{"Create ConfigMap new", "Update ConfigMap differs [/data/key]"}, changes)
}

func TestNewAddressLosesNothingThatCannotBeListed(t *testing.T) {
	f := newFixture(t)
	account := f.target.NewAccount("[]", configMapRule("get, create, patch, delete"))
	f.useAccount(account)
	f.putReady("app", configMaps("a", "old"))
	f.Annotate(kind, "app", "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, "app", "ReconcilePaused")
	var err error
	account.Kubeconfig, err = f.target.Proxy().Front(account.Kubeconfig)
	framework.Check(t, err)
	f.useAccount(account)
	f.putBundle("app", configMaps("a"))
	f.Annotate(kind, "app", "crossplane.io/paused", "")
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a")
}
