// Package manifestbundle tests ManifestBundle's contract with the real binary on real API servers.
// No pod runs there, so the tests report a workload's progress themselves.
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
		// With so long a poll, only a watch or a retry can make a test pass.
		Provider: stack.ProviderOptions{Flags: []string{"--poll=1h", "--debug"}},
		Target:   stack.ClusterOptions{Controllers: []string{"ttl-after-finished"}},
	})
}

// otherCluster is a second target. One of its aggregated APIs always answers 503.
var otherCluster = framework.Shared(func(ctx context.Context, s *stack.Stack) (*stack.Cluster, error) {
	return s.StartCluster(ctx, stack.ClusterOptions{Name: "other", NoControllers: true, Prepare: func(ctx context.Context, c *stack.Cluster) error {
		return c.Apply(ctx, "", `{kind: APIService, metadata: {name: v1.dead.example.org}, spec: {group: dead.example.org, version: v1,
  groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: nothing}}}`)
	}})
})

// A fixture is a namespace on the control plane, and one of the same name on the target.
// The Secret "target" leads there, as a user that no other test has.
type fixture struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
	user   string
}

func start(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	f := &fixture{Env: e, t: t}
	f.aimAt(e.Target())
	return f
}

// aimAt puts an administrator's kubeconfig for c in the Secret.
func (f *fixture) aimAt(c *framework.Cluster) {
	f.t.Helper()
	f.target, f.user = c, f.Namespace
	f.PutSecret("target", "kubeconfig", c.CertKubeconfig(pki.Year, f.user, "system:masters"))
}

func (f *fixture) use(account framework.Account) {
	f.t.Helper()
	f.user = account.User
	f.PutSecret("target", "kubeconfig", account.Kubeconfig)
}

// proxy sends the Secret's users through a fault proxy.
func (f *fixture) proxy() *framework.Proxy {
	f.t.Helper()
	p, account := f.target.Proxy(), f.target.NewAdmin()
	var err error
	account.Kubeconfig, err = p.Front(account.Kubeconfig)
	framework.Check(f.t, err)
	f.use(account)
	return p
}

// manifest returns a bundle with one inline template. Each setting is a YAML map of fields of
// forProvider, or else of metadata, managementPolicies or providerConfigRef.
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

// put creates or replaces a bundle.
func (f *fixture) put(name, template string, settings ...string) {
	f.t.Helper()
	f.Apply(f.manifest(name, template, settings...))
}

// ready is put, and waits until the bundle is Ready.
func (f *fixture) ready(name, template string, settings ...string) framework.Object {
	f.t.Helper()
	f.put(name, template, settings...)
	return f.WaitReady(kind, name)
}

// remove deletes a bundle and waits until it is gone.
func (f *fixture) remove(name string) {
	f.t.Helper()
	f.Delete(kind, name)
	f.WaitGone(kind, name)
}

// requests returns what the provider has asked of the target for this test.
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

// wantAtRest requires further passes over the bundles to write nothing to the target.
func (f *fixture) wantAtRest(names ...string) {
	f.t.Helper()
	pass := func() {
		for _, name := range names {
			f.Reconcile(kind, name)
		}
	}
	pass()
	before := len(f.requests().Writes())
	pass()
	pass()
	f.wantNone("write at rest", f.requests().Writes()[before:])
}

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// holds returns an error unless c's namespace has just these ConfigMaps, besides Kubernetes' own.
func holds(c *framework.Cluster, names ...string) error {
	got := slices.DeleteFunc(c.Names("ConfigMap"), func(name string) bool { return name == "kube-root-ca.crt" })
	if names = slices.Sorted(slices.Values(names)); !slices.Equal(names, got) {
		return errors.Errorf("want the ConfigMaps %v, got %v", names, got)
	}
	return nil
}

func (f *fixture) wantConfigMaps(names ...string) {
	f.t.Helper()
	framework.Check(f.t, holds(f.target, names...))
}

func (f *fixture) waitConfigMaps(names ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error { return holds(f.target, names...) })
}

// wantSame requires an object on the target to be the one that it was, and not on its way out.
func (f *fixture) wantSame(before framework.Object) framework.Object {
	f.t.Helper()
	now := f.target.In(before.GetNamespace()).Get(before.GroupVersionKind().GroupKind().String(), before.GetName())
	if now.GetUID() != before.GetUID() || now.GetDeletionTimestamp() != nil {
		f.t.Errorf("%s %s was deleted", before.GetKind(), before.GetName())
	}
	return now
}

func (f *fixture) wantOwner(o framework.Object, bundle string) {
	f.t.Helper()
	if bundle != "" {
		bundle = fmt.Sprintf("v1:default/%s/%s/%s", kind, f.Namespace, bundle)
	}
	want(f.t, "the owner of "+o.GetName(), bundle, o.GetAnnotations()[prefix+"owner"])
}

// plan returns a bundle's counts to create, update and delete, and its changes a line each.
func plan(bundle framework.Object) ([3]int64, []string) {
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
