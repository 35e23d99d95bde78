// Package manifestbundle tests ManifestBundle's contract with the real binary on real API servers.
// No pod runs on them, so the tests write the status of workloads themselves.
package manifestbundle

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	kind   = "ManifestBundle"
	prefix = "clusters.m.crossplane.io/"
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{
		Shards: true,
		// Polling is effectively off, so a test passes only if a watch or a retry triggers the reconcile.
		Provider: stack.ProviderOptions{Flags: []string{"--poll=1h", "--debug"}},
		Target:   stack.ClusterOptions{Controllers: []string{"ttl-after-finished"}},
	})
}

// otherCluster is a second target cluster. One of its aggregated APIs always answers 503.
var otherCluster = framework.Shared(func(ctx context.Context, s *stack.Stack) (*stack.Cluster, error) {
	return s.StartCluster(ctx, stack.ClusterOptions{Name: "other", NoControllers: true, Prepare: func(ctx context.Context, c *stack.Cluster) error {
		return c.Apply(ctx, "", `{kind: APIService, metadata: {name: v1.dead.example.org}, spec: {group: dead.example.org, version: v1,
  groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: nothing}}}`)
	}})
})

// A fixture is one test's namespace on the control plane, and a namespace of the same name on the target cluster.
// The Secret "target" holds a kubeconfig for that cluster. Its user is unique to the test, so that
// the test can find its own requests in the audit log.
type fixture struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
	user   string
}

// newFixture marks the test as parallel and returns its fixture.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newSerialFixture(t)
}

// newSerialFixture returns the fixture of a test that runs alone.
func newSerialFixture(t *testing.T) *fixture {
	t.Helper()
	e := framework.New(t)
	f := &fixture{Env: e, t: t}
	f.useCluster(e.Target())
	return f
}

// useCluster makes c the target cluster, by putting an administrator's kubeconfig for it in the Secret.
func (f *fixture) useCluster(c *framework.Cluster) {
	f.t.Helper()
	f.target, f.user = c, f.Namespace
	f.PutSecret("target", "kubeconfig", c.CertKubeconfig(pki.Year, f.user, "system:masters"))
}

// useAccount puts account's kubeconfig in the Secret.
func (f *fixture) useAccount(account framework.Account) {
	f.t.Helper()
	f.user = account.User
	f.PutSecret("target", "kubeconfig", account.Kubeconfig)
}

// useProxy points the Secret at a fault proxy in front of the target cluster, and returns the proxy.
func (f *fixture) useProxy() *framework.Proxy {
	f.t.Helper()
	p, account := f.target.Proxy(), f.target.NewAdmin()
	var err error
	account.Kubeconfig, err = p.Front(account.Kubeconfig)
	framework.Check(f.t, err)
	f.useAccount(account)
	return p
}

// manifest returns a bundle with one inline template. Each setting is a YAML map. Its keys are
// fields of spec.forProvider, except for metadata, managementPolicies and providerConfigRef.
func (f *fixture) manifest(name, template string, settings ...string) string {
	f.t.Helper()
	params := map[string]any{
		"cluster":   map[string]any{"secretRef": map[string]any{"name": "target"}},
		"namespace": f.Namespace,
		"templates": []any{map[string]any{"inline": template}},
	}
	metadata, spec := map[string]any{"name": name}, map[string]any{"forProvider": params}
	for _, setting := range settings {
		var fields map[string]any
		framework.Check(f.t, yaml.UnmarshalStrict([]byte(setting), &fields))
		for key, value := range fields {
			switch key {
			case "metadata":
				maps.Copy(metadata, value.(map[string]any))
			case "managementPolicies", "providerConfigRef":
				spec[key] = value
			default:
				params[key] = value
			}
		}
	}
	text, err := json.Marshal(map[string]any{"kind": kind, "metadata": metadata, "spec": spec})
	framework.Check(f.t, err)
	return string(text)
}

// putBundle creates or replaces a bundle.
func (f *fixture) putBundle(name, template string, settings ...string) {
	f.t.Helper()
	f.Apply(f.manifest(name, template, settings...))
}

