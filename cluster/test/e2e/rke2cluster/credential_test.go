package rke2cluster

import (
	"net/http"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func TestTheTokenIsScopedRenewedAndReplacedWhenRevoked(t *testing.T) {
	f := newFixture(t, standin.Standard)
	id := f.applyAndWait("kubeconfig: {ttl: 6s, overlap: 1s}, " + basic).Str("status.atProvider.id")
	first := f.token()
	// Renewal goes on while the spec is invalid.
	f.apply("kubeconfig: {ttl: 6s, overlap: 1s}, " + pools(control))
	f.waitUntil("the token is renewed", func() bool { return f.token() != first })

	f.applyAndWait("kubeconfig: {overlap: 1s}, " + basic)
	f.waitForOnlyThePublishedToken()
	second := f.token()
	f.KubectlWith(f.Secret(secret)["kubeconfig"], "get", "namespace/default")
	client, err := rancher.New(rancher.Config{URL: f.rancher.URL, Token: second, CABundle: string(f.rancher.CA)})
	framework.Check(t, err)
	if _, err := client.ProvisioningCluster(t.Context(), "fleet-default", f.cluster); !rancher.IsUnauthorized(err) {
		t.Errorf("The token of cluster %s reaches Rancher's own cluster: %v", id, err)
	}
	f.rancher.RevokeToken(rancher.TokenName(second))
	f.Reconcile(kind, name)
	f.waitUntil("the token is replaced", func() bool { return f.token() != second })
}

func TestTheTokenIsRenewedWhileTheNodeCommandCannotBeRead(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.control(func(c *provisioning.Controls) { c.Joined = true })
	f.applyAndWait("kubeconfig: {ttl: 9s}, " + version)
	command := f.WaitSecret(secret, "nodeCommand")
	f.proxy.Inject(faultproxy.Match{Path: "/clusterregistrationtokens"},
		faultproxy.Page(http.StatusUnprocessableEntity, "application/json", `{"type":"error","code":"Invalid","message":"not today"}`))
	f.Reconcile(kind, name)
	f.WaitNotSynced(kind, name, "RancherRefused", "not today")
	first := f.token()
	f.waitUntil("the token is renewed", func() bool { return f.token() != first })
	f.expect("the command", command, f.Secret(secret)["nodeCommand"])
}

func TestTheAuthorisedEndpointGetsItsContexts(t *testing.T) {
	f := newFixture(t, standin.Standard)
	serverOf := func(context string) string {
		config, err := clientcmd.Load(f.Secret(secret)["kubeconfig"])
		framework.Check(t, err)
		if config.Clusters[context] == nil {
			t.Fatalf("The kubeconfig has no cluster %s", context)
		}
		return config.Clusters[context].Server
	}
	f.applyAndWait("localClusterAuthEndpoint: {enabled: true, fqdn: api.example.org}, " + basic)
	f.expect("the server", "https://api.example.org", serverOf(f.cluster+"-fqdn"))
	f.applyAndWait("localClusterAuthEndpoint: {enabled: true}, " + basic)
	framework.Check(t, framework.Contains(serverOf(f.cluster+"-node1"), ":6443"))
}

func TestItIsNotReadyWithoutItsKubeconfig(t *testing.T) {
	f := newFixture(t, standin.Standard)
	refusal := f.proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/tokens"},
		faultproxy.Page(http.StatusForbidden, "application/json", `{"type":"error","code":"Forbidden","message":"no tokens today"}`))
	f.apply(basic)
	f.WaitNotSynced(kind, name, "RancherRefused", "no tokens today")
	f.local.WaitField(clusterKind, f.cluster, "status.ready", "true")
	if f.Reconcile(kind, name).Ready() {
		t.Fatal("The resource is Ready")
	}
	refusal.Remove()
	f.Reconcile(kind, name)
	f.waitReady()
}

func TestItWorksWhereverAClusterCanBeNamed(t *testing.T) {
	f := newFixture(t, standin.Standard)
	inside := framework.Bind(t, newest(t).target, f.Namespace)
	endpoint := f.applyAndWait(basic).Str("status.atProvider.endpoint")
	f.Applyf(`
kind: KubeconfigMerge
metadata: {name: fleet}
spec: {writeConnectionSecretToRef: {name: fleet}, forProvider: {sources: [{selector: {matchLabels: {tier: app}}}]}}
---
kind: ManifestBundleSet
metadata: {name: all}
spec:
  forProvider:
    clusters: {matchLabels: {tier: app}}
    bundle: {namespace: %[1]s, templates: [{inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: of-set}, data: {at: "{{ cluster.kind }} {{ cluster.endpoint }}"}}'}]}
`, f.Namespace)
	f.WaitReady("KubeconfigMerge", "fleet")
	f.KubectlWith(f.Secret("fleet")["kubeconfig"], "get", "namespace/default")
	f.WaitReady("ManifestBundleSet", "all")
	f.expect("the set's ConfigMap", "RKE2Cluster "+endpoint, inside.Get("ConfigMap", "of-set").Str("data.at"))
	f.Delete("ManifestBundleSet", "all")
	f.WaitGone("ManifestBundleSet", "all")

	users := f.DeployUsers(inside, map[string]string{"by-ref": "ref: {kind: RKE2Cluster, name: prod}", "by-selector": "selector: {matchLabels: {tier: app}}"})
	f.Delete(kind, name)
	users.WantAwaitedBy(kind, name, secret)
	f.expectNothingLeft()
}
