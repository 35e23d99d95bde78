package rke1cluster

import (
	"net/http"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// These tests are here because an ExternalCluster gets Rancher's tokens by the same code as an RKE1Cluster.
const externalKind = "ExternalCluster"

// newRancherWithoutRKE returns a Rancher 2.12. Its proxy leads to the target cluster, as a user that no other test has.
func newRancherWithoutRKE(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	backend, err := clientcmd.RESTConfigFromKubeConfig(e.Target().NewAdmin().Kubeconfig)
	framework.Check(t, err)
	return newFixtureIn(t, e, standin.Standard, standin.Options{Version: "v2.12.3", Kubernetes: backend})
}

func (f *fixture) register(forProvider string) {
	f.t.Helper()
	f.Applyf(`{kind: ExternalCluster, metadata: {name: prod}, spec: {providerConfigRef: {kind: ProviderConfig, name: default},
  writeConnectionSecretToRef: {name: %s}, forProvider: {%s}}}`, secret, forProvider)
}

func TestAnyClusterOfRanchersGetsAScopedAndRenewedToken(t *testing.T) {
	f := newRancherWithoutRKE(t)
	f.register("rancher: {cluster: edge}, kubeconfig: {ttl: 9s, overlap: 1s}")
	f.WaitNotReady(externalKind, name, "WaitingForCluster", `"edge"`)
	f.expect("writes", []string(nil), f.writes())
	id := f.rancher.AddCluster(f.user, "edge")
	got := f.WaitReady(externalKind, name)
	f.expect("endpoint", f.proxy.URL+"/k8s/clusters/"+id, got.Str("status.atProvider.endpoint"))
	if _, err := f.clientOf(f.token()).Clusters(t.Context()); !rancher.IsUnauthorized(err) {
		t.Errorf("the published token on Rancher's API gave %v", err)
	}
	f.WantQuietRotations(f.Target(), "ref: {kind: ExternalCluster, name: prod}", secret, nil)

	t.Log("By its ID, with a token that someone revokes")
	f.register("rancher: {cluster: " + id + "}, kubeconfig: {overlap: 1s}")
	f.WaitReady(externalKind, name)
	f.waitForOnlyThePublishedToken()
	mints, published := f.countWrites("POST /v3/tokens"), f.Secret(secret)["kubeconfig"]
	f.Reconcile(externalKind, name)
	f.expect("mints by a read", mints, f.countWrites("POST /v3/tokens"))
	f.rancher.RevokeToken(rancher.TokenName(f.token()))
	f.Reconcile(externalKind, name)
	f.KubectlWith(f.NextKubeconfig(secret, published), "get", "namespaces")

	t.Log("The token outlasts the users, and the cluster outlasts the token")
	f.Delete("ManifestBundle", "rotations")
	users := f.DeployUsers(f.Target(), map[string]string{"user": "selector: {}"})
	f.Delete(externalKind, name)
	users.WantAwaitedBy(externalKind, name, secret)
	f.expect("tokens and clusters", []int{0, 1}, []int{len(f.rancher.Tokens()), len(f.rancher.Clusters())})
}

func TestRanchersTokenIsRevokedWheneverItsUseEnds(t *testing.T) {
	f := newRancherWithoutRKE(t)
	f.rancher.AddCluster(f.user, "edge")
	f.PutSecret("admin", "kubeconfig", f.Target().Kubeconfig())
	configure := func(namespaces string) {
		f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %s}, spec: {%s,
  rancher: {url: %q, caBundle: %q, credentials: {secretRef: {namespace: %[1]s, name: rancher}}}}}`, f.Namespace, namespaces, f.proxy.URL, f.proxy.CA)
	}
	apply := func(spec string) {
		f.Applyf(`{kind: ExternalCluster, metadata: {name: prod}, spec: {writeConnectionSecretToRef: {name: %s}, %s}}`, secret, spec)
	}
	shared := "providerConfigRef: {kind: ClusterProviderConfig, name: " + f.Namespace + "}, "
	for how, end := range map[string]func(){
		"another source, and no config": func() { apply("forProvider: {secretRef: {name: admin}}") },
		"no Delete policy": func() {
			f.Patch(externalKind, name, "spec: {managementPolicies: [Observe]}")
			f.Delete(externalKind, name)
			f.WaitGone(externalKind, name)
			f.WaitGone("Secret", secret)
		},
		"no trust":             func() { configure("trustedNamespaces: []") },
		"no use of the config": func() { configure("allowedNamespaces: [], trustedNamespaces: ['*']") },
		"no trust, while another source is awaited": func() {
			apply("forProvider: {secretRef: {name: missing}}")
			f.WaitNotReady(externalKind, name, "WaitingForInput")
			configure("trustedNamespaces: []")
		},
	} {
		configure("trustedNamespaces: ['*']")
		apply(shared + "forProvider: {rancher: {cluster: edge}}")
		f.WaitReady(externalKind, name)
		f.waitForOnlyThePublishedToken()
		end()
		f.waitUntil("the token is revoked with "+how, func() bool { return len(f.rancher.Tokens()) == 0 })
	}
}

func TestAnOutageOfRanchersAPIKeepsTheTokenAndHoldsUpADeletion(t *testing.T) {
	f := newRancherWithoutRKE(t)
	first, second := f.rancher.AddCluster(f.user, "edge"), f.rancher.AddCluster(f.user, "edge")
	f.register("rancher: {cluster: edge}")
	f.WaitNotSynced(externalKind, name, "InvalidReference", first, second)
	f.register("rancher: {cluster: " + second + "}")
	f.WaitReady(externalKind, name)

	outage := f.proxy.Inject(faultproxy.Match{Path: "/v3/"}, faultproxy.Answer(http.StatusBadGateway))
	framework.Check(t, framework.Contains(f.Reconcile(externalKind, name).Condition("Ready").Message, "the token still works"))
	f.WaitReady(externalKind, name)
	f.Delete(externalKind, name)
	f.WaitNotReady(externalKind, name, "Deleting", "cannot revoke the token", "abandonAfter")
	outage.Remove()
	f.WaitGone(externalKind, name)
	f.expect("tokens", 0, len(f.rancher.Tokens()))
}
