package rke1cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func TestTheKubeconfigReachesOnlyItsCluster(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target := e.Target()
	backend, err := clientcmd.RESTConfigFromKubeConfig(target.Kubeconfig())
	framework.Check(t, err)
	s := siteIn(t, e, standin.Admin, standin.Options{Kubernetes: backend})
	got := s.converge(twoPools)

	data := s.Secret(secret)
	s.expect("keys", []string{"clientCert", "clientKey", "clusterCA", "endpoint", "kubeconfig", "password", "token", "username"}, slices.Sorted(maps.Keys(data)))
	s.expect("endpoint", s.proxy.URL+"/k8s/clusters/"+s.cluster().ID, got.Str("status.atProvider.endpoint"))
	s.KubectlWith(data["kubeconfig"], "create", "configmap", "hello", "--namespace", s.Namespace)
	target.Get("ConfigMap", "hello")

	if _, err := s.clientOf(s.token()).Clusters(t.Context()); !rancher.IsUnauthorized(err) {
		t.Errorf("the published token on Rancher's API gave %v", err)
	}
	framework.Check(t, framework.Contains(s.rancher.Tokens()[0].Description, "default/RKE1Cluster/"+s.Namespace+"/prod"))
}

func TestADependantFollowsANewToken(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	backend, err := clientcmd.RESTConfigFromKubeConfig(e.Target().Kubeconfig())
	framework.Check(t, err)
	s := siteIn(t, e, standin.Standard, standin.Options{Kubernetes: backend})
	s.Apply(`
kind: KubeconfigMerge
metadata: {name: fleet}
spec: {forProvider: {sources: [{ref: {kind: RKE1Cluster, name: prod}}]}, writeConnectionSecretToRef: {name: fleet}}
`)
	for _, ttl := range []string{"24h", "48h"} {
		s.converge(twoPools + `, kubeconfig: {overlap: 1s, ttl: ` + ttl + `}`)
		s.waitUntil("the merge has the token", func() bool { return strings.Contains(string(s.WaitSecret("fleet", "kubeconfig")), s.token()) })
		s.waitOnlyThePublishedToken()
		s.KubectlWith(s.Secret("fleet")["kubeconfig"], "get", "namespace", s.Namespace)
	}
	s.expect("token mints", 2, s.countWrites("POST /v3/tokens"))
}

func TestAFailedPublishCostsNoTokenAndRevokesNone(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	first := s.token()
	s.Patch("Secret", secret, `immutable: true`)
	s.apply(twoPools + `, kubeconfig: {ttl: 48h, overlap: 0s}`)
	s.WaitNotSynced(kind, name, "CannotPublish", "immutable")
	s.expectRest()
	if _, err := s.clientOf(first).Cluster(t.Context(), s.cluster().ID); err != nil {
		t.Fatalf("the token that is still published is refused: %v", err)
	}
	s.Delete("Secret", secret)
	s.waitOnlyThePublishedToken()
	s.expect("token mints", 2, s.countWrites("POST /v3/tokens"))
}

func (s *site) contexts() map[string]string {
	s.t.Helper()
	config, err := clientcmd.Load(s.Secret(secret)["kubeconfig"])
	framework.Check(s.t, err)
	s.expect("the current context", name, config.CurrentContext)
	servers := map[string]string{}
	for context, entry := range config.Contexts {
		servers[context] = config.Clusters[entry.Cluster].Server
	}
	return servers
}

func TestContextsOfTheAuthorisedEndpoint(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools + `, localClusterAuthEndpoint: {enabled: true}`)
	framework.Check(t, framework.Contains(s.contexts()["prod-control-1"], "https://192.0.2.", ":6443"))

	s.converge(`localClusterAuthEndpoint: {enabled: true}, nodePools: [` + strings.Replace(control, "quantity: 1", "quantity: 2", 1) + `, ` + workers + `]`)
	s.expect("contexts", []string{"prod", "prod-control-1", "prod-control-2"}, slices.Sorted(maps.Keys(s.contexts())))

	s.converge(twoPools + `, localClusterAuthEndpoint: {enabled: true, fqdn: api.example.org}`)
	s.expect("contexts", map[string]string{name: s.proxy.URL + "/k8s/clusters/" + s.cluster().ID, "prod-fqdn": "https://api.example.org"}, s.contexts())
	s.expect("token mints", 1, s.countWrites("POST /v3/tokens"))

	s.converge(twoPools)
	s.expect("contexts", 1, len(s.contexts()))
}

