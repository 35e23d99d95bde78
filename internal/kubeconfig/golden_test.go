package kubeconfig

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// goldenInput sets every field that Load accepts. It takes two users, as a token excludes a password.
const goldenInput = `
current-context: token
preferences: {colors: true}
clusters:
- name: verified
  cluster:
    server: " https://one.example:6443/k8s "
    certificate-authority-data: Y2E=
    tls-server-name: api
    proxy-url: socks5://proxy.example:1080
    disable-compression: true
    extensions: [{name: note, extension: {big: 9007199254740993, "on": "yes"}}]
- {name: insecure, cluster: {server: "https://two.example", insecure-skip-tls-verify: true}}
users:
- name: "007"
  user:
    token: example-token
    client-certificate-data: Y3J0
    client-key-data: a2V5
    as: bob
    as-uid: "7"
    as-groups: [a, b]
    as-user-extra: {k: [v]}
    extensions: [{name: note, extension: {owner: ops}}]
- name: "no"
  user:
    username: ann
    password: example-password
    exec: {apiVersion: client.authentication.k8s.io/v1, command: login, args: [-q], env: [{name: A, value: b}], installHint: ask, provideClusterInfo: true, interactiveMode: Never}
contexts:
- {name: token, context: {cluster: verified, user: "007", namespace: apps, extensions: [{name: note, extension: {n: 1}}]}}
- {name: password, context: {cluster: insecure, user: "no"}}
`

// Connection secrets hold these bytes, so a change would rewrite every one of them on upgrade.
func TestGoldenNormalizedKubeconfigAndFingerprint(t *testing.T) {
	for context, want := range map[string]Parts{
		"token": {
			Server: "https://one.example:6443/k8s", Namespace: "apps", Token: "example-token", CA: []byte("ca"), ClientCert: []byte("crt"), ClientKey: []byte("key"),
			TLSServerName: "api", ProxyURL: "socks5://proxy.example:1080", DisableCompression: true,
		},
		"password": {Server: "https://two.example", Username: "ann", Password: "example-password", Insecure: true},
	} {
		t.Run(context, func(t *testing.T) {
			config := must(Load([]byte(goldenInput), Options{Context: context, AllowExec: true}))
			stored := goldentest.Check(t, "normalized-"+context+".v1.yaml", string(config.Bytes()))
			fingerprint := goldentest.Check(t, "fingerprint-"+context+".v1.txt", config.Fingerprint())

			loaded := must(Load([]byte(stored), Options{AllowExec: true}))
			if diff := cmp.Diff([]any{want, fingerprint, stored}, []any{loaded.Parts(), loaded.Fingerprint(), string(loaded.Bytes())}); diff != "" {
				t.Errorf("loading the golden file (-want +got):\n%s", diff)
			}
		})
	}
}
