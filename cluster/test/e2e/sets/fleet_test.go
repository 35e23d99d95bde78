package sets

import (
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// See https://github.com/rancher/rancher/issues/30661.
// See https://github.com/rancher/fleet/issues/594.
// See https://github.com/argoproj/applicationset/issues/61.
func TestAnUnreachableClusterBlocksNoOneAndCatchesUp(t *testing.T) {
	f := newFleet(t).add("canary", "c", "d").add("prod", "p")
	first := f.complete("maxConcurrent: 1, stages: [" + canary + "]")
	restore := f.cutOff("d")
	second := f.next("2")
	ready := f.WaitReady(kind, set)
	f.waitStatus("phase=Complete", "updated=2", "ready=2", "failed=0", "absent=1", "skipped.0.cluster=ExternalCluster/d", "skipped.0.revision="+first, "blocking=")
	framework.Check(t, framework.Contains(ready.Condition("Ready").Message, "ExternalCluster/d"))
	f.waitValues("c=2 d=1 p=2")
	f.waitSnapshots(first, second)

	restore()
	f.waitStatus("phase=Complete", "updated=3", "absent=0")
	f.waitValues("c=2 d=2 p=2")
	f.waitSnapshots(second)
}

func TestAClusterThatComesUpDuringAHaltDoesNotGetTheBadRevision(t *testing.T) {
	f := newFleet(t).add("canary", "c")
	f.completeWorkload("timeout: 2s")
	f.register("late", "late", "canary")
	f.waitStatus("absent=1", "skipped.0.message=it has published no kubeconfig yet")
	f.next("2")
	f.WaitNotSynced(kind, set, "Halted")
	f.add("canary", "late")
	f.staysAt("c=2 late=1")
}

func TestAStageWithNoPresentClusterWaits(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.complete("timeout: 1s, onFailure: Rollback, stages: [" + canary + "]")
	restore := f.cutOff("c")
	f.next("2")
	f.WaitNotReady(kind, set, "WaitingForCluster", "stage canary", "no cluster is present", "ExternalCluster/c")
	f.staysAt("c=1 p=1")
	restore()
	f.WaitReady(kind, set)
	f.waitValues("c=2 p=2")
}

func TestTimeThatAClusterIsAbsentDoesNotCountAgainstIt(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	f.completeWorkload("timeout: 8s, onFailure: Rollback")
	f.next("2")
	f.WaitNotReady(kind, set, "RollingOut", "Unhealthy")
	restore := f.cutOff("p")
	framework.Consistently(t, 4*quiet, f.hasValues("p=2"))
	restore()
	f.WaitNotReady(kind, set, "RollingOut", "Unhealthy")
	f.setHealth("p", "2", true)
	f.WaitReady(kind, set)
}

// See https://github.com/rancher/fleet/issues/2066.
func TestAHeldClusterKeepsItsRevisionAndBlocksNoOther(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	f.complete("maxConcurrent: 1")
	f.Annotate("ExternalCluster", "a", prefix+"hold", "true")
	f.waitStatus("held=1")
	second := f.next("2")
	f.waitStatus("phase=Complete", "lastGoodRevision="+second, "updated=1", "ready=2")
	f.wantRepair("a", "1")

	// It gets the same revision again if it loses its bundle.
	lost := f.bundleOf("a")
	f.Delete("Lease", lost.GetName())
	f.waitReplaced(lost)
	f.wantRepair("a", "1")

	// It loses nothing even if it leaves.
	f.label("a", "fleet: null")
	f.waitStatus("clusters=1", "plan.delete=0")
	framework.Consistently(t, 2*quiet, f.hasValues("a=1 b=2"))
	f.label("a", "fleet: apps")
	f.Annotate("ExternalCluster", "a", prefix+"hold", "")
	f.waitValues("a=2 b=2")
}

// See https://github.com/kubefleet-dev/kubefleet/issues/733.
func TestClustersJoinAndLeaveInMidRollout(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p", "q")
	f.complete("stages: [" + canary + ", " + gated + "]")
	second := f.next("2")
	f.waitStatus("phase=AwaitingApproval")
	f.add("prod", "late").add("canary", "early")
	f.label("q", "fleet: null")
	f.staysAt("c=2 early=2 p=1 late=1")
	f.waitStatus("phase=AwaitingApproval", "clusters=4", "failed=0", "plan.delete=0")

	// A cluster that brings the revision with it does not open the gate of its new stage.
	f.label("early", "ring: prod")
	f.staysAt("c=2 early=2 p=1 late=1")
	f.approve(second, "prod")
	f.waitValues("c=2 early=2 p=2 late=2")
	want(t, "the Leases", 4, len(f.Names("Lease")))
}

// See https://github.com/argoproj/argo-cd/issues/18480.
func TestAMassRemovalIsHeld(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b", "c", "d")
	revision := f.complete("")
	f.Patch(kind, set, `spec: {forProvider: {clusters: {matchLabels: {fleet: "not a label"}}}}`)
	f.WaitNotSynced(kind, set, "InvalidReference", `"fleet"`)

	// Clusters that join by the same mistake do not make the share smaller.
	f.add("other", "t", "v", "w", "x", "z")
	f.Patch(kind, set, `spec: {forProvider: {clusters: {matchLabels: {fleet: null, ring: other}}}}`)
	f.WaitNotSynced(kind, set, "PruneHeld", "4 of 4 clusters", "ExternalCluster/a", prefix+"approve-prune", revision)
	f.waitStatus("plan.delete=4", "plan.changes.0.action=Delete", "plan.changes.0.cluster=ExternalCluster/a", "ready=5")
	f.Annotate(kind, set, prefix+"approve-prune", "0123456789ab")
	framework.Consistently(t, 2*quiet, f.hasValues("a=1 b=1 c=1 d=1 t=1 v=1 w=1 x=1 z=1"))

	f.Annotate(kind, set, prefix+"approve-prune", revision)
	f.waitValues("t=1 v=1 w=1 x=1 z=1")
	want(t, "the approval after its use", "", f.WaitReady(kind, set).GetAnnotations()[prefix+"approve-prune"])
}

func TestRemovalsThatFollowEachOtherShareOneBudget(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b", "c", "d")
	f.complete("")
	f.label("a", "fleet: null")
	f.waitValues("b=1 c=1 d=1")
	f.Delete("ExternalCluster", "b")
	f.waitValues("c=1 d=1")
	f.WaitGone("ExternalCluster", "b")
	f.label("c", "fleet: null")
	f.WaitNotSynced(kind, set, "PruneHeld", "ExternalCluster/c")
	f.label("c", "fleet: apps")
	f.WaitReady(kind, set)
	f.waitValues("c=1 d=1")
}

func TestKeepObjects(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b", "c")
	f.put(settings, "removal: {keepObjects: true}")
	f.WaitReady(kind, set)
	bundle, before := f.bundleOf("a").GetName(), f.target.Get("ConfigMap", "a").GetUID()
	f.label("a", "fleet: null")
	f.WaitGone("ManifestBundle", bundle)
	f.next("2")
	f.staysAt("a=1 b=2 c=2")

	f.label("a", "fleet: apps")
	f.waitValues("a=2 b=2 c=2")
	want(t, "the object's UID", before, f.target.Get("ConfigMap", "a").GetUID())
	f.Delete(kind, set)
	f.WaitGone(kind, set)
	f.waitValues("a=2 b=2 c=2")
}

func TestAStageDoesNotLoseItsGateWhenItsClustersLeaveForAMoment(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p").add("other", "o")
	f.complete("stages: [{name: canary, clusters: {matchLabels: {ring: canary}}, soak: 1h}, " + gated + "]")
	revision := f.next("2")
	f.waitStatus("phase=Soaking")
	f.Delete("ExternalCluster", "c")
	f.WaitNotReady(kind, set, "WaitingForCluster", "stage canary", revision+"/canary/skip")
	f.staysAt("p=1 o=1")
	f.Patch(kind, set, "metadata: {annotations: null}")
	f.staysAt("p=1 o=1")
	revision = f.next("3")
	f.WaitNotReady(kind, set, "WaitingForCluster", "stage canary", revision+"/canary/skip")

	f.approve(revision, "canary/skip")
	f.waitStatus("phase=AwaitingApproval", "stage=prod")
	f.Patch(kind, set, "spec: {forProvider: {removal: {maxPercent: 0}}}")
	f.label("p", "fleet: null")
	f.WaitNotSynced(kind, set, "PruneHeld")
	f.label("p", "fleet: apps")
	f.WaitNotReady(kind, set, "AwaitingApproval", revision+"/prod")
	f.staysAt("p=1 o=1")
	f.approve(revision, "prod")
	f.waitValues("p=3 o=3")
}

func TestAClusterThatIsSelectedAgainBeforeItsCleanUpLosesNothing(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	f.complete("")
	bundle, object := f.bundleOf("a").GetName(), f.target.Get("ConfigMap", "a").GetUID()
	restore := f.cutOff("a")
	f.label("a", "fleet: null")
	f.WaitNotReady("ManifestBundle", bundle, "Deleting")
	f.label("a", "fleet: apps")
	f.WaitGone("ManifestBundle", bundle)
	restore()
	f.waitStatus("ready=2")
	want(t, "the object's UID", object, f.target.Get("ConfigMap", "a").GetUID())
}

func TestAClusterThatIsLetGoWithoutItsDeletePolicyKeepsItsObjects(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	f.complete("")
	bundle := f.bundleOf("a").GetName()
	f.Patch("ExternalCluster", "a", "spec: {managementPolicies: [Observe]}")
	f.Delete("ExternalCluster", "a")
	f.WaitGone("ManifestBundle", bundle)
	f.WaitGone("ExternalCluster", "a")
	f.waitValues("a=1 b=1")
}

func TestMatchExpressionsWorkInEverySelector(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p").add("other", "o")
	const expressions = "{matchExpressions: [{key: ring, operator: NotIn, values: [other]}, {key: fleet, operator: Exists}, {key: skip, operator: DoesNotExist}]}"
	f.Applyf(`{kind: %s, metadata: {name: %s}, spec: {forProvider: {clusters: %s, bundle: {namespace: %s, templates: [{inline: %q}], values: {value: 1}}}}}`,
		kind, set, expressions, f.Namespace, settings)
	f.Applyf(`{kind: ManifestBundle, metadata: {name: single}, spec: {forProvider: {namespace: %s, templates: [{inline: %q}], values: {value: 2},
  cluster: {selector: {matchExpressions: [{key: ring, operator: In, values: [other, none]}]}}}}}`, f.Namespace, settings)
	f.Applyf(`{kind: KubeconfigMerge, metadata: {name: all}, spec: {forProvider: {sources: [{selector: %s}]}, writeConnectionSecretToRef: {name: all}}}`, expressions)
	f.waitValues("c=1 p=1 o=2")
	f.WaitField("KubeconfigMerge", "all", "status.atProvider.published", "2")

	f.label("p", "skip: now")
	f.waitValues("c=1 o=2")
	f.WaitField("KubeconfigMerge", "all", "status.atProvider.published", "1")
}
