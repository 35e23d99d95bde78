package manifestbundle

import "testing"

const deleteWhenFinished = "ttlSecondsAfterFinished: 0"

func TestJobDeletedByItsTTLRunsAgainOnlyWhenItChanges(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putBundle("app", job("migrate", "one", deleteWhenFinished)+configMap(wave("after", 1), "v: one"))
	f.target.CompleteJob("migrate")
	f.target.WaitGone("Job", "migrate")
	f.WaitReady(kind, "app")

	provider.Restart()
	f.putReady("app", job("migrate", "one", deleteWhenFinished)+configMap(wave("after", 1), "v: two"))
	f.restore("app", nil)
	f.WaitReady(kind, "app")
	want(t, "runs", 1, len(f.requests().Resource("jobs").Writes()))

	f.putBundle("app", job("migrate", "two", deleteWhenFinished)+configMap(wave("after", 1), "v: two"))
	f.target.WaitField("Job", "migrate", "spec.template.spec.containers.0.image", "two")
	f.WaitNotReady(kind, "app", "", "migrate")
	f.target.CompleteJob("migrate")
	f.WaitReady(kind, "app")
	f.target.WaitGone("Job", "migrate")
	f.deleteBundle("app")
}

func TestRejectedJobDoesNotCountAsDone(t *testing.T) {
	f := newFixture(t)
	late := f.Namespace + "-late"
	f.putBundle("app", job("migrate, namespace: "+late, "one", deleteWhenFinished))
	f.WaitNotReady(kind, "app", "Applying", late)
	f.Reconcile(kind, "app")
	f.target.Apply(namespace(late))
	f.target.In(late).WaitExists("Job", "migrate")
}

func TestDeletedJobWithoutATTLIsRecreated(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", job("migrate", "one", ""))
	f.target.CompleteJob("migrate")
	f.WaitReady(kind, "app")
	f.target.Kubectl("delete", "job", "migrate", "--wait=false")
	f.WaitNotReady(kind, "app", "Unhealthy", "migrate")
}

func TestFailedJobBlocksLaterWaves(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", job("migrate", "one", "")+configMaps(wave("after", 1)))
	f.target.FailJob("migrate")
	f.WaitNotReady(kind, "app", "", "migrate", "ail")
	f.Reconcile(kind, "app")
	f.wantConfigMaps()
}

func TestPruningAJobDeletesItsPods(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", job("migrate", "one", "")+configMaps("a"), "wait: false")
	f.target.WaitExists("ServiceAccount", "default")
	f.target.Applyf(`{kind: Pod, metadata: {name: run, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: migrate, uid: %s}]},
  spec: {containers: [{name: run, image: one}]}}`, f.target.Get("Job", "migrate").GetUID())
	f.putReady("app", configMaps("a"))
	f.target.WaitGone("Pod", "run")
}

func TestJobThatSomeoneSuspendsIsNotDone(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", job("migrate", "one", "")+configMaps(wave("after", 1)))
	f.target.WaitExists("Job", "migrate")
	f.target.Patch("Job", "migrate", "spec: {suspend: true}")
	f.WaitNotReady(kind, "app", "Applying", "someone else has suspended it")
	f.wantConfigMaps()
}