func TestRenewalGoesByTheGrantedLife(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{MaxTokenTTL: 9 * time.Second})
	got := s.converge(twoPools + `, kubeconfig: {ttl: 720h, overlap: 0s}`)
	expiry, err := time.Parse(time.RFC3339, got.Str("status.atProvider.credentialExpiresAt"))
	if err != nil || time.Until(expiry) > 9*time.Second {
		t.Fatalf("the credential expires at %s: %v", expiry, err)
	}
	first := s.token()
	s.waitUntil("the token is renewed", func() bool { return s.token() != first })
	s.waitUntil("the first is revoked", func() bool { return s.countWrites("DELETE /v3/tokens/"+rancher.TokenName(first)) == 1 })
}

func TestATokenOutlivesItsReplacementByTheOverlap(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	first := s.token()
	s.converge(twoPools + `, kubeconfig: {ttl: 48h, overlap: 1h}`)
	s.expectRest()
	if _, err := s.clientOf(first).Cluster(t.Context(), s.cluster().ID); err != nil || s.token() == first {
		t.Fatalf("the token was not replaced, or its predecessor is refused: %v", err)
	}
	s.converge(twoPools + `, kubeconfig: {ttl: 48h, overlap: 2s}`)
	s.waitOnlyThePublishedToken()

	// A deleted Secret costs no token, and a revoked token is replaced.
	second := s.token()
	s.Delete("Secret", secret)
	s.expect("the token", second, s.token())
	s.rancher.RevokeToken(rancher.TokenName(second))
	s.Reconcile(kind, name)
	s.waitOnlyThePublishedToken()
	s.expect("token mints", 3, s.countWrites("POST /v3/tokens"))

	s.Patch(kind, name, `spec: {writeConnectionSecretToRef: null}`)
	s.waitUntil("no token is left", func() bool { return len(s.rancher.Tokens()) == 0 })
}

func TestASecretInTheWayCostsNoTokenAndHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.PutSecret(secret, "theirs", []byte("x"))
	s.apply(twoPools)
	s.WaitNotSynced(kind, name, "CannotPublish")
	s.waitUntil("the pools exist", func() bool { return len(s.rancher.Clusters()) == 1 && len(s.pools()) == 2 })
	s.expect("token mints", 0, s.countWrites("POST /v3/tokens"))
	s.Delete("Secret", secret)
	s.WaitReady(kind, name)
}

func TestOneTokenAfterAThousandPollsAndTenRestarts(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	provider := s.OwnProvider("--poll=10ms", "--max-reconcile-rate=1000")
	s.converge(twoPools + `, kubeconfig: {overlap: 0s}`)
	token, before := s.token(), s.writes()
	theirs := s.rancher.AddToken(s.user, "someone's own", s.cluster().ID, time.Hour)
	stray := s.rancher.AddToken(s.user, fmt.Sprintf("provider-clusters v1:default/RKE1Cluster/%s/prod", s.Namespace), s.cluster().ID, time.Hour)

	polls := func() int {
		return len(slices.DeleteFunc(s.requests(), func(r standin.Request) bool { return r.Path != "/v3/nodes" }))
	}
	for range 10 {
		provider.Restart()
		goal := polls() + 100
		s.waitUntil("100 more polls", func() bool { return polls() >= goal })
	}
	s.expect("writes", append(before, "DELETE /v3/tokens/"+rancher.TokenName(stray)), s.writes())
	s.expect("the token", token, s.token())
	s.rancher.RevokeToken(rancher.TokenName(theirs))
	s.waitOnlyThePublishedToken()
}
