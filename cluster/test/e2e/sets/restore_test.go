package sets

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// restore replaces the set and its bundles with copies as a backup tool would: with new UIDs, and without status or owners.
func (f *fleet) restore() {
	f.t.Helper()
	f.Provider.Kill()
	saved := append(f.bundles(), f.Get(kind, set))
	for _, o := range saved {
		f.Patch(o.GetKind(), o.GetName(), "metadata: {finalizers: null}")
		f.Delete(o.GetKind(), o.GetName())
	}
	f.Kubectl("delete", "leases", "--all")
	for _, o := range saved {
		f.recreate(o)
	}
	f.Provider.Start()
}

func (f *fleet) recreate(o framework.Object) {
	f.t.Helper()
	for _, field := range []string{"uid", "resourceVersion", "ownerReferences", "managedFields"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	delete(o.Object, "status")
	framework.Check(f.t, f.Client().Create(f.t.Context(), o.Unstructured))
}

// After a restore of etcd, the watch of sets may be back before that of bundles.
func TestABundleThatTheCacheLacksKeepsItsSnapshotAndItsSet(t *testing.T) {
	f := newFleet(t)
	controlPlane := f.Proxy()
	lag, pause, resume := faultproxy.Lag()
	controlPlane.Inject(faultproxy.Match{When: func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/manifestbundles") && r.URL.Query().Has("watch")
	}}, lag)
	f.OwnProviderBehind(controlPlane)
	f.add("prod", "a")
	good := f.complete("")
	f.Patch(kind, set, "spec: {forProvider: {removal: {maxPercent: 100}}}")
	bad := f.next("broken")
	f.waitStatus("phase=Halted")
	saved := f.bundleOf("a")
	f.label("a", "fleet: null")
	f.WaitGone("ManifestBundle", saved.GetName())
	f.waitStatus("clusters=0", "plan.delete=0")
	time.Sleep(quiet)

	pause()
	f.recreate(saved)
	latest := f.next("3")
	time.Sleep(quiet)
	f.waitSnapshots(good, bad, latest)
	f.Delete(kind, set)
	f.WaitNotReady(kind, set, "Deleting", "1 remaining bundles")
	resume()
	f.wantNothingLeft()
}

// To the provider, a restore of etcd just after its request looks the same.
func TestALeaseWhoseDeletionWasUndoneIsDeletedAgain(t *testing.T) {
	f := newFleet(t)
	controlPlane := f.Proxy()
	f.OwnProviderBehind(controlPlane)
	f.add("prod", "a", "b")
	f.complete("")
	undone := controlPlane.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "/leases/", Times: 1},
		faultproxy.Page(http.StatusOK, "application/json", `{"apiVersion": "v1", "kind": "Status", "status": "Success"}`))
	f.label("a", "fleet: null")
	f.waitValues("b=1")
	want(t, "the deletions that were undone", 1, undone.Hits())
}

func TestARestoreWithoutStatusNeitherSkipsAGateNorRepeatsAStage(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "c").add("prod", "p").add("other", "o")
	first := f.complete("stages: [{name: canary, clusters: {matchLabels: {ring: canary}}, soak: 1h}, " + gated + ", {name: last, approval: true}]")
	second := f.next("2")
	until := f.waitStatus("phase=Soaking").Str("status.atProvider.soakUntil")
	time.Sleep(time.Second)
	f.restore()
	f.waitStatus("phase=Soaking", "soakUntil="+until, "lastGoodRevision="+first, "ready=3")
	f.staysAt("c=2 p=1 o=1")

	stages := func(soak string) {
		f.setRollout("stages: [{name: canary, clusters: {matchLabels: {ring: canary}}, soak: " + soak + "}, " + gated + ", {name: last, approval: true}]")
	}
	stages("1s")
	f.approve(second, "prod")
	f.waitStatus("phase=AwaitingApproval", "stage=last")
	stages("1h")
	// kubectl replace drops every annotation, so the bundles are all that is left.
	f.Provider.Kill()
	f.Patch(kind, set, "metadata: {annotations: null}")
	f.restore()
	f.waitStatus("phase=AwaitingApproval", "stage=last", "lastGoodRevision="+first, "ready=3")
	f.staysAt("c=2 p=2 o=1")

	// The bundles have lost their owners, and can still be removed.
	f.Delete(kind, set)
	f.wantNothingLeft()
	f.waitValues("")
}

func TestAReplacedSetStillKnowsItsLastGoodRevision(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "c").add("prod", "p")
	good := f.complete("onFailure: Rollback, stages: [" + canary + "]")
	f.Provider.Kill()
	f.Patch(kind, set, "metadata: {annotations: null}")
	f.edit("broken")
	f.Provider.Start()
	f.waitStatus("phase=RolledBack", "lastGoodRevision="+good)
}

func TestKillsAtAnyMomentKeepTheOrderAndTheLimit(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "c", "d").add("prod", "p", "q")
	f.complete("maxConcurrent: 1, stages: [" + canary + ", " + gated + "]")
	revision := f.next("2")
	for delay := 20 * time.Millisecond; f.status("phase") != "AwaitingApproval"; delay += 60 * time.Millisecond {
		time.Sleep(delay)
		f.Provider.Kill()
		busy := 0
		for _, o := range f.bundles() {
			if o.GetLabels()[prefix+"set-revision"] == revision && !o.Ready() {
				busy++
			}
		}
		if values := f.values(); busy > 1 || values["p"] != "1" || values["q"] != "1" || delay > 3*time.Second {
			framework.Check(t, errors.Errorf("after a kill at %s, %d clusters are being updated, and the values are %v", delay, busy, values))
		}
		f.Provider.Start()
	}
	f.waitValues("c=2 d=2 p=1 q=1")
}
