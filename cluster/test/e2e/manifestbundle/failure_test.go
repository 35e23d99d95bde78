package manifestbundle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/argohealth"
)

const lastHealthyRevision = "status.atProvider.lastHealthyRevision"

// waitStateGauges waits until the bundle "app" has these values of its ready and failed gauges.
func (f *fixture) waitStateGauges(ready, failed float64) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		for gauge, value := range map[string]float64{"ready": ready, "failed": failed} {
			if got, err := f.findStateGauge(gauge); err != nil || got != value {
				return errors.Errorf("want the %s gauge at %v, got %v and the error %v", gauge, value, got, err)
			}
		}
		return nil
	})
}

func (f *fixture) findStateGauge(gauge string) (float64, error) {
	return f.Provider.FindMetric("provider_clusters_resource_"+gauge, `kind="ManifestBundle"`, fmt.Sprintf("namespace=%q", f.Namespace), `name="app"`)
}

func (f *fixture) wantArgoHealth(status string, bundle framework.Object) {
	f.t.Helper()
	health, err := argohealth.Of(f.t.Context(), bundle.Unstructured)
	framework.Check(f.t, err)
	want(f.t, "the health in Argo CD", status, health.Status)
}

// waitLoudFailure waits until the bundle "app" has failed, and checks every place where that must show.
func (f *fixture) waitLoudFailure(parts ...string) framework.Object {
	f.t.Helper()
	f.WaitNotSynced(kind, "app", "Failed", parts...)
	bundle := f.WaitNotReady(kind, "app", "Failed", parts...)
	f.WaitEvent(kind, "app", append([]string{"Warning Failed"}, parts...)...)
	f.waitStateGauges(0, 1)
	f.wantArgoHealth("Degraded", bundle)
	return bundle
}

// waitHealed waits until no trace of a failure is left on the bundle "app".
func (f *fixture) waitHealed() {
	f.t.Helper()
	bundle := f.WaitReady(kind, "app")
	f.waitStateGauges(1, 0)
	f.wantArgoHealth("Healthy", bundle)
	want(f.t, lastHealthyRevision, bundle.Str("status.atProvider.revision"), bundle.Str(lastHealthyRevision))
}

// countWarnings counts the repeats of an event too, which the API server holds as one object.
func (f *fixture) countWarnings() (count int64) {
	f.t.Helper()
	for _, event := range f.List("Event") {
		if event.Str("type") == "Warning" {
			count += event.Int("count")
		}
	}
	return count
}

func TestFailedJobIsLoudOnceAndHeals(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putBundle("app", job("migrate", "one", "")+laterWave)
	f.wantArgoHealth("Progressing", f.WaitNotReady(kind, "app", "Applying", "migrate"))
	f.target.FailJob("migrate")
	f.waitLoudFailure("migrate", "BackoffLimitExceeded")
	f.wantAtRest("app")
	provider.Restart()
	f.Reconcile(kind, "app")
	f.waitLoudFailure("migrate")
	want(t, "warnings", 1, f.countWarnings())
	f.wantConfigMaps()

	f.target.Kubectl("delete", "job", "migrate", "--wait=false")
	want(t, "Synced while it runs again", "True", f.WaitNotReady(kind, "app", "Applying", "migrate").Condition("Synced").Status)
	f.target.CompleteJob("migrate")
	f.waitHealed()

	f.deleteBundle("app")
	framework.Eventually(t, func() error {
		if _, err := f.findStateGauge("ready"); !errors.Is(err, framework.ErrNoSample) {
			return errors.Errorf("want no series of a deleted bundle, got the error %v", err)
		}
		return nil
	})
}

func TestRolloutPastItsDeadlineIsLoudAndHeals(t *testing.T) {
	f := newWorkloadFixture(t)
	healthy := f.putReady("app", workload("Deployment", "web", "one", "replicas: 0, progressDeadlineSeconds: 1"))
	f.putBundle("app", workload("Deployment", "web", "two", "replicas: 1, progressDeadlineSeconds: 1"))
	failed := f.waitLoudFailure("web", "progress deadline")
	want(t, lastHealthyRevision, healthy.Str("status.atProvider.revision"), failed.Str(lastHealthyRevision))

	f.target.PatchStatus("Pod", f.target.Names("Pod")[0], `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	f.waitHealed()
}

func TestDeadlineOfAnEarlierRolloutIsNoFailure(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", deployment("web", 1, "image: one"))
	f.target.WaitExists("Deployment", "web")
	f.target.PatchStatus("Deployment", "web", `status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
	f.waitLoudFailure("web")
	f.putBundle("app", deployment("web", 1, "image: two"))
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "Unhealthy", "has not seen").Condition("Synced").Status)
}

