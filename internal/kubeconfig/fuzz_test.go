package kubeconfig

import (
	"bytes"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// FuzzLoad checks that whatever is accepted is safe for client-go, means the
// same to it, and does not change when it is written and loaded again.
func FuzzLoad(f *testing.F) {
	for _, text := range storedForms() {
		f.Add([]byte(text))
	}
	for _, tc := range refusals() {
		f.Add([]byte(tc.text))
	}
	f.Add([]byte(withClusterField("extensions: [{name: x, extension: {a: [1.5, null, \"\\0\"]}}]")))
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := Load(data, Options{})
		if err != nil {
			return
		}
		config.Expiry()
		written := config.Bytes()
		read, err := clientcmd.Load(written)
		if err != nil {
			t.Fatalf("client-go cannot read the result: %v\n%s", err, written)
		}
		got := resolve(read, read.CurrentContext)
		if user := got.User; user.Exec != nil || user.AuthProvider != nil || user.TokenFile+user.ClientCertificate+user.ClientKey+got.Cluster.CertificateAuthority != "" {
			t.Fatalf("a program or file got through:\n%s", written)
		}
		if parts := config.Parts(); parts.Server != got.Cluster.Server || parts.Token != got.User.Token {
			t.Fatalf("client-go reads another server or token:\n%s", written)
		}
		again, err := Load(written, Options{})
		if err != nil || again.Fingerprint() != config.Fingerprint() || !bytes.Equal(again.Bytes(), written) {
			t.Fatalf("loading the result again changes it: %v\n%s", err, written)
		}
	})
}
