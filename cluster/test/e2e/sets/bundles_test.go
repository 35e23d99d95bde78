package sets

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// wantNothingLeft checks that the set has left nothing on the control plane.
func (f *fleet) wantNothingLeft() {
	f.t.Helper()
	f.WaitGone(kind, set)
	f.waitSnapshots()
	want(f.t, "the bundles", nil, f.bundles())
	want(f.t, "the Leases", nil, f.Names("Lease"))
}

func (f *fleet) waitReplaced(bundle framework.Object) {
	f.t.Helper()
	f.WaitFor("ManifestBundle", bundle.GetName(), func(o framework.Object) error {
		if o.GetUID() == bundle.GetUID() || !o.Ready() {
			return errors.Errorf("want a new bundle that is Ready, got %s", o.Summary())
		}
		return nil
	})
}

func (f *fleet) writesSince(since time.Time) stack.Requests {
	f.t.Helper()
	return f.Requests().By(stack.ProviderAgent).In(f.Namespace).Since(since).Writes()
}

func TestDeletingASetRemovesAllThatItMade(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	f.complete("")
	// These only look like the set's.
	f.Applyf(`{kind: ManifestBundle, metadata: {name: other, labels: {%sset: %s}}, spec: {forProvider: {cluster: {ref: {kind: ExternalCluster, name: a}},
  namespace: %s, templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {value: x}}"}]}}}`, prefix, set, f.Namespace)
	f.Applyf(`{kind: Secret, metadata: {name: %s-0123456789ab, labels: {%sset: %[1]s}}}`, set, prefix)
	f.waitValues("a=1 b=1 other=x")
	f.Delete(kind, set, client.PropagationPolicy(metav1.DeletePropagationForeground))
	f.WaitGone(kind, set)
	f.waitValues("other=x")
	f.Get("Secret", set+"-0123456789ab")
	f.Delete("ManifestBundle", "other")
	f.WaitGone("ManifestBundle", "other")
	f.wantNothingLeft()
}

func TestASetWithoutDeleteLeavesTheObjects(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("prod", "a", "b")
	f.complete("")
	// The bundles cannot have heard of the policy, and the deletion is Argo CD's.
	f.Provider.Kill()
	f.Patch(kind, set, "spec: {managementPolicies: [Observe, Create, Update]}")
	f.Delete(kind, set, client.PropagationPolicy(metav1.DeletePropagationForeground))
	f.Provider.Start()
	f.wantNothingLeft()
	f.waitValues("a=1 b=1")
}

func TestDeletingASetLeavesTheClustersThatAreHeldOrLetGo(t *testing.T) {
	f := newFleet(t).add("prod", "a", "held", "observed")
	f.complete("")
	f.Annotate("ExternalCluster", "held", prefix+"hold", "true")
	f.Patch("ExternalCluster", "observed", "spec: {managementPolicies: [Observe]}")
	f.Delete("ExternalCluster", "observed")
	f.waitStatus("held=1", "clusters=2")
	f.Delete(kind, set)
	f.wantNothingLeft()
	f.waitValues("held=1 observed=1")
}

func TestAStuckDeletionNamesItsClusterAndCanBeEnded(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	f.complete("")
	f.cutOff("b")
	f.Delete(kind, set)
	f.waitValues("b=1")
	f.WaitNotReady(kind, set, "Deleting", "ExternalCluster/b", "abandonAfter")
	f.Patch(kind, set, "spec: {forProvider: {bundle: {onDelete: {abandonAfter: 0s}}}}")
	f.wantNothingLeft()
}