// putReady creates or replaces a bundle, and waits until it is Ready.
func (f *fixture) putReady(name, template string, settings ...string) framework.Object {
	f.t.Helper()
	f.putBundle(name, template, settings...)
	return f.WaitReady(kind, name)
}

// deleteBundle deletes a bundle and waits until it is gone.
func (f *fixture) deleteBundle(name string) {
	f.t.Helper()
	f.Delete(kind, name)
	f.WaitGone(kind, name)
}

// requests returns the requests that the provider has sent to the target cluster for this test.
func (f *fixture) requests() stack.Requests {
	f.t.Helper()
	return f.target.Requests().Where(func(r stack.Request) bool { return r.User == f.user })
}

func (f *fixture) wantNone(what string, requests stack.Requests) {
	f.t.Helper()
	if len(requests) > 0 {
		f.t.Errorf("want no %s, got %d:%s", what, len(requests), requests[:min(len(requests), 20)])
	}
}

// wantAtRest lets the bundles settle, and then checks that two more reconciles write nothing to the target cluster.
func (f *fixture) wantAtRest(names ...string) {
	f.t.Helper()
	reconcileAll := func() {
		for _, name := range names {
			f.Reconcile(kind, name)
		}
	}
	reconcileAll()
	before := len(f.requests().Writes())
	reconcileAll()
	reconcileAll()
	f.wantNone("write at rest", f.requests().Writes()[before:])
}

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// hasOnlyConfigMaps returns an error unless c's namespace has exactly these ConfigMaps, apart from kube-root-ca.crt.
func hasOnlyConfigMaps(c *framework.Cluster, names ...string) error {
	got := slices.DeleteFunc(c.Names("ConfigMap"), func(name string) bool { return name == "kube-root-ca.crt" })
	if names = slices.Sorted(slices.Values(names)); !slices.Equal(names, got) {
		return errors.Errorf("want the ConfigMaps %v, got %v", names, got)
	}
	return nil
}

func (f *fixture) wantConfigMaps(names ...string) {
	f.t.Helper()
	framework.Check(f.t, hasOnlyConfigMaps(f.target, names...))
}

func (f *fixture) waitConfigMaps(names ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error { return hasOnlyConfigMaps(f.target, names...) })
}

// wantNotDeleted checks that an object on the target cluster still has its UID and is not being deleted. It returns the live object.
func (f *fixture) wantNotDeleted(before framework.Object) framework.Object {
	f.t.Helper()
	now := f.target.In(before.GetNamespace()).Get(before.GroupVersionKind().GroupKind().String(), before.GetName())
	if now.GetUID() != before.GetUID() || now.GetDeletionTimestamp() != nil {
		f.t.Errorf("%s %s was deleted", before.GetKind(), before.GetName())
	}
	return now
}

// wantOwner checks that o has the owner mark of the named bundle, or no mark if the name is empty.
func (f *fixture) wantOwner(o framework.Object, bundle string) {
	f.t.Helper()
	if bundle != "" {
		bundle = fmt.Sprintf("v1:default/%s/%s/%s", kind, f.Namespace, bundle)
	}
	want(f.t, "the owner of "+o.GetName(), bundle, o.GetAnnotations()[prefix+"owner"])
}

// planOf returns the create, update and delete counts of a bundle's plan, and its changes as sorted lines.
func planOf(bundle framework.Object) ([3]int64, []string) {
	const at = "status.atProvider.plan"
	var lines []string
	changes, _ := bundle.Field(at, "changes").([]any)
	for i := range changes {
		change := fmt.Sprintf("%s.changes.%d", at, i)
		lines = append(lines, strings.TrimSpace(strings.Join([]string{
			bundle.Str(change, "action"), bundle.Str(change, "kind"), bundle.Str(change, "name"), bundle.Str(change, "paths"),
		}, " ")))
	}
	slices.Sort(lines)
	return [3]int64{bundle.Int(at, "create"), bundle.Int(at, "update"), bundle.Int(at, "delete")}, lines
}
