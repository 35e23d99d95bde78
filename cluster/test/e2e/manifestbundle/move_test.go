package manifestbundle

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

var movedConfigMap = configMap("moved", "key: value, old: x")

// wantHandedOver waits until the bundle "receiver" is Ready, and checks that it owns the very object that was there before.
func (f *fixture) wantHandedOver(before framework.Object) framework.Object {
	f.t.Helper()
	f.WaitReady(kind, "receiver")
	after := f.wantNotDeleted(before)
	f.wantOwner(after, "receiver")
	return after
}

func TestObjectThatMovesBetweenBundlesIsHandedOver(t *testing.T) {
	t.Parallel()
	prune := func(settings ...string) func(*fixture) {
		return func(f *fixture) { f.putBundle("giver", configMaps("own"), settings...) }
	}
	for name, tc := range map[string]struct {
		receiver string
		remove   func(*fixture)
	}{
		"Prune":                  {"", prune()},
		"Deletion":               {"", func(f *fixture) { f.deleteBundle("giver") }},
		"PruneDisabled":          {"", prune("prune: {enabled: false}")},
		"ReceiverRefuses":        {"existing: Refuse", prune()},
		"GiverDependsOnReceiver": {"", prune(dependsOn("receiver"))},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putReady("giver", movedConfigMap+configMaps("own"))
			before := f.target.Get("ConfigMap", "moved")
			f.putBundle("receiver", configMap("moved", "key: value"), tc.receiver)
			f.WaitNotSynced(kind, "receiver", "Conflict")
			tc.remove(f)
			want[any](t, "its data", map[string]any{"key": "value"}, f.wantHandedOver(before).Field("data"))
			if f.Exists(kind, "giver") {
				f.WaitReady(kind, "giver")
			}
			f.wantAtRest("receiver")
			f.deleteBundle("receiver")
			want(t, "it exists after the receiver's deletion", false, f.target.Exists("ConfigMap", "moved"))
		})
	}
}

func TestObjectIsHandedToABundleThatCannotApplyItYet(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ template, settings, reason string }{
		"Dependency": {movedConfigMap, dependsOn("base"), "WaitingForDependency"},
		"TakeOver":   {movedConfigMap, "{existing: TakeOver, " + dependsOn("base") + "}", "WaitingForDependency"},
		"Wave":       {deployment("web", 1, "image: one") + configMaps(wave("moved", 1)), "existing: TakeOver", "Applying"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putReady("giver", movedConfigMap+configMaps("own"))
			f.putReady("receiver", configMaps("other"))
			before := f.target.Get("ConfigMap", "moved")
			f.putBundle("receiver", configMaps("other")+tc.template, tc.settings)
			f.WaitNotReady(kind, "receiver", tc.reason)
			f.putReady("giver", configMaps("own"))
			f.wantOwner(f.wantNotDeleted(before), "receiver")

			f.putReady("base", configMaps("base"))
			if f.target.Exists("Deployment", "web") {
				f.target.CompleteRollout("web")
			}
			f.wantHandedOver(before)
		})
	}
}

// The receiver has never watched Secrets, and is not due to search for orphans.
func TestObjectThatIsHandedOverAndNeverAppliedIsNotForgotten(t *testing.T) {
	t.Parallel()
	secret := object("v1", "Secret", "name: moved", "stringData: {key: value}")
	for name, follow := range map[string]func(*fixture){
		"Deleted": func(f *fixture) {
			f.deleteBundle("receiver")
			want(f.t, "it exists after the receiver's deletion", false, f.target.Exists("Secret", "moved"))
		},
		"Dropped": func(f *fixture) {
			f.putReady("receiver", configMaps("other"))
			want(f.t, "it exists after the receiver's prune", false, f.target.Exists("Secret", "moved"))
		},
		"Reverted": func(f *fixture) {
			before := f.target.Get("Secret", "moved")
			f.putBundle("receiver", configMaps("other"), dependsOn("missing"))
			f.putReady("giver", secret+configMaps("own"))
			f.wantOwner(f.wantNotDeleted(before), "giver")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putReady("giver", secret+configMaps("own"))
			f.putReady("receiver", configMaps("other"))
			f.wantAtRest("receiver")
			f.putBundle("receiver", configMaps("other")+secret, dependsOn("missing"))
			f.WaitNotReady(kind, "receiver", "WaitingForDependency")
			f.putReady("giver", configMaps("own"))
			f.wantOwner(f.target.Get("Secret", "moved"), "receiver")
			follow(f)
		})
	}
}

