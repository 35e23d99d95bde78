package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestAnEditWaitsForAHookThatIsRunning(t *testing.T) {
	t.Parallel()
	for what, name := range map[string]string{"SameName": "migrate", "NewName": `"migrate-{{ .Values.v }}"`} {
		t.Run(what, func(t *testing.T) {
			f := newFixture(t)
			files := chart("all.yaml", configMap("main", release)+hookJob(name, "pre-upgrade", "", ""))
			named := func(v string) string { return strings.NewReplacer(`"`, "", "{{ .Values.v }}", v).Replace(name) }
			f.putReady(files, "values: {v: one}")
			f.put(files, "values: {v: two}")
			running := f.target.WaitExists("Job", named("two")).GetUID()
			f.target.PatchStatus("Job", named("two"), `{"status": {"active": 1, "ready": 1}}`)

			f.put(files, "values: {v: three}")
			f.WaitNotReady(kind, app, "Applying", "still running")
			want(t, "the Jobs", []string{named("two")}, f.target.Names("Job"))
			want(t, "the running one", running, f.target.Get("Job", named("two")).GetUID())

			f.target.PatchStatus("Job", named("two"), strings.Replace(endOfJob(true), `"succeeded"`, `"active": 0, "ready": 0, "succeeded"`, 1))
			f.endJob(named("three"), true)
			f.WaitReady(kind, app)
		})
	}
}

func TestTheNamespaceOfAHookComesBeforeIt(t *testing.T) {
	f := newFixture(t)
	namespace := f.Namespace + "-own"
	f.putReady(chart("all.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}\n---\n"+
		configMap("main", "")+configMap("early, annotations: {helm.sh/hook: pre-install}", "")), "{createNamespace: true, namespace: "+namespace+"}")
}

func TestTheOrderOfSourcesDoesNotCountForHooks(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	const name = `"{{ .Release.Name }}`
	files := chart("all.yaml", configMap(name+`"`, "")+hookJob(name+`-up"`, "pre-install,pre-upgrade", "", "")+hookJob(name+`-down"`, "pre-delete", "", "")+
		strings.Replace(hookJob("job-", "post-upgrade", "", ""), "{name: job-", "{generateName: job-", 1)).With(tarball.Files{
		"crds/shared.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: parts.order.example.com}, spec: {group: order.example.com,
  scope: Namespaced, names: {kind: Part, plural: parts}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
	})
	low := fmt.Sprintf("{%s, wave: 1, helm: {releaseName: low}}", f.origin(files.Pack(app)))
	high := fmt.Sprintf("{%s, wave: 2, helm: {releaseName: high}}", f.origin(files.Pack(app)))
	put := func(entries ...string) {
		f.putNamed(app, "templates: ["+strings.Join(entries, ", ")+"]")
		f.WaitReady(kind, app)
	}
	put(high, low)
	want(t, "the hooks of the install", []string{"low-up", "high-up"}, jobs.take())
	put(fmt.Sprintf("{inline: %q}", configMap("other", "")), low, high)
	put(high, low)
	want(t, "the hooks after new orders", nil, jobs.take())
	f.deleteBundle()
	want(t, "the hooks of the deletion", []string{"high-down", "low-down"}, jobs.take())
}

func TestARefusedHookSaysHowToGoOn(t *testing.T) {
	f := newFixture(t)
	revision := f.putReady(chart("all.yaml", configMap("main", "")+
		"{apiVersion: v1, kind: Service, metadata: {name: last, annotations: {helm.sh/hook: pre-delete}}, spec: {type: Wrong}}")).Str("status.atProvider.revision")
	f.Delete(kind, app)
	f.WaitNotSynced(kind, app, "ApplyFailed", fmt.Sprintf("skip-hooks: %q", revision))
	f.Annotate(kind, app, prefix+"skip-hooks", revision)
	f.WaitGone(kind, app)
}
