package manifestbundle

import (
	"net/http"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func (f *fixture) wantUnmarked(o framework.Object) {
	f.t.Helper()
	for _, keys := range []map[string]string{o.GetLabels(), o.GetAnnotations()} {
		for key := range keys {
			if strings.HasPrefix(key, prefix) && key != prefix+"keep" {
				f.t.Errorf("%s %s still has %s", o.GetKind(), o.GetName(), key)
			}
		}
	}
}

func TestSharedObjectIsNeverDeleted(t *testing.T) {
	f := start(t)
	pruned, last := f.target.Apply(configMap("pruned", "theirs: x, key: old")), f.target.Apply(configMap("last", "theirs: x, key: old"))
	f.ready("app", configMaps("pruned", "last", "ours"))
	want[any](t, "data", map[string]any{"theirs": "x", "key": "value"}, f.wantSame(pruned).Field("data"))
	f.target.Patch("ConfigMap", "last", "data: {key: drifted}")
	f.target.WaitField("ConfigMap", "last", "data.key", "value")

	f.ready("app", configMaps("last", "ours"))
	f.wantUnmarked(f.wantSame(pruned))
	f.remove("app")
	f.wantUnmarked(f.wantSame(last))
	f.wantConfigMaps("last", "pruned")
	want[any](t, "data after the release", map[string]any{"theirs": "x", "key": "value"}, f.wantSame(last).Field("data"))
}

func TestLabelledSystemNamespaceIsReleased(t *testing.T) {
	for policy, name := range map[string]string{"Share": "default", "TakeOver": "kube-public"} {
		t.Run(policy, func(t *testing.T) {
			f := start(t)
			before := f.target.Get("Namespace", name)
			f.ready("app", namespace(name+", labels: {team: a}"), "existing: "+policy)
			want(t, "label", "a", f.wantSame(before).GetLabels()["team"])
			f.remove("app")
			f.wantUnmarked(f.wantSame(before))
		})
	}
}

func TestRefuseLeavesAnExistingObjectAlone(t *testing.T) {
	f := start(t)
	theirs := f.target.Apply(configMap("a", "key: theirs"))
	f.put("app", configMaps("a", "b"), "existing: Refuse")
	f.WaitNotSynced(kind, "app", "Conflict", "ConfigMap", "/a", "existing")
	f.wantConfigMaps("a", "b")
	f.remove("app")
	f.wantConfigMaps("a")
	want(t, "resourceVersion", theirs.GetResourceVersion(), f.wantSame(theirs).GetResourceVersion())
}

func TestTakeOverMakesAnObjectOurs(t *testing.T) {
	f := start(t)
	theirs := f.target.Apply(configMap("a", "key: theirs"))
	f.target.Apply(configMap("shared-first", "key: theirs"))
	f.ready("app", configMaps("shared-first"))
	f.ready("app", configMaps("a", "shared-first"), "existing: TakeOver")
	f.wantOwner(f.wantSame(theirs), "app")
	f.remove("app")
	f.wantConfigMaps()
}

func TestObjectThatAppearsJustBeforeItsCreationIsNotOurs(t *testing.T) {
	for policy, value := range map[string]string{"Share": "value", "Refuse": "theirs"} {
		t.Run(policy, func(t *testing.T) {
			f := start(t)
			f.proxy().Inject(faultproxy.Match{Writes: true, Times: 1}, faultproxy.Before(func(*http.Request) {
				f.meanwhile(configMap("a", "key: theirs"))
			}))
			f.put("app", configMaps("a"), "existing: "+policy)
			if policy == "Refuse" {
				f.WaitNotSynced(kind, "app", "Conflict")
			} else {
				f.WaitReady(kind, "app")
			}
			f.remove("app")
			want(t, "data", value, f.target.Get("ConfigMap", "a").Str("data.key"))
		})
	}
}

// meanwhile applies to the target from a proxy's goroutine, which may not end the test.
func (f *fixture) meanwhile(text string) {
	if err := f.target.TryApply(text); err != nil {
		f.t.Error(err)
	}
}

func TestAnotherBundlesObjectIsAConflict(t *testing.T) {
	f := start(t)
	name := f.Namespace + "-shared"
	f.ready("first", namespace(kept(name)))
	before := f.target.Get("Namespace", name)
	f.put("second", namespace(name+", labels: {from: second}")+configMaps("own"))
	f.WaitNotSynced(kind, "second", "Conflict", name, f.Namespace+"/first")
	f.wantAtRest("first", "second")

	f.ready("second", configMaps("own"))
	f.remove("second")
	want(t, "resourceVersion", before.GetResourceVersion(), f.wantSame(before).GetResourceVersion())
	f.WaitReady(kind, "first")
}

func TestTwoBundlesDoNotFightOverASharedObject(t *testing.T) {
	f := start(t)
	theirs := f.target.Apply(configMap("a", "key: theirs"))
	f.ready("first", configMap("a", "key: first"))
	f.put("second", configMap("a", "key: second"))
	f.WaitNotSynced(kind, "second", "Conflict", "first")
	f.wantAtRest("first", "second")
	f.remove("first")
	f.WaitReady(kind, "second")
	f.remove("second")
	want(t, "data", "second", f.wantSame(theirs).Str("data.key"))
}

func TestBundlesThatRaceForObjectsLeaveOneOwnerEach(t *testing.T) {
	f := start(t)
	both := func(v string) string {
		return `{{ range until 20 }}` + "\n" + configMap("c{{ . }}", "from: "+v) + `{{ end }}`
	}
	f.put("first", both("first"))
	f.put("second", both("second"))
	f.wantAtRest("first", "second")
	for _, o := range f.target.List("ConfigMap") {
		f.wantOwner(o, o.Str("data.from"))
	}
	if f.Get(kind, "first").Ready() && f.Get(kind, "second").Ready() {
		t.Error("both are Ready")
	}
}

func TestLoserOfATakeOverDoesNotTakeItBack(t *testing.T) {
	f := start(t)
	provider := f.OwnProvider()
	f.ready("first", configMap("a", "from: first, only: first")+configMaps("own"), "existing: TakeOver")
	before := f.target.Get("ConfigMap", "a")
	f.ready("second", configMap("a", "from: second"), "existing: TakeOver")
	f.WaitNotSynced(kind, "first", "Conflict", "second")
	want[any](t, "data", map[string]any{"from": "second"}, f.wantSame(before).Field("data"))

	writes := len(f.requests().Writes())
	provider.Restart()
	f.restore("first", nil)
	f.WaitNotSynced(kind, "first", "Conflict", "second")
	f.wantAtRest("first", "second")
	f.remove("first")
	want(t, "writes since the take-over", 1, len(f.requests().Writes())-writes)
	f.wantOwner(f.wantSame(before), "second")
	f.wantConfigMaps("a")
}

func TestKeptObjectMovesBetweenBundlesInEitherOrder(t *testing.T) {
	for name, receiverFirst := range map[string]bool{"GiverFirst": false, "ReceiverFirst": true} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.ready("giver", claim("data", "1Gi")+configMaps("own"), "wait: false")
			before := f.target.Get("PersistentVolumeClaim", "data")
			f.ready("giver", claim(kept("data"), "1Gi")+configMaps("own"), "wait: false")
			if receiverFirst {
				f.put("receiver", claim("data", "1Gi"), "wait: false")
				f.Reconcile(kind, "receiver")
			}
			f.ready("giver", configMaps("own"), "wait: false")
			f.ready("receiver", claim("data", "1Gi"), "wait: false")
			f.wantAtRest("giver", "receiver")
			f.remove("giver")
			f.wantSame(before)
		})
	}
}

func TestAnotherControlPlanesObjectIsAConflict(t *testing.T) {
	f := start(t)
	f.ready("app", configMaps("a"))
	before := f.target.Get("ConfigMap", "a")
	f.OwnProvider("--control-plane-id=other")
	f.restore("app", func(o framework.Object) {
		o.SetAnnotations(nil)
		o.SetLabels(map[string]string{framework.ShardLabel: f.Namespace})
	})
	f.WaitNotSynced(kind, "app", "Conflict", "default/")
	f.remove("app")
	want(t, "resourceVersion", before.GetResourceVersion(), f.wantSame(before).GetResourceVersion())
}

func TestTakeOverThatIsRefusedDeletesNothing(t *testing.T) {
	f := start(t)
	f.ready("first", claim("data", "2Gi"), "wait: false")
	before := f.target.Get("PersistentVolumeClaim", "data")
	f.put("second", claim("data", "1Gi"), "existing: TakeOver", "wait: false")
	f.WaitNotSynced(kind, "second", "ApplyFailed", "data")
	f.Reconcile(kind, "second")
	f.remove("second")
	f.wantOwner(f.wantSame(before), "")
	f.WaitReady(kind, "first")
}
