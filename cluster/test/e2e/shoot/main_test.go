// Package shoot_test runs the provider as a project's service account against
// Gardener's real API server and controller manager.
package shoot_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
	yamlout "sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

const (
	kind = "Shoot"

	adopt        = "clusters.m.crossplane.io/adopt"
	owner        = "clusters.m.crossplane.io/owner"
	retry        = "clusters.m.crossplane.io/retry"
	externalName = "crossplane.io/external-name"
	confirmation = "confirmation.gardener.cloud/deletion"

	cpuPool = `{name: cpu, minimum: 1, maximum: 3, zones: [eu-west-1a], machine: {type: m5.large}, volume: {type: gp3, size: 50Gi}}`
	bigPool = `{name: big, minimum: 0, maximum: 1, zones: [eu-west-1b], machine: {type: m5.xlarge}, volume: {type: gp3, size: 50Gi}}`
)

// awsSpec is valid both as forProvider and as a Gardener Shoot spec. Its maintenance window is hours away, so it never opens during a test.
var awsSpec = `{region: eu-west-1, cloudProfile: {name: aws}, credentialsBindingName: aws, kubernetes: {version: 1.34.1},
  maintenance: {timeWindow: {begin: ` + fromNow(6*time.Hour) + `, end: ` + fromNow(7*time.Hour) + `}},
  networking: {type: calico, nodes: 10.250.0.0/16}, provider: {type: aws, workers: [` + cpuPool + `]}}`

func fromNow(d time.Duration) string {
	return time.Now().UTC().Add(d).Format("150405-0700")
}

// A fixture is a namespace on the control plane, with a provider config for a Gardener project of its own.
type fixture struct {
	*framework.Env

	t      *testing.T
	garden *framework.Project
}

// start marks the test as parallel and returns a new fixture.
func start(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t)
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	e := framework.New(t)
	f := &fixture{Env: e, t: t, garden: e.NewProject()}
	e.UseGarden("garden", f.garden.Member.Kubeconfig)
	return f
}

// otherNamespace returns another namespace that uses the same project.
func (f *fixture) otherNamespace() *fixture {
	other := &fixture{Env: framework.New(f.t), t: f.t, garden: f.garden}
	other.UseGarden("garden", f.garden.Member.Kubeconfig)
	return other
}

// proxy puts a fault proxy between the provider and the garden. Call it before applying the first Shoot.
func (f *fixture) proxy() *faultproxy.Proxy {
	f.t.Helper()
	proxy := f.garden.Proxy()
	kubeconfig, err := proxy.Front(f.garden.Member.Kubeconfig)
	framework.Check(f.t, err)
	f.UseGarden("garden", kubeconfig)
	return proxy.Proxy
}

func (f *fixture) parse(text string) any {
	f.t.Helper()
	var v any
	framework.Check(f.t, yaml.Unmarshal([]byte(text), &v))
	return v
}

// mergePatch applies patch to base as a JSON merge patch. It modifies base.
func mergePatch(base, patch any) any {
	b, baseIsMap := base.(map[string]any)
	o, overIsMap := patch.(map[string]any)
	if !baseIsMap || !overIsMap {
		return patch
	}
	for key, v := range o {
		if b[key] = mergePatch(b[key], v); v == nil {
			delete(b, key)
		}
	}
	return b
}

// manifest returns an AWS Shoot with patches merged in.
func (f *fixture) manifest(name string, patches ...string) string {
	f.t.Helper()
	shoot := f.parse(`{kind: Shoot, metadata: {name: ` + name + `}, spec: {providerConfigRef: {kind: ProviderConfig, name: garden}, forProvider: ` + awsSpec + `}}`)
	for _, patch := range patches {
		shoot = mergePatch(shoot, f.parse(patch))
	}
	text, err := yamlout.Marshal(shoot)
	framework.Check(f.t, err)
	return string(text)
}

func forProvider(fields string) string { return `spec: {forProvider: {` + fields + `}}` }

func workers(pools string) string { return forProvider(`provider: {workers: [` + pools + `]}`) }

func annotated(key, value string) string {
	return `metadata: {annotations: {` + key + `: "` + value + `"}}`
}

const withSecret = `spec: {writeConnectionSecretToRef: {name: access}}`

func (f *fixture) apply(name string, patches ...string) {
	f.t.Helper()
	f.Apply(f.manifest(name, patches...))
}

// applyReady applies a Shoot resource, waits until it is Ready, and returns the Shoot in Gardener.
func (f *fixture) applyReady(name string, patches ...string) framework.Object {
	f.t.Helper()
	f.apply(name, patches...)
	f.WaitReady(kind, name)
	return f.garden.Get(kind, name)
}

// createUnmanaged creates a Shoot directly in Gardener, with kubectl as a project member.
func (f *fixture) createUnmanaged(name string, patches ...string) framework.Object {
	f.t.Helper()
	shoot := f.parse(`{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, metadata: {name: ` + name + `, namespace: ` + f.garden.Namespace + `}, spec: ` + awsSpec + `}`)
	for _, patch := range patches {
		shoot = mergePatch(shoot, f.parse(patch))
	}
	text, err := yamlout.Marshal(shoot)
	framework.Check(f.t, err)
	dir := f.t.TempDir()
	framework.Check(f.t, stack.WriteFiles(dir, map[string][]byte{"shoot.yaml": text}))
	f.garden.KubectlWith(f.garden.Member.Kubeconfig, "create", "--validate=false", "--filename="+dir+"/shoot.yaml")
	return f.garden.WaitField(kind, name, "status.lastOperation.state", "Succeeded")
}

// want compares the value at a path with YAML.
func (f *fixture) want(o framework.Object, path, text string) {
	f.t.Helper()
	var want map[string]any
	framework.Check(f.t, yaml.Unmarshal([]byte("v: "+text), &want))
	if diff := cmp.Diff(want["v"], o.Field(path)); diff != "" {
		f.t.Errorf("%s of %s (-want +got):\n%s", path, o.GetName(), diff)
	}
}

func (f *fixture) requests(since time.Time) stack.Requests {
	f.t.Helper()
	return f.garden.Requests().In(f.garden.Namespace).Since(since)
}

// wantNoWrites reconciles a Shoot twice, and fails if the provider has sent a write or a dry run since the given time.
func (f *fixture) wantNoWrites(name string, since time.Time) {
	f.t.Helper()
	f.Reconcile(kind, name)
	f.Reconcile(kind, name)
	if requests := f.requests(since); len(requests.Writes())+len(requests.DryRuns()) > 0 {
		f.t.Errorf("Want no write and no dry run, got %s", requests)
	}
}

func jsonAt(o framework.Object, path string) string {
	text, _ := json.Marshal(o.Field(path)) //nolint:errchkjson // It came from JSON.
	return string(text)
}
