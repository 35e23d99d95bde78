package charts

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func withDeleteHooks() tarball.Files {
	return chart("all.yaml", configMap("main", `v: "{{ required "v is needed" .Values.v }}"`)+hookJob("before", "pre-delete", "", "")+hookJob("after", "post-delete", "", ""))
}

func TestDeleteHooksRunAroundTheDeletion(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putReady(withDeleteHooks(), "values: {v: one}")
	want(t, "Jobs before the deletion", nil, f.target.Names("Job"))
	f.Delete(kind, app)
	started := f.target.WaitExists("Job", "before")
	provider.Restart()
	f.WaitNotReady(kind, app, "Deleting", "pre-delete hook Job")
	f.target.Get("ConfigMap", "main")
	want(t, "the Job after a restart", started.GetUID(), f.endJob("before", true).GetUID())
	f.target.WaitExists("Job", "after")
	f.wantMissing("ConfigMap", "main")
	provider.Restart()
	f.endJob("after", true)
	f.WaitGone(kind, app)
	want(t, "Jobs after the deletion", nil, f.target.Names("Job"))
	want(t, "the Secret after the deletion", false, f.Exists("Secret", generatedSecret))
}

func TestDeleteHooksAreSkippedWithoutARender(t *testing.T) {
	f := newFixture(t)
	f.putReady(withDeleteHooks(), "values: {v: one}")
	f.put(withDeleteHooks())
	f.WaitNotSynced(kind, app, "RenderFailed", "v is needed")
	f.deleteBundle()
	f.WaitEvent(kind, app, "Skipped the delete hooks", "no longer renders")
	f.wantMissing("ConfigMap", "main")
	want(t, "Jobs that were made", 0, len(f.writes().Resource("jobs")))
}

func TestAFailedDeleteHookHoldsTheDeletion(t *testing.T) {
	f := newFixture(t)
	revision := f.putReady(withDeleteHooks(), "values: {v: one}").Str("status.atProvider.revision")
	f.Delete(kind, app)
	f.endJob("before", false)
	f.WaitNotSynced(kind, app, "Failed", "pre-delete hook", revision)
	f.target.Get("ConfigMap", "main")
	f.Annotate(kind, app, prefix+"skip-hooks", revision)
	f.WaitGone(kind, app)
	want(t, "Jobs after the deletion", nil, f.target.Names("Job"))
}

func TestPostDeleteHooksAreSkippedIfTheirNamespaceHasGone(t *testing.T) {
	f := newFixture(t)
	own := f.Namespace + "-own"
	origin := f.origin(chart("all.yaml", configMap("main", "")+hookJob("after", "post-delete", "", "")).Pack(app))
	f.putNamed(app, "namespace: "+own, fmt.Sprintf(`templates: [{inline: "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}"}, {%s, helm: {}}]`, own, origin))
	f.WaitReady(kind, app)
	f.deleteBundle()
	f.WaitEvent(kind, app, "Skipped the post-delete hooks")
}

func TestRemovingAChartSkipsItsDeleteHooks(t *testing.T) {
	f := newFixture(t)
	f.putReady(withDeleteHooks(), "values: {v: one}")
	f.putNamed(app, fmt.Sprintf("templates: [{inline: %q}]", configMap("other", "")))
	f.WaitReady(kind, app)
	f.WaitEvent(kind, app, "Skipped the delete hooks", "no longer in the bundle")
	f.wantMissing("ConfigMap", "main")
}
