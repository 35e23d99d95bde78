// Package isolation tests that one resource or one sick cluster costs the others nothing. Each test has a provider
// of its own under framework.MemoryCap and framework.TimeCap. Some measure seconds, so the package runs after all others.
package isolation

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	bundleKind = "ManifestBundle"
	// editLimit is how soon a tenant's edit must be live, whatever the others do.
	editLimit = 2 * time.Second
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{Shards: true, Alone: true, Provider: stack.ProviderOptions{Flags: []string{"--poll=1h"}}})
}

// A fixture is a capped provider and the tenant that misbehaves. Its Env is on that tenant's namespace.
type fixture struct {
	*framework.Env

	t      *testing.T
	tenant *tenant
}

// newFixture returns the fixture of a test that runs beside others, and so must not measure time.
func newFixture(t *testing.T, flags ...string) *fixture {
	t.Helper()
	t.Parallel()
	return newSerialFixture(t, flags...)
}

// newSerialFixture returns the fixture of a test that runs alone, because it measures time or needs both cores.
func newSerialFixture(t *testing.T, flags ...string) *fixture {
	t.Helper()
	f := &fixture{Env: framework.New(t), t: t}
	f.CappedProvider(flags...)
	f.tenant = f.tenantOn(f.Cluster)
	return f
}

// A tenant is a namespace on the control plane, and one of the same name on the target cluster.
// Its Secret "target" holds a kubeconfig for that cluster.
type tenant struct {
	*framework.Cluster

	t      *testing.T
	target *framework.Cluster
	edits  int
	// padding is the size of the object that edit changes.
	padding int
}

// newTenant returns another tenant of the same provider.
func (f *fixture) newTenant() *tenant {
	f.t.Helper()
	return f.tenantOn(f.NewNamespace())
}

func (f *fixture) tenantOn(namespace *framework.Cluster) *tenant {
	f.t.Helper()
	target := framework.Bind(f.t, f.Target().Cluster, namespace.Namespace)
	namespace.PutSecret("target", "kubeconfig", target.TokenKubeconfig(target.AdminToken()))
	return &tenant{Cluster: namespace, t: f.t, target: target}
}

// putBundle creates or replaces a bundle with one inline template, on the cluster of a kubeconfig Secret.
func (n *tenant) putBundle(name, secret, template string) {
	n.t.Helper()
	quoted, err := json.Marshal(template)
	framework.Check(n.t, err)
	n.Applyf(`{kind: ManifestBundle, metadata: {name: %s}, spec: {forProvider: {cluster: {secretRef: {name: %s}}, namespace: %s, templates: [{inline: %s}]}}}`,
		name, secret, n.Namespace, quoted)
}

// edit changes the tenant's small bundle, or creates it, and returns how long the change took to be live.
func (n *tenant) edit() time.Duration {
	n.t.Helper()
	n.edits++
	value, start := fmt.Sprint("edit-", n.edits), time.Now()
	n.putBundle("bystander", "target", fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: bystander}, data: {value: %s, padding: "{{ repeat %d "x" }}"}}`, value, n.padding))
	n.target.WaitField("ConfigMap", "bystander", "data.value", value)
	return time.Since(start)
}

// wantPromptEdit checks that an edit is live within editLimit. Only a serial test may call it.
func (n *tenant) wantPromptEdit() {
	n.t.Helper()
	took := n.edit()
	n.t.Logf("The edit was live after %s", took.Round(time.Millisecond))
	if took > editLimit {
		n.t.Errorf("want an edit to be live within %s", editLimit)
	}
}
