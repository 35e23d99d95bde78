package sets

import (
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A cluster without a stage's labels is in the last one.
// See https://github.com/kubefleet-dev/kubefleet/issues/638.
func TestAnEditOfAConfigMapGoesThroughTheStages(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p").add("other", "o")
	f.put(settings, "rollout: {stages: ["+canary+", "+gated+"]}")
	first := f.waitStatus("phase=AwaitingApproval", "stage=prod", "clusters=3", "updated=1", "lastGoodRevision=").Str("status.atProvider.revision")
	f.WaitNotReady(kind, set, "AwaitingApproval", first+"/prod")
	f.staysAt("c=1")
	f.approve(first, "prod")
	f.WaitReady(kind, set)
	f.waitStatus("phase=Complete", "stage=", "lastGoodRevision="+first, "updated=3", "ready=3", "failed=0", "absent=0", "stages.2.name=rest", "stages.2.clusters=1")
	f.waitValues("c=1 p=1 o=1")

	second := f.next("2")
	f.waitStatus("phase=AwaitingApproval", "updated=1", "lastGoodRevision="+first, "plan.update=2")
	// The approval of the first revision is still there.
	f.staysAt("c=2 p=1 o=1")
	framework.Check(t, framework.Contains(strings.Join(strings.Fields(f.Kubectl("get", "manifestbundlesets")), " "),
		"PHASE STAGE CLUSTERS UPDATED HEALTHY FAILED ABSENT REVISION", "addons True False AwaitingApproval prod 3 1 3 0 0 "+second))
	want(t, "the metric of the phase", 1, f.Provider.Metric("provider_clusters_set_phase", `namespace="`+f.Namespace+`"`, `phase="AwaitingApproval"`))
	f.waitSnapshots(first, second)

	f.approve(second, "prod")
	f.waitStatus("phase=Complete", "lastGoodRevision="+second)
	f.waitValues("c=2 p=2 o=2")
	f.waitSnapshots(second)
}

// See https://github.com/argoproj/argo-cd/issues/29410.
func TestHealthOfTheFormerRevisionDoesNotPassAStage(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.completeWorkload("stages: [" + canary + "]")
	// The canary's bundle stays Ready, with the former revision, while it cannot see the new one.
	bundle := f.bundleOf("c").GetName()
	f.Patch("ManifestBundle", bundle, "metadata: {labels: {"+framework.ShardLabel+": nobody}}")
	f.next("2")
	f.WaitNotReady(kind, set, "RollingOut", "ExternalCluster/c", "has not reported")
	f.staysAt("c=1 p=1")

	f.Patch("ManifestBundle", bundle, "metadata: {labels: {"+framework.ShardLabel+": null}}")
	f.WaitNotReady(kind, set, "RollingOut", "ExternalCluster/c: Unhealthy")
	f.staysAt("c=2 p=1")
	f.setHealth("c", "2", true)
	f.setHealth("p", "2", true)
	f.WaitReady(kind, set)
}

// The soak counts from this revision's health, restarts when that is lost, and ends without any event.
// See https://github.com/open-cluster-management-io/ocm/pull/1207.
// See https://github.com/open-cluster-management-io/ocm/issues/327.
func TestASoakWatchesHealthAndEndsOnTime(t *testing.T) {
	const soak = 6 * time.Second
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.completeWorkload("stages: [{name: canary, clusters: {matchLabels: {ring: canary}}, soak: 6s}]")
	f.next("2")
	f.setHealth("c", "2", true)
	f.WaitNotReady(kind, set, "Soaking", "canary")
	f.setHealth("c", "2", false)
	f.waitStatus("phase=Progressing", "stage=canary", "soakUntil=")
	framework.Consistently(t, soak, f.hasValues("c=2 p=1"))

	healthy := time.Now()
	f.setHealth("c", "2", true)
	f.waitValues("c=2 p=2")
	if took := time.Since(healthy); took < soak {
		t.Errorf("The next stage started %s after the canary had recovered, before its soak of %s was over", took, soak)
	}
}

// See https://github.com/rancher/fleet/issues/2891.
// See https://github.com/argoproj/applicationset/issues/61.
func TestSharesAndConcurrency(t *testing.T) {
	f := newFleet(t).add("dev", "a", "b", "c", "d", "e", "f").add("prod", "p", "q")
	f.completeWorkload("maxConcurrent: 3, maxFailures: 5, stages: [{name: early, share: 25%, maxConcurrent: 1}, " + gated + "]")
	revision := f.next("2")
	f.waitStatus("stages.0.clusters=2", "stages.1.clusters=2", "stages.2.clusters=4")
	// waitFor checks how many clusters have the revision, and then makes them healthy.
	waitFor := func(count int) []string {
		t.Helper()
		check := func() error {
			if got := f.having("2"); len(got) != count {
				return errors.Errorf("want %d clusters with the revision, got %v", count, got)
			}
			return nil
		}
		framework.Eventually(t, check)
		framework.Consistently(t, time.Second, check)
		started := f.having("2")
		for _, name := range started {
			f.setHealth(name, "2", true)
		}
		return started
	}
	waitFor(1)
	if early := strings.Join(waitFor(2), ""); strings.ContainsAny(early, "pq") {
		t.Errorf("The share has taken a cluster of a later stage, although there were others: %s", early)
	}
	f.approve(revision, "prod")
	waitFor(4)
	waitFor(7)
	waitFor(8)
	f.WaitReady(kind, set)
}

// See https://github.com/kubefleet-dev/kubefleet/issues/610.
func TestAnEmptyStageIsSkippedAndSaidToBe(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	f.put(settings, "rollout: {stages: [{name: typo, clusters: {matchLabels: {ring: cnary}}, soak: 1h, approval: true}]}")
	ready := f.WaitReady(kind, set)
	framework.Check(t, framework.Contains(ready.Condition("Ready").Message, "skipped", "typo"))
	want(t, "the stage's state", "Skipped", ready.Str("status.atProvider.stages.0.state"))
	f.WaitEvent(kind, set, "Warning StageSkipped", "typo")
}

// See https://github.com/argoproj/argo-cd/issues/19535.
func TestAnEditInMidRolloutStartsAgainAtTheFirstStage(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p").add("other", "o")
	first := f.complete("stages: [" + canary + ", " + gated + ", {name: last, approval: true}]")
	second := f.next("2")
	f.approve(second, "prod")
	f.waitStatus("phase=AwaitingApproval", "stage=last")
	third := f.next("3")
	f.waitStatus("phase=AwaitingApproval", "stage=prod", "revision="+third)
	f.staysAt("c=3 p=2 o=1")
	f.waitSnapshots(first, second, third)
	f.Annotate(kind, set, prefix+"approve-stage", third+"/prod, "+third+"/last")
	f.waitValues("c=3 p=3 o=3")
	f.waitSnapshots(third)
}

// See https://github.com/argoproj/argo-cd/issues/17974.
func TestAPauseStartsNoClusterAndKeepsRepairing(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	first := f.complete("stages: [" + canary + ", " + gated + "]")
	second := f.next("2")
	f.waitStatus("phase=AwaitingApproval")
	f.setRollout("paused: true")
	f.waitStatus("phase=Paused", "revision="+second, "lastGoodRevision="+first)
	f.approve(second, "prod")
	f.staysAt("c=2 p=1")
	f.wantRepair("c", "2")
	f.wantRepair("p", "1")
	f.setRollout("paused: false")
	f.WaitReady(kind, set)
	f.waitValues("c=2 p=2")
}

func TestAShareTakesNoClusterPastItsApproval(t *testing.T) {
	f := newFleet(t).add("prod", "p", "q")
	f.completeWorkload("maxConcurrent: 100%, stages: [{name: early, share: 50%}, {name: any, clusters: {}, share: 1}, " + gated + "]")
	revision := f.next("2")
	f.waitStatus("phase=AwaitingApproval", "stage=prod", "stages.2.clusters=2")
	f.staysAt("p=1 q=1")
	f.approve(revision, "prod")
	f.setHealth("p", "2", true)
	f.setHealth("q", "2", true)
	f.waitValues("p=2 q=2")
}
