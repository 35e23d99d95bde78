package argocd

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// The two cases together set every field of a cluster Secret's config.
func TestGoldenClusterConfig(t *testing.T) {
	const server = "https://one.example:6443"
	for name, parts := range map[string]kubeconfig.Parts{
		"token": {
			Server: server, Token: "example-token", CA: []byte("ca"), ClientCert: []byte("crt"), ClientKey: []byte("key"),
			TLSServerName: "api", ProxyURL: "socks5://proxy.example:1080", DisableCompression: true,
		},
		"password": {Server: server, Username: "ann", Password: "example-password", Insecure: true},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := kubeconfig.FromParts("default", parts)
			if err != nil {
				t.Fatal(err)
			}
			data, err := Encode("team.prod", config)
			if err != nil {
				t.Fatal(err)
			}
			stored := goldentest.Check(t, "config-"+name+".v1.json", string(data[KeyConfig]))

			decoded, err := Decode(map[string][]byte{"name": []byte("team.prod"), "server": []byte(server), "config": []byte(stored)})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(parts, decoded.Parts()); diff != "" {
				t.Errorf("decoding the golden file (-want +got):\n%s", diff)
			}
		})
	}
}