func TestObjectIsHandedToABundleThatCannotIdentifyTheCluster(t *testing.T) {
	f := newFixture(t)
	kubeconfig, err := f.target.Proxy().Front(f.target.NewAccount("[]", `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`).Kubeconfig)
	framework.Check(t, err)
	f.PutSecret("confined", "kubeconfig", kubeconfig)
	f.putReady("giver", movedConfigMap+configMaps("own"))
	before := f.target.Get("ConfigMap", "moved")
	f.putBundle("receiver", movedConfigMap, "cluster: {secretRef: {name: confined}}")
	f.WaitNotSynced(kind, "receiver", "Conflict")
	f.putReady("giver", configMaps("own"))
	f.wantHandedOver(before)
}

func TestHandedOverDeploymentEndsAsANewOne(t *testing.T) {
	f := newFixture(t)
	f.putReady("giver", convergeDeployment("", "serviceAccountName: powerful,", "image: web, env: [{name: OLD, value: x}]")+configMaps("own"), "wait: false")
	before, plain := f.target.Get("Deployment", "x"), convergeDeployment("", "", "")
	f.putBundle("receiver", plain, "wait: false")
	f.WaitNotSynced(kind, "receiver", "Conflict")
	f.putReady("giver", configMaps("own"))
	f.wantHandedOver(before)
	f.convergeWantFresh(plain)
}

func TestTwoBundlesExchangeObjects(t *testing.T) {
	f := newFixture(t)
	f.putReady("giver", configMaps("a"))
	f.putReady("receiver", configMaps("b"))
	a, b := f.target.Get("ConfigMap", "a"), f.target.Get("ConfigMap", "b")
	f.putBundle("giver", configMaps("b"))
	f.putBundle("receiver", configMaps("a"))
	f.wantHandedOver(a)
	f.WaitReady(kind, "giver")
	f.wantOwner(f.wantNotDeleted(b), "giver")
	f.wantAtRest("giver", "receiver")
}

func TestNamespaceMovesWithoutItsContents(t *testing.T) {
	f := newFixture(t)
	name := f.Namespace + "-own"
	content := configMaps("content, namespace: " + name)
	f.putReady("giver", namespace(name)+content)
	before := f.target.Get("Namespace", name)
	// The giver is at rest by the time that the receiver appears.
	framework.Check(t, framework.Contains(f.putReady("giver", content).Condition("Ready").Message, "is kept"))
	f.putBundle("receiver", namespace(name))
	f.wantHandedOver(before)
	f.WaitReady(kind, "giver")
}

func TestAnotherNamespacesBundleCannotKeepAnObjectFromBeingPruned(t *testing.T) {
	f := newFixture(t)
	f.putReady("giver", movedConfigMap+configMaps("own"))
	before := f.target.Get("ConfigMap", "moved")
	tenant := newSerialFixture(t)
	tenant.putBundle("receiver", movedConfigMap, fmt.Sprintf("{namespace: %s, %s}", f.Namespace, dependsOn("missing")))
	tenant.WaitNotReady(kind, "receiver", "WaitingForDependency")
	f.putReady("giver", configMaps("own"))
	want(t, "the pruned object exists", false, f.target.Exists("ConfigMap", before.GetName()))
}
