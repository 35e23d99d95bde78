package access

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const goldenOwner = "v1:default/RKE1Cluster/team/prod"

// golden returns a file that the first release wrote. The files are frozen: a test that fails shows a change of format.
func golden(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func expectGolden(t *testing.T, name, got string) {
	t.Helper()
	if diff := cmp.Diff(golden(t, name), got); diff != "" {
		t.Errorf("%s (-stored +today):\n%s", name, diff)
	}
}

// Tokens are found by their description, so after a change the existing ones would never be revoked.
func TestGoldenTokenDescription(t *testing.T) {
	api := &fakeRancher{tokens: []rancher.Token{{Object: rancher.Object{ID: "stored"}, Description: golden(t, "token-description.v1.txt")}}}
	tokens := Tokens{API: api, Owner: goldenOwner, Cache: &TokenCache{}}
	if _, err := tokens.Issue(t.Context(), target, time.Hour, ""); err != nil {
		t.Fatal(err)
	}
	expectGolden(t, "token-description.v1.txt", api.tokens[1].Description)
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
		expectGolden(t, name, string(data))
	}
}