func TestDeletingTheNamespaceCleansUpTheFleet(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("prod", "a", "held", "observed")
	f.complete("")
	f.Annotate("ExternalCluster", "held", prefix+"hold", "true")
	f.Patch("ExternalCluster", "observed", "spec: {managementPolicies: [Observe]}")
	f.waitStatus("held=1")
	// Without the set, nothing can tell the bundles in time.
	f.Annotate(kind, set, "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, set, "ReconcilePaused")
	bundles := f.bundles()
	f.Delete("Namespace", f.Namespace)
	for _, bundle := range bundles {
		f.WaitGone("ManifestBundle", bundle.GetName())
	}
	f.Annotate(kind, set, "crossplane.io/paused", "false")
	f.WaitGone(kind, set)
	f.waitValues("held=1 observed=1")
}

func TestDeletingASetFindsABundleWithoutItsLabelAndLeavesCopies(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("prod", "a")
	snapshot := f.Get("Secret", set+"-"+f.complete(""))
	lease := f.Get("Lease", f.bundleOf("a").GetName())
	f.Provider.Kill()
	f.Patch("ManifestBundle", lease.GetName(), "metadata: {labels: {"+prefix+"set: null}}")
	for _, o := range []framework.Object{snapshot, lease} {
		o.SetName(o.GetName() + "-backup")
		f.recreate(o)
	}
	f.Delete(kind, set)
	f.Provider.Start()
	f.WaitGone(kind, set)
	f.waitValues("")
	f.Get("Secret", snapshot.GetName())
	want(t, "the Leases", []string{lease.GetName()}, f.Names("Lease"))
}

func TestBundlesAreRepairedAndNeverTakeTheirObjectsWithThemByAccident(t *testing.T) {
	f := newFleet(t).add("prod", "a")
	f.complete("")
	bundle, object := f.bundleOf("a"), f.target.Get("ConfigMap", "a").GetUID()
	f.Patch("ManifestBundle", bundle.GetName(), "{metadata: {labels: {"+prefix+"set: null, mine: x}}, spec: {forProvider: {values: {value: edited}}}}")
	f.WaitField("ManifestBundle", bundle.GetName(), "spec.forProvider.values", "")
	f.WaitReady(kind, set)
	want(t, "a label of the user's", "x", f.bundleOf("a").GetLabels()["mine"])

	f.Kubectl("delete", "leases", "--all")
	f.waitReplaced(bundle)
	f.waitValues("a=1")
	want(t, "the object's UID", object, f.target.Get("ConfigMap", "a").GetUID())
}

func TestArgoCDCannotTakeTheBundlesForItsOwn(t *testing.T) {
	f := newFleet(t).add("prod", "a")
	f.put(settings)
	f.Patch(kind, set, `metadata: {labels: {app.kubernetes.io/instance: argo-app, example.org/tracking: argo-app}, annotations: {argocd.argoproj.io/tracking-id: "argo-app:x"}}`)
	f.WaitReady(kind, set)
	f.add("prod", "b")
	f.next("2")
	f.waitValues("a=2 b=2")
	for _, made := range []string{"ManifestBundle", "Lease", "Secret"} {
		if text, _ := json.Marshal(f.List(made)); strings.Contains(string(text), "argo-app") {
			t.Errorf("A %s has one of the set's tracking marks: %s", made, text)
		}
	}
	want(t, "the kind of a bundle's owner", "Lease", f.bundleOf("b").Str("metadata.ownerReferences.0.kind"))
}

func TestObserveShowsThePlanAndMakesNothing(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.edit("1")
	f.PutConfigMap("templates", "objects.yaml", settings)
	f.Apply(strings.Replace(f.manifest(set, "templates: [{configMapRef: {name: templates}}], valuesFrom: [{configMapRef: {name: values}}]", "rollout: {stages: ["+canary+"]}"),
		"spec: {", "spec: {managementPolicies: [Observe], ", 1))
	f.WaitNotReady(kind, set, "HeldByPolicy", "Create")
	f.waitStatus("clusters=2", "plan.create=2", "plan.changes.0.cluster=ExternalCluster/c", "plan.changes.0.stage=canary", "plan.changes.1.stage=rest")
	f.staysAt("")
	want(t, "what it has made", nil, append(f.Names("ManifestBundle"), f.Names("Lease")...))
	f.waitSnapshots()

	f.Patch(kind, set, `spec: {managementPolicies: ["*"]}`)
	first := f.WaitReady(kind, set).Str("status.atProvider.revision")
	f.Patch(kind, set, `spec: {managementPolicies: [Observe]}`)
	f.WaitReady(kind, set)
	f.next("2")
	f.label("p", "fleet: null")
	f.waitStatus("plan.update=1", "plan.delete=1")
	f.target.Patch("ConfigMap", "c", "data: {value: drifted}")
	framework.Consistently(t, 2*quiet, f.hasValues("c=drifted p=1"))
	f.waitSnapshots(first)
}

func TestBundlesFollowTheShardOfTheirClusterOrSet(t *testing.T) {
	f := newFleet(t).add("prod", "shared")
	own := f.OwnProvider()
	f.add("prod", "own")
	f.complete("")
	for _, cluster := range []string{"shared", "own"} {
		want(t, "the shard of "+cluster, f.Namespace, f.bundleOf(cluster).GetLabels()[framework.ShardLabel])
	}
	want(t, "the metric of a bundle", 1, own.Metric("provider_clusters_resource_ready", `name="`+f.bundleOf("own").GetName()+`"`))

	f.Patch(kind, set, "metadata: {labels: {"+framework.ShardLabel+": null}}")
	f.next("2")
	f.waitValues("shared=2 own=2")
	want(t, "the shard of shared", "", f.bundleOf("shared").GetLabels()[framework.ShardLabel])
	want(t, "the shard of own", f.Namespace, f.bundleOf("own").GetLabels()[framework.ShardLabel])
}

// See https://github.com/rancher/fleet/issues/3482.
// See https://github.com/projectsveltos/addon-controller/issues/1409.
func TestTheStatusStaysSmallAndAtRestNothingIsWritten(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("prod", "a")
	const clusters = 40
	long := strings.Repeat("n", 200)
	for i := range clusters - 1 {
		f.register(fmt.Sprint(long, i), "a", "prod")
	}
	for i := range clusters - 1 {
		f.WaitReady("ExternalCluster", fmt.Sprint(long, i))
	}
	// A halt starts no further cluster, so it must not come before the last one has failed.
	f.put(`{{ if eq (toString .value) "1" }}{{ fail (repeat 3000 "<") }}{{ end }}`+settings, fmt.Sprintf("rollout: {maxConcurrent: 100%%, maxFailures: %d}", clusters-1))
	status, _ := json.Marshal(f.waitStatus("phase=Halted", fmt.Sprint("failed=", clusters)).Field("status"))
	if len(status) > 16<<10 {
		t.Errorf("The status has %d bytes", len(status))
	}
	f.next("2")
	f.waitStatus("phase=Complete", fmt.Sprint("ready=", clusters), "blocking=", "plan.changes=")
	f.WaitEvent(kind, set, "Ready is True")

	f.Provider.Kill()
	since := time.Now()
	f.Provider.Start()
	f.Reconcile(kind, set)
	time.Sleep(quiet)
	// The one write answers the request for a reconcile.
	want(t, "the writes", "patch manifestbundlesets/status", describeWrites(f.writesSince(since)))
}

func describeWrites(requests stack.Requests) string {
	var writes []string
	for _, r := range requests {
		writes = append(writes, r.Verb+" "+r.Resource+"/"+r.Subresource)
	}
	return strings.Join(writes, ", ")
}
