package access

import (
	"encoding/base64"
	"testing"
	"time"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

const goldenOwner = "v1:default/RKE1Cluster/team/prod"

// Tokens are found by their description, so after a change the existing ones would never be revoked.
func TestGoldenTokenDescription(t *testing.T) {
	api := &fakeRancher{tokens: []rancher.Token{{Object: rancher.Object{ID: "stored"}, Description: goldentest.Read(t, "token-description.v1.txt")}}}
	tokens := Tokens{API: api, Owner: goldenOwner, Cache: &TokenCache{}}
	if _, err := tokens.Issue(t.Context(), target, time.Hour, ""); err != nil {
		t.Fatal(err)
	}
	goldentest.Check(t, "token-description.v1.txt", api.tokens[1].Description)
	if err := tokens.RevokeAll(t.Context()); err != nil || len(api.tokens) > 0 {
		t.Errorf("left %q, %v", api.tokenNames(), err)
	}
}

// The kubeconfig is rebuilt in every reconcile, so a change would rewrite every connection secret.
func TestGoldenKubeconfigs(t *testing.T) {
	nodes := []rancher.Node{
		{Roles: rancher.Roles{ControlPlane: true}, Hostname: "prod-control-1", IPAddress: "10.0.0.1", ExternalIPAddress: "192.0.2.1"},
		{Roles: rancher.Roles{ControlPlane: true}, Hostname: "metal", IPAddress: "2001:db8::1"},
		{Roles: rancher.Roles{Worker: true}, Hostname: "prod-work-1", IPAddress: "10.0.0.2"},
	}
	for name, endpoint := range map[string]rancher.AuthEndpoint{
		"kubeconfig.v1.yaml":       {},
		"kubeconfig-nodes.v1.yaml": {Enabled: true},
		"kubeconfig-fqdn.v1.yaml":  {Enabled: true, FQDN: "api.example.org", CACerts: "the endpoint's CA"},
	} {
		cluster := &rancher.Cluster{
			Object: rancher.Object{Name: "prod"}, AuthEndpoint: endpoint, CACert: base64.StdEncoding.EncodeToString([]byte("the cluster's CA")),
		}
		data, err := Target{Cluster: cluster, Nodes: nodes, Proxy: target.Proxy}.Kubeconfig("token-abcde:example")
		if err != nil {
			t.Fatal(err)
		}
		goldentest.Check(t, name, string(data))
	}
}
