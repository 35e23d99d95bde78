// Package sources tests where a ManifestBundle gets its manifests, and the function cluster, with the real binary
// on real API servers. Every origin is a server that the test starts on loopback.
package sources

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	kind              = "ManifestBundle"
	annotationSources = "clusters.m.crossplane.io/sources"
)

func TestMain(m *testing.M) {
	// Polling is off, so a test passes only if a watch, a download or a retry triggers the reconcile.
	framework.Main(m, framework.Options{Shards: true, Provider: stack.ProviderOptions{Flags: []string{"--poll=1h", "--debug"}}})
}

// A tenant is a namespace on the control plane, and one of the same name on the target cluster.
// Its Secret "target" holds a kubeconfig whose user is named after the namespace.
type tenant struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
}

func newTenant(t *testing.T) *tenant {
	t.Helper()
	e := framework.New(t)
	n := &tenant{Env: e, t: t, target: e.Target()}
	n.PutSecret("target", "kubeconfig", n.target.CertKubeconfig(pki.Year, n.Namespace, "system:masters"))
	return n
}

// start marks the test as parallel, and returns a tenant and an origin. The tenant's Secret "origin" holds the origin's CA.
func start(t *testing.T) (*tenant, *origin) {
	t.Helper()
	t.Parallel()
	n, o := newTenant(t), newOrigin(t)
	n.PutSecret("origin", "ca.crt", o.ca())
	return n, o
}

// manifest returns a bundle. fields are those of spec.forProvider, in flow style.
func (n *tenant) manifest(name, cluster, fields string) string {
	return fmt.Sprintf("{kind: %s, metadata: {name: %s}, spec: {forProvider: {cluster: {%s}, namespace: %s, %s}}}", kind, name, cluster, n.Namespace, fields)
}

// putOn creates or replaces a bundle for any cluster.
func (n *tenant) putOn(name, cluster, fields string) {
	n.t.Helper()
	n.Apply(n.manifest(name, cluster, fields))
}

// put creates or replaces a bundle with one entry of templates, and any other fields.
func (n *tenant) put(name, entry string, fields ...string) {
	n.t.Helper()
	all := "templates: [{" + entry + "}]"
	for _, field := range fields {
		all += ", " + field
	}
	n.putOn(name, "secretRef: {name: target}", all)
}

func (n *tenant) putReady(name, entry string, fields ...string) framework.Object {
	n.t.Helper()
	n.put(name, entry, fields...)
	return n.WaitReady(kind, name)
}

// waitValue waits until a ConfigMap that configMap made has the value on the target cluster.
func (n *tenant) waitValue(name, value string) {
	n.t.Helper()
	n.target.WaitField("ConfigMap", name, "data.value", value)
}

func (n *tenant) wantValue(name, value string) {
	n.t.Helper()
	want(n.t, "the value of ConfigMap "+name, value, n.target.Get("ConfigMap", name).Str("data.value"))
}

// wantConfigMaps checks that the target namespace has exactly these ConfigMaps, given in sorted order.
func (n *tenant) wantConfigMaps(names ...string) {
	n.t.Helper()
	want(n.t, "the ConfigMaps", names, slices.DeleteFunc(n.target.Names("ConfigMap"), func(name string) bool { return name == "kube-root-ca.crt" }))
}

// writes returns what the provider has written to the target cluster for this tenant.
func (n *tenant) writes() stack.Requests {
	n.t.Helper()
	return n.target.Requests().Where(func(r stack.Request) bool { return r.User == n.Namespace }).Writes()
}

// wantAtRest checks that reconciles of Ready bundles write nothing to the target cluster and ask the origin nothing.
func (n *tenant) wantAtRest(o *origin, names ...string) {
	n.t.Helper()
	reconcile := func() {
		for _, name := range names {
			n.Reconcile(kind, name)
		}
	}
	reconcile()
	writes, requests := len(n.writes()), len(o.requests(""))
	reconcile()
	want(n.t, "the writes at rest", nil, n.writes()[writes:])
	want(n.t, "the requests to the origin at rest", nil, o.requests("")[requests:])
}

// wantSource checks an entry of status.atProvider.sources.
func (n *tenant) wantSource(bundle framework.Object, position int, name, version, digest string) {
	n.t.Helper()
	at := fmt.Sprintf("status.atProvider.sources.%d", position)
	want(n.t, bundle.GetName()+" "+at, []string{name, version, digest}, []string{bundle.Str(at, "name"), bundle.Str(at, "version"), bundle.Str(at, "digest")})
}

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: '%s'\n", name, value)
}

func inline(text string) string { return fmt.Sprintf("inline: %q", text) }

func hexOf[T string | []byte](content T) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
}

func digestOf[T string | []byte](content T) string { return "sha256:" + hexOf(content) }
