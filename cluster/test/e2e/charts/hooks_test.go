package charts

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// hookJob returns a Job that is a hook. annotations and spec are more entries of those maps.
func hookJob(name, events, annotations, spec string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {helm.sh/hook: %q, %s}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: run, image: run}]}}, %s}
---
`, name, events, annotations, spec)
}

const (
	deleteIfSucceeded = "helm.sh/hook-delete-policy: hook-succeeded"
	release           = `install: "{{ .Release.IsInstall }}", upgrade: "{{ .Release.IsUpgrade }}", revision: "{{ .Release.Revision }}", v: "{{ .Values.v }}"`
)

func (f *fixture) wantMissing(objectKind string, names ...string) {
	f.t.Helper()
	for _, name := range names {
		if f.target.Exists(objectKind, name) {
			f.t.Errorf("%s %s exists", objectKind, name)
		}
	}
}

func TestHooksRunAtTheirEventsInOrder(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	files := chart("main.yaml", configMap("main", release), "hooks.yaml",
		hookJob("a-second", "pre-install", `helm.sh/hook-weight: "2"`, "")+
			hookJob("b-first", "pre-install,pre-upgrade", `helm.sh/hook-weight: "-1", `+deleteIfSucceeded, "")+
			hookJob("after-install", "post-install", "", "ttlSecondsAfterFinished: 0")+
			hookJob("after-upgrade", "post-upgrade", "", "")+
			hookJob("test", "test", "", "")+hookJob("rollback", "pre-rollback", "", "")+hookJob("unknown", "pre-install,someday", "", ""))
	f.put(files, "values: {v: one}")
	f.WaitNotReady(kind, app, "Applying", "pre-install hook Job", "b-first")
	f.wantMissing("Job", "a-second")
	f.endJob("b-first", true)
	f.WaitNotReady(kind, app, "Applying", "a-second")
	f.target.Get("Job", "b-first") // Helm deletes it only after the event's last hook.
	f.wantMissing("ConfigMap", "main")
	f.endJob("a-second", true)
	f.WaitNotReady(kind, app, "Applying", "post-install hook Job", "after-install")
	want(t, "the install", any(map[string]any{"install": "true", "upgrade": "false", "revision": "1", "v": "one"}), f.target.Get("ConfigMap", "main").Field("data"))
	f.endJob("after-install", true)
	want(t, "objects", 1, f.WaitReady(kind, app).Int("status.atProvider.objects"))
	f.target.WaitGone("Job", "after-install")
	want(t, "Jobs", []string{"a-second"}, f.target.Names("Job"))
	f.WaitEvent(kind, app, "unknown event", "Job unknown")
	f.wantAtRest(provider)

	f.put(files, "values: {v: two}")
	f.WaitNotReady(kind, app, "Applying", "pre-upgrade hook Job", "b-first")
	want(t, "the value before the hook has ended", "one", f.target.Get("ConfigMap", "main").Str("data.v"))
	f.endJob("b-first", true)
	first := f.endJob("after-upgrade", true)
	f.WaitReady(kind, app)
	want(t, "the upgrade", any(map[string]any{"install": "false", "upgrade": "true", "revision": "2", "v": "two"}), f.target.Get("ConfigMap", "main").Field("data"))
	f.wantAtRest(provider)

	jobs := f.completeJobs()
	f.target.Patch("ConfigMap", "main", "data: {v: drift}")
	f.target.WaitField("ConfigMap", "main", "data.v", "two")
	f.putReady(files, "values: {v: three}")
	want(t, "the hooks of a repair and an upgrade", []string{"b-first", "after-upgrade"}, jobs.take())
	if f.target.Get("Job", "after-upgrade").GetUID() == first.GetUID() {
		t.Error("the earlier hook was not replaced")
	}
	f.deleteBundle()
	want(t, "Jobs after the deletion", nil, f.target.Names("Job"))
}

func TestOnlyAChangeOfTheChartsObjectsRunsItsHooks(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	origin := f.origin(chart("all.yaml", configMap("main", `v: "{{ .Values.v }}"`)+hookJob("migrate", "pre-install,pre-upgrade", "", "")).Pack(app))
	put := func(beside string, settings ...string) {
		f.putNamed(app, append(settings, fmt.Sprintf("templates: [{%s, helm: {}}, {inline: %q}]", origin, configMap("beside", "v: "+beside)))...)
		f.WaitReady(kind, app)
	}
	put("one", "values: {v: one}")
	want(t, "the install", []string{"migrate"}, jobs.take())
	put("two", "values: {v: one, unused: true}")
	want(t, "after edits that change none of its objects", nil, jobs.take())
	put("two", "values: {v: one, unused: true}", `patches: [{patch: "{kind: ConfigMap, metadata: {name: main}, data: {more: x}}"}]`)
	want(t, "after a patch", []string{"migrate"}, jobs.take())
}

func TestAFailedHookStopsTheRevision(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	files := chart("all.yaml", configMap("main", release)+configMap("steady", "")+"{{ if .Values.old }}\n"+configMap("old", "")+"{{ end }}\n"+
		hookJob("migrate", "pre-upgrade", "", "")+hookJob("check", "post-upgrade", "helm.sh/hook-delete-policy: hook-failed", ""))
	f.putReady(files, "values: {v: one, old: true}")
	f.put(files, "values: {v: two}")
	failed := f.endJob("migrate", false)
	f.WaitNotSynced(kind, app, "Failed", "pre-upgrade hook Job", "BackoffLimitExceeded")
	provider.Restart()
	f.target.Delete("ConfigMap", "steady")
	f.target.WaitExists("ConfigMap", "steady")
	f.WaitNotSynced(kind, app, "Failed", "migrate")
	want(t, "the failed Job", failed.GetUID(), f.target.Get("Job", "migrate").GetUID())
	want(t, "the value", "one", f.target.Get("ConfigMap", "main").Str("data.v"))
	f.target.Get("ConfigMap", "old")

	f.target.Kubectl("delete", "job", "migrate", "--wait=false")
	f.endJob("migrate", true)
	f.endJob("check", false)
	f.target.WaitGone("Job", "check")
	f.WaitNotSynced(kind, app, "Failed", "post-upgrade hook Job")
	f.Reconcile(kind, app)
	f.endJob("check", false)
	f.target.WaitGone("Job", "check")
	held := f.WaitNotSynced(kind, app, "Failed", prefix+"skip-hooks")
	f.Annotate(kind, app, prefix+"skip-hooks", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	f.WaitEvent(kind, app, "Skipped the post-upgrade hooks")
	f.wantMissing("ConfigMap", "old")
}

func TestAnEditDuringTheInstallIsStillAnInstall(t *testing.T) {
	f := newFixture(t)
	files := chart("all.yaml", configMap("main", release)+hookJob("prepare", "pre-install", "", ""))
	f.put(files, "values: {v: one}")
	f.endJob("prepare", false)
	f.WaitNotSynced(kind, app, "Failed", "prepare")
	f.put(files, "values: {v: two}")
	f.endJob("prepare", true)
	f.WaitReady(kind, app)
	want(t, "IsInstall", "true", f.target.Get("ConfigMap", "main").Str("data.install"))
}

func TestHooksRunOnceWhereverTheProviderIsKilled(t *testing.T) {
	f := newFixture(t)
	provider, jobs, proxy, account := f.OwnProvider(), f.completeJobs(), f.target.Proxy(), f.target.NewAdmin()
	kubeconfig, err := proxy.Front(account.Kubeconfig)
	framework.Check(t, err)
	f.PutSecret("target", "kubeconfig", kubeconfig)
	files := chart("all.yaml", configMap("main", release)+
		hookJob("before", "pre-install,pre-upgrade", deleteIfSucceeded, "")+hookJob("after", "post-install,post-upgrade", "", "ttlSecondsAfterFinished: 0"))
	// Each write is once lost with the provider, and once done without the provider learning of it.
	for point := 0; ; point++ {
		var once sync.Once
		rule := proxy.Inject(faultproxy.Match{Writes: true, Skip: int64(point / 2), Times: 1}, func(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
			once.Do(func() {
				if point%2 == 1 {
					forward.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
				}
				provider.Kill()
			})
			panic(http.ErrAbortHandler)
		})
		f.put(files, fmt.Sprintf("values: {v: v%d}", point))
		framework.Eventually(t, func() error {
			if bundle := f.Get(kind, app); provider.Process().Running() && !bundle.Ready() {
				return errors.New(bundle.Summary())
			}
			return nil
		})
		if rule.Remove(); rule.Hits() > 0 {
			provider.Restart()
		}
		f.WaitReady(kind, app)
		f.target.WaitGone("Job", "after")
		want(t, fmt.Sprint("the Jobs with a kill at point ", point), []string{"before", "after"}, jobs.take())
		if rule.Hits() == 0 {
			want(t, "that every write was tried", true, point >= 10)
			return
		}
	}
}

func TestHooksKeepToWaves(t *testing.T) {
	f := newFixture(t)
	origin := f.origin(chart("all.yaml", configMap("main", "")+hookJob("before", "pre-install", "", "")+hookJob("after", "post-install", "", "")).Pack(app))
	first := "{apiVersion: batch/v1, kind: Job, metadata: {name: first}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
	f.putNamed(app, fmt.Sprintf("templates: [{inline: %q}, {%s, helm: {}, wave: 1}, {inline: %q, wave: 2}]", first, origin, configMap("last", "")))
	f.WaitNotReady(kind, app, "Applying", "wait for Job")
	f.wantMissing("Job", "before")
	f.endJob("first", true)
	f.endJob("before", true)
	f.WaitNotReady(kind, app, "Applying", "post-install hook")
	f.wantMissing("ConfigMap", "last")
	f.endJob("after", true)
	f.WaitReady(kind, app)
	f.target.Get("ConfigMap", "last")
}

func TestWhatAHookHasMadeStaysWithItsChart(t *testing.T) {
	f := newFixture(t)
	hook := func(objectKind, name string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {helm.sh/hook: pre-install}}}\n---\n", objectKind, name)
	}
	jobs := f.completeJobs()
	files := chart("all.yaml", configMap("main", release)+"{{ if .Release.IsInstall }}\n"+hook("Secret", "key")+hook("ServiceAccount", "runner")+"{{ end }}\n"+
		hookJob(`"migrate-{{ .Release.Revision }}"`, "post-install,post-upgrade", "", ""))
	f.putReady(files, "values: {v: one}")
	f.putReady(files, "values: {v: two}", "prune: {maxPercent: 0}")
	want(t, "runs", []string{"migrate-1", "migrate-2"}, jobs.take())
	want(t, "Jobs", []string{"migrate-2"}, f.target.Names("Job"))
	f.target.Get("ServiceAccount", "runner")
	f.deleteBundle()
	f.wantMissing("ServiceAccount", "runner")
	f.target.Get("Secret", "key")
}

func TestKeepDoesNotStopAJobFromRunningAgain(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	origin := f.origin(chart("all.yaml", configMap("main", release)+
		hookJob("marked", "pre-install,pre-upgrade", "helm.sh/resource-policy: keep", "")+hookJob("plain", "pre-install,pre-upgrade", "", "")).Pack(app))
	for _, value := range []string{"one", "two"} {
		f.putNamed(app, "templates: [{"+origin+", helm: {}, keep: true}]", "values: {v: "+value+"}")
		f.WaitReady(kind, app)
		want(t, "runs", []string{"marked", "plain"}, jobs.take())
	}
}

func TestAHookDoesNotReplaceSomeoneElsesObject(t *testing.T) {
	f := newFixture(t)
	theirs := f.target.Apply(hookJob("migrate", "pre-install", "", ""))
	f.put(chart("all.yaml", configMap("main", "")+hookJob("migrate", "pre-install", "", "")))
	f.WaitNotSynced(kind, app, "Conflict", "migrate", "not this bundle's")
	f.deleteBundle()
	want(t, "their Job", theirs.GetUID(), f.target.Get("Job", "migrate").GetUID())
}

func TestAPodHookIsAwaitedAndAPreviewRunsNone(t *testing.T) {
	f := newFixture(t)
	f.target.WaitExists("ServiceAccount", "default")
	files := chart("all.yaml", configMap("main", "")+
		"{apiVersion: v1, kind: Pod, metadata: {generateName: probe-, annotations: {helm.sh/hook: pre-install}}, spec: {containers: [{name: a, image: a}]}}")
	f.put(files, "managementPolicies: [Observe]")
	preview := f.WaitNotReady(kind, app, "HeldByPolicy")
	want(t, "the plan", "it is a pre-install hook", preview.Str("status.atProvider.plan.changes.1.message"))
	want(t, "writes of a preview", 0, len(f.writes()))
	want(t, "a Secret for a preview", false, f.Exists("Secret", generatedSecret))

	f.put(files)
	f.WaitNotReady(kind, app, "Applying", "hook Pod")
	pod := f.target.Names("Pod")[0]
	f.target.PatchStatus("Pod", pod, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	f.Reconcile(kind, app)
	f.wantMissing("ConfigMap", "main")
	f.target.PatchStatus("Pod", pod, "status: {phase: Succeeded}")
	f.WaitReady(kind, app)
}
