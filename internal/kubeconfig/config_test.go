package kubeconfig

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// keyPair returns a certificate and its key as a kubeconfig holds them.
func keyPair(notAfter time.Time) (certificate, key string) {
	private := ed25519.NewKeyFromSeed([]byte(rand.Text() + "padded"))
	template := &x509.Certificate{NotAfter: notAfter}
	der := must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", der), encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func withKeyPair(certificate, key string) string {
	return withUserField("client-certificate-data: " + certificate + "\n    client-key-data: " + key)
}

func jwt(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func TestRESTAgreesWithClientGo(t *testing.T) {
	certificate, key := keyPair(time.Now())
	for name, text := range map[string]string{
		"token":         sample,
		"certificate":   withKeyPair(certificate, key),
		"password":      edited("token: ", "username: me\n    password: "),
		"impersonation": withUserField("as: bob\n    as-uid: '7'\n    as-groups: [a]\n    as-user-extra: {k: [v]}"),
		"CA":            withClusterField("certificate-authority-data: " + certificate + "\n    tls-server-name: api"),
		"insecure":      withClusterField("insecure-skip-tls-verify: true\n    disable-compression: true"),
		"proxy":         withClusterField("proxy-url: socks5://proxy.example:1080"),
		"plain http":    edited("https:", "http:"),
	} {
		t.Run(name, func(t *testing.T) {
			want, got := must(clientcmd.RESTConfigFromKubeConfig([]byte(text))), must(must(Load([]byte(text), Options{})).REST())
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(rest.Config{}, "Proxy")); diff != "" {
				t.Errorf("(-client-go +got):\n%s", diff)
			}
			if want.Proxy != nil && *must(want.Proxy(&http.Request{})) != *must(got.Proxy(&http.Request{})) {
				t.Error("the proxies differ")
			}
		})
	}
}

func TestRESTNamesUnusablePEM(t *testing.T) {
	certificate, _ := keyPair(time.Now())
	_, otherKey := keyPair(time.Now())
	for want, text := range map[string]string{
		"not a PEM certificate":   withClusterField("certificate-authority-data: " + base64Of(certificate)),
		"not a matching PEM pair": withKeyPair(certificate, otherKey),
	} {
		if _, err := must(Load([]byte(text), Options{})).REST(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExpiry(t *testing.T) {
	early, late := time.Unix(1900000000, 0), time.Unix(2000000000, 0)
	token := func(at time.Time) string { return jwt(fmt.Sprintf(`{"exp":%d}`, at.Unix())) }
	for name, tc := range map[string]struct {
		text string
		want time.Time
	}{
		"opaque token":      {sample, time.Time{}},
		"JWT without exp":   {edited(canary, jwt(`{"sub":"ci"}`)), time.Time{}},
		"JWT beyond 9999":   {edited(canary, jwt(`{"exp":1e30}`)), time.Time{}},
		"JWT":               {edited(canary, token(early)), early},
		"certificate first": {strings.Replace(withKeyPair(keyPair(early)), canary, token(late), 1), early},
		"token first":       {strings.Replace(withKeyPair(keyPair(late)), canary, token(early), 1), early},
	} {
		if got, known := must(Load([]byte(tc.text), Options{})).Expiry(); !got.Equal(tc.want) || known == tc.want.IsZero() {
			t.Errorf("%s: got %v, %t, want %v", name, got, known, tc.want)
		}
	}
}

func TestFingerprintFollowsAddressCAAndCredential(t *testing.T) {
	seen := map[string]bool{}
	for _, text := range []string{sample, edited("one.", "two."), edited(canary, "t2"), withClusterField("certificate-authority-data: eA=="), withUserField("as: bob")} {
		fingerprint := must(Load([]byte(text), Options{})).Fingerprint()
		if seen[fingerprint] {
			t.Errorf("no new fingerprint for:\n%s", text)
		}
		seen[fingerprint] = true
	}
}

func TestSecrets(t *testing.T) {
	config := must(Load([]byte(withClusterField("proxy-url: http://me:hunter2@proxy.example")), Options{}))
	if diff := cmp.Diff([]string{canary, "hunter2"}, config.Secrets()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