func TestOtherKindsFailForGood(t *testing.T) {
	for name, c := range map[string]struct{ kind, status, message string }{
		"Pod":     {"Pod", "{phase: Failed}", "the Pod has failed"},
		"Claim":   {"PersistentVolumeClaim", "{phase: Lost}", "lost its volume"},
		"Stalled": {"Widget", `{conditions: [{type: Stalled, status: "True", message: bad URL}]}`, "bad URL"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.target.WaitExists("ServiceAccount", "default")
			f.putBundle("app", map[string]string{
				"Pod":                   object("v1", "Pod", "name: x", "spec: {containers: [{name: run, image: one}]}"),
				"PersistentVolumeClaim": volumeClaim("x", "1Gi"),
				"Widget":                f.crd() + f.widget("x"),
			}[c.kind])
			objectKind := strings.Replace(c.kind, "Widget", f.widgetKind(), 1)
			f.target.WaitExists(objectKind, "x")
			f.target.PatchStatus(objectKind, "x", "status: "+c.status)
			f.waitLoudFailure(c.message)
		})
	}
}

func TestJobThatFailedAndWasDeletedByItsTTLIsNotDone(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putBundle("app", job("migrate", "one", deleteWhenFinished)+laterWave)
	f.WaitNotReady(kind, "app", "Applying", "migrate")
	first := f.target.Get("Job", "migrate")
	f.target.FailJob("migrate")
	f.target.WaitGone("Job", "migrate")
	f.waitLoudFailure("migrate", "run again")
	want(t, "a new Job during the pause", false, f.target.Exists("Job", "migrate"))

	// A restart ends the pause.
	provider.Restart()
	f.waitForAnotherJob(first)
	f.wantConfigMaps()
	f.target.CompleteJob("migrate")
	f.waitHealed()
	f.wantConfigMaps("after")
}

func TestJobWithATTLThatIsDeletedBeforeItRanIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", job("migrate", "one", deleteWhenFinished)+laterWave)
	f.WaitNotReady(kind, "app", "Applying", "migrate")
	first := f.target.Get("Job", "migrate")
	f.target.Kubectl("delete", "job", "migrate", "--wait=false")
	f.waitForAnotherJob(first)
	f.Reconcile(kind, "app")
	f.wantConfigMaps()
	f.target.CompleteJob("migrate")
	f.WaitReady(kind, "app")
}

func (f *fixture) waitForAnotherJob(first framework.Object) {
	f.t.Helper()
	f.target.WaitFor("Job", first.GetName(), func(o framework.Object) error {
		if o.GetUID() == first.GetUID() {
			return errors.New("want the Job to be created again")
		}
		return nil
	})
}

func TestRevisionPastItsTimeoutIsLoudAndHeals(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", deployment("web", 1, "image: one"), "timeout: 2s")
	f.waitLoudFailure("web", "2s")
	f.wantAtRest("app")
	want(t, "warnings", 1, f.countWarnings())
	f.target.CompleteRollout("web")
	f.waitHealed()

	// The time starts again when a healthy revision stops being healthy.
	f.target.PatchStatus("Deployment", "web", "status: {readyReplicas: 0, availableReplicas: 0}")
	f.waitLoudFailure("web")

	// A new revision gets the whole timeout too.
	f.putBundle("app", deployment("web", 1, "image: two"), "timeout: 1h")
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "Unhealthy", "web").Condition("Synced").Status)
}

func TestTimeoutRunsOnWhileTheProviderIsDown(t *testing.T) {
	const timeout = 15 * time.Second
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putBundle("app", deployment("web", 1, "image: one"), "timeout: "+timeout.String())
	f.WaitNotReady(kind, "app", "", "web")
	provider.Kill()
	time.Sleep(timeout + time.Second)
	provider.Start()
	framework.Within(t, timeout*2/3, func() error { return framework.Contains(f.Get(kind, "app").Condition("Synced").Reason, "Failed") })
}

func TestObjectThatIsNotWaitedForNeitherBlocksNorFails(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", job(annotated("report", "wait", "false"), "one", "")+deployment(annotated("web", "wait", "false"), 1, "image: one")+laterWave)
	f.wantConfigMaps("after")
	f.target.FailJob("report")
	want(t, "Ready", true, f.Reconcile(kind, "app").Ready())
	want(t, "warnings", 0, f.countWarnings())
}

func TestWithoutWaitAFailureCountsOnlyIfItBlocksAWave(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", job("migrate", "one", ""), "wait: false")
	f.target.FailJob("migrate")
	want(t, "Ready", true, f.Reconcile(kind, "app").Ready())
	f.putBundle("app", job("migrate", "one", "")+laterWave, "wait: false")
	f.waitLoudFailure("migrate")
}
