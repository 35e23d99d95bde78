// Package charts tests what a bundle does with Helm charts on a cluster: hooks, generated values, lookups and take-overs.
// No pod runs, so the tests end Jobs themselves.
package charts

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

const (
	kind   = "ManifestBundle"
	prefix = "clusters.m.crossplane.io/"
	// app names each test's bundle, chart and release.
	app, generatedSecret = "app", "app-generated"
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{
		Shards:   true,
		Provider: stack.ProviderOptions{Flags: []string{"--poll=1h"}},
		Target:   stack.ClusterOptions{Controllers: []string{"ttl-after-finished"}},
	})
}

// A fixture is one test's namespace on both clusters, and a server for its charts. The provider is a user of its own on the target.
type fixture struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
	user   string

	server   *httptest.Server
	archives sync.Map
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	return fixtureOn(t, e, e.Target())
}

func fixtureOn(t *testing.T, e *framework.Env, target *framework.Cluster) *fixture {
	t.Helper()
	f := &fixture{Env: e, t: t, target: target, user: e.Namespace}
	f.PutSecret("target", "kubeconfig", target.CertKubeconfig(pki.Year, f.user, "system:masters"))
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		archive, _ := f.archives.Load(r.URL.Path)
		data, _ := archive.([]byte)
		_, _ = w.Write(data)
	}))
	t.Cleanup(f.server.Close)
	return f
}

// chart returns the chart "app" with templates, which are given as pairs of a name and a text.
func chart(templates ...string) tarball.Files {
	files := tarball.Files{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	for i := 0; i < len(templates); i += 2 {
		files["templates/"+templates[i]] = templates[i+1]
	}
	return files
}

// origin serves an archive, and returns the field of an entry of templates that names it.
func (f *fixture) origin(archive []byte) string {
	path := fmt.Sprintf("/%x.tgz", sha256.Sum256(archive))
	f.archives.Store(path, archive)
	return fmt.Sprintf("http: {url: %q, insecure: true}", f.server.URL+path)
}

// put creates or replaces the bundle with one chart. Each setting is a YAML map of fields of spec.forProvider, or managementPolicies.
func (f *fixture) put(files tarball.Files, settings ...string) {
	f.t.Helper()
	f.putNamed(app, append([]string{"templates: [{" + f.origin(files.Pack(app)) + ", helm: {}}]"}, settings...)...)
}

func (f *fixture) putNamed(name string, settings ...string) {
	f.t.Helper()
	parameters := map[string]any{"cluster": map[string]any{"secretRef": map[string]any{"name": "target"}}, "namespace": f.Namespace}
	for _, setting := range settings {
		var fields map[string]any
		framework.Check(f.t, yaml.UnmarshalStrict([]byte(setting), &fields))
		maps.Copy(parameters, fields)
	}
	spec := map[string]any{"forProvider": parameters}
	if policies, set := parameters["managementPolicies"]; set {
		spec["managementPolicies"] = policies
		delete(parameters, "managementPolicies")
	}
	text, err := json.Marshal(map[string]any{"kind": kind, "metadata": map[string]any{"name": name}, "spec": spec})
	framework.Check(f.t, err)
	f.Apply(string(text))
}

func (f *fixture) putReady(files tarball.Files, settings ...string) framework.Object {
	f.t.Helper()
	f.put(files, settings...)
	return f.WaitReady(kind, app)
}

func (f *fixture) deleteBundle() {
	f.t.Helper()
	f.Delete(kind, app)
	f.WaitGone(kind, app)
}

// writes returns the provider's writes to the target for this test.
func (f *fixture) writes() stack.Requests {
	f.t.Helper()
	return f.target.Requests().Writes().Where(func(r stack.Request) bool { return r.User == f.user })
}

// wantAtRest checks that reconciles, after a restart of provider unless that is nil, keep the revision and write nothing.
func (f *fixture) wantAtRest(provider *framework.Provider) {
	f.t.Helper()
	f.Reconcile(kind, app)
	revision, before := f.WaitReady(kind, app).Str("status.atProvider.revision"), len(f.writes())
	if provider != nil {
		provider.Restart()
	}
	f.Reconcile(kind, app)
	f.Reconcile(kind, app)
	want(f.t, "the revision at rest", revision, f.WaitReady(kind, app).Str("status.atProvider.revision"))
	if writes := f.writes()[before:]; len(writes) > 0 {
		f.t.Errorf("want no write at rest, got:%s", writes)
	}
}

// secret returns a Secret of the target as text.
func (f *fixture) secret(name string) map[string]string {
	f.t.Helper()
	texts := map[string]string{}
	for key, value := range f.target.Secret(name) {
		texts[key] = string(value)
	}
	return texts
}

// helm runs "helm", which is Helm 3, or "helm4" on the target.
func (f *fixture) helm(program string, args ...string) (string, error) {
	return f.Stack.Run(f.t.Context(), f.target.Kubeconfig(), program, append([]string{"--namespace=" + f.Namespace}, args...)...)
}

// endJob waits for a Job, and does for it what the Job controller would.
func (f *fixture) endJob(name string, succeeds bool) framework.Object {
	f.t.Helper()
	job := f.target.WaitFor("Job", name, func(o framework.Object) error {
		if o.Field("status.conditions") != nil {
			return fmt.Errorf("the Job %s has ended already", name)
		}
		return nil
	})
	f.target.PatchStatus("Job", name, endOfJob(succeeds))
	return job
}

func endOfJob(succeeds bool) string {
	status := `{"status": {"startTime": "NOW", "failed": 1, "conditions": [
  {"type": "FailureTarget", "status": "True", "reason": "BackoffLimitExceeded"}, {"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]}}`
	if succeeds {
		status = `{"status": {"startTime": "NOW", "completionTime": "NOW", "succeeded": 1, "conditions": [
  {"type": "SuccessCriteriaMet", "status": "True", "lastTransitionTime": "NOW"}, {"type": "Complete", "status": "True", "lastTransitionTime": "NOW"}]}}`
	}
	return strings.ReplaceAll(status, "NOW", time.Now().UTC().Format(time.RFC3339))
}

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {%s}\n---\n", name, data)
}

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
