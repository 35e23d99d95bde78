// Package access tests ClusterAccess with the real provider. Real API servers judge its tokens, through real kubectl.
package access

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	kind = "ClusterAccess"
	name = "shop"
)

func TestMain(m *testing.M) {
	// The target shortens a token's life without an error, as the clouds' clusters do.
	framework.Main(m, framework.Options{Shards: true, Target: stack.ClusterOptions{APIServerFlags: []string{"--service-account-max-token-expiration=2h"}}})
}

// A fixture has the ExternalCluster prod, which reaches the target through a proxy as a user that no other test has.
type fixture struct {
	*framework.Env

	t                *testing.T
	target, accounts *framework.Cluster
	proxy            *framework.Proxy
	admin            framework.Account
	account          grant.ID
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	f := &fixture{Env: e, t: t, target: e.Target(), proxy: e.Target().Proxy(), admin: e.Target().NewAdmin()}
	f.accounts, f.account = f.target.In(grant.AccountNamespace), grant.AccountOf(ownership.Mark{ControlPlane: "default", Kind: kind, Namespace: f.Namespace, Name: name})
	kubeconfig, err := f.proxy.Front(f.admin.Kubeconfig)
	framework.Check(t, err)
	f.Protect(f.admin.Token)
	f.PutSecret("admin", "kubeconfig", kubeconfig)
	f.Apply(`{kind: ExternalCluster, metadata: {name: prod}, spec: {writeConnectionSecretToRef: {name: prod}, forProvider: {secretRef: {name: admin}}}}`)
	return f
}

// apply takes fields of forProvider in flow style, in which NS stands for the test's namespace.
func (f *fixture) apply(forProvider string) {
	f.t.Helper()
	f.Applyf(`{kind: %s, metadata: {name: %[2]s}, spec: {writeConnectionSecretToRef: {name: %[2]s}, forProvider: {cluster: {ref: {kind: ExternalCluster, name: prod}}, %s}}}`,
		kind, name, strings.ReplaceAll(forProvider, "NS", f.Namespace))
}

// applyReady returns the published kubeconfig.
func (f *fixture) applyReady(forProvider string) []byte {
	f.t.Helper()
	f.apply(forProvider)
	f.WaitReady(kind, name)
	f.Protect(string(f.Secret(name)["token"]))
	return f.Secret(name)["kubeconfig"]
}

const adminOfOneNamespace = "grants: [{clusterRole: admin, namespaces: [NS]}]"

// wantAnswer waits until the cluster answers "kubectl auth can-i" with yes, no or Unauthorized.
func (f *fixture) wantAnswer(want string, kubeconfig []byte, question string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		out, err := f.TryKubectl(kubeconfig, append([]string{"auth", "can-i"}, strings.Fields(strings.ReplaceAll(question, "NS", f.Namespace))...)...)
		got := "no"
		if err == nil {
			got = strings.TrimSpace(out)
		} else if strings.Contains(err.Error(), "Unauthorized") || strings.Contains(err.Error(), "must be logged in") {
			got = "Unauthorized"
		}
		if got != want {
			return errors.Errorf("can-i %s: got %s (%v), want %s", question, got, err, want)
		}
		return nil
	})
}

// bindings returns the account's bindings by name, as <namespace>/<role>.
func (f *fixture) bindings() map[string]string {
	f.t.Helper()
	found := map[string]string{}
	for _, bindingKind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		all, err := f.target.Cluster.List(f.t.Context(), bindingKind, "")
		framework.Check(f.t, err)
		for _, item := range all {
			if binding := (framework.Object{Unstructured: &item}); strings.HasPrefix(binding.GetName(), f.account.Name) {
				found[binding.GetNamespace()+"/"+binding.Str("roleRef.name")] = binding.GetName()
			}
		}
	}
	return found
}

func (f *fixture) wantBindings(want ...string) {
	f.t.Helper()
	var got []string
	for binding := range f.bindings() {
		got = append(got, strings.ReplaceAll(binding, f.Namespace, "NS"))
	}
	slices.Sort(got)
	f.expect("the bindings", want, got)
}

func (f *fixture) replaceBinding(binding *rbacv1.RoleBinding) {
	f.t.Helper()
	framework.Check(f.t, client.IgnoreNotFound(f.target.Client().Delete(f.t.Context(), binding)))
	binding.ResourceVersion, binding.UID = "", ""
	framework.Check(f.t, f.target.Client().Create(f.t.Context(), binding))
}

// deploy applies a bundle that uses the access from a namespace of the control plane.
func (f *fixture) deploy(from *framework.Cluster, access string) {
	f.t.Helper()
	from.Apply(fmt.Sprintf(`{kind: ManifestBundle, metadata: {name: %[1]s}, spec: {forProvider: {cluster: {ref: {kind: ClusterAccess, name: %[1]s, namespace: %[2]s}}, namespace: %[2]s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[3]s}, data: {value: wanted}}"}]}}}`, access, f.Namespace, from.Namespace))
}

func (f *fixture) expect(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
