package charts

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// randomSecret uses random functions in the ways that vendors' charts do.
const randomSecret = `{{- $ca := genCA "authority" 365 }}
{{- $leaf := genSignedCert "web" nil (list (.Values.host | default "web.example.com")) 365 $ca }}
{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ $password | b64enc }}
  token: {{ randAlphaNum 20 | b64enc }}
  twice: {{ randAlphaNum 16 | b64enc | b64enc }}
  ca.crt: {{ $ca.Cert | b64enc }}
  tls.crt: {{ $leaf.Cert | b64enc }}
  tls.key: {{ $leaf.Key | b64enc }}
stringData:
  url: "postgres://app:{{ $password }}@db/{{ uuidv4 }}"
  htpasswd: {{ htpasswd "app" $password | quote }}
`

const checksummedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum: "{{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}"}
    spec: {containers: [{name: web, image: web}]}
`

func randomChart() tarball.Files {
	return chart("secret.yaml", randomSecret, "web.yaml", checksummedDeployment, "main.yaml", configMap("main", `v: "{{ .Values.v }}"`))
}

func (f *fixture) generation() int64 {
	f.t.Helper()
	return f.target.Get("Deployment", "web").GetGeneration()
}

// podChecksum changes exactly when the pods would restart.
func (f *fixture) podChecksum() string {
	f.t.Helper()
	return f.target.Get("Deployment", "web").Str("spec.template.metadata.annotations.checksum")
}

func (f *fixture) wantValidCertificate(host string) {
	f.t.Helper()
	secret, roots := f.target.Secret("db"), x509.NewCertPool()
	pair, err := tls.X509KeyPair(secret["tls.crt"], secret["tls.key"])
	framework.Check(f.t, err)
	roots.AppendCertsFromPEM(secret["ca.crt"])
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	framework.Check(f.t, err)
}

func (f *fixture) waitForChange(key, from string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		if f.secret("db")[key] == from {
			return errors.Errorf("%s has not changed", key)
		}
		return nil
	})
	f.WaitReady(kind, app)
}

func TestGeneratedValuesStay(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putReady(randomChart(), "wait: false")
	first, checksum := f.secret("db"), f.podChecksum()
	f.Protect(first["password"], first["token"])
	want(t, "the stored password", first["password"], string(f.Secret(generatedSecret)["db.password"]))
	f.wantValidCertificate("web.example.com")
	f.wantAtRest(provider)

	f.putReady(randomChart(), "wait: false", "values: {v: two}")
	want(t, "after an upgrade", first, f.secret("db"))
	want(t, "the checksum after an upgrade", checksum, f.podChecksum())

	// The next version has another call like the password's before it, in a file of another name.
	f.putReady(randomChart().With(tarball.Files{
		"Chart.yaml":            "{apiVersion: v2, name: app, version: 2.0.0}",
		"templates/secret.yaml": configMap("early", `v: "{{ randAlphaNum 20 }}"`),
		"templates/db.yaml":     "{{ $new := randAlphaNum 20 }}\n" + strings.Replace(randomSecret, "data:\n", "data:\n  new: {{ $new | b64enc }}\n", 1),
	}), "wait: false")
	moved := f.secret("db")
	added := []string{moved["new"], f.target.Get("ConfigMap", "early").Str("data.v")}
	delete(moved, "new")
	want(t, "after calls were added and moved", first, moved)
	for _, value := range added {
		if len(value) != 20 || value == first["password"] || value == first["token"] {
			t.Errorf("a new call has got %d characters, or an earlier value", len(value))
		}
	}
	f.wantAtRest(provider)
}

func TestRotation(t *testing.T) {
	f := newFixture(t)
	ready := f.putReady(randomChart(), "wait: false")
	want(t, "the Secret's name", generatedSecret, ready.Str("status.atProvider.generated.secretName"))
	expiry, err := time.Parse(time.RFC3339, ready.Str("status.atProvider.generated.certificates.1.expiresAt"))
	framework.Check(t, err)
	want(t, "days until the expiry", 365, time.Until(expiry).Round(24*time.Hour)/(24*time.Hour))
	first, checksum := f.secret("db"), f.podChecksum()

	f.Patch("Secret", generatedSecret, "data: {db.token: null}")
	f.waitForChange("token", first["token"])
	second := f.secret("db")
	first["token"] = second["token"]
	want(t, "the other values", first, second)
	want(t, "that the pods restart", true, f.podChecksum() != checksum)

	f.Patch("Secret", generatedSecret, "stringData: {db.password: chosen-by-a-user}")
	f.waitForChange("password", first["password"])
	want(t, "the URL", true, strings.Contains(f.secret("db")["url"], ":chosen-by-a-user@"))

	f.putReady(randomChart(), "wait: false", "values: {host: shop.example.com}")
	want(t, "the authority of a new certificate", first["ca.crt"], f.secret("db")["ca.crt"])
	f.wantValidCertificate("shop.example.com")
	f.Patch("Secret", generatedSecret, "data: {db.ca.crt: null}")
	f.waitForChange("ca.crt", first["ca.crt"])
	f.wantValidCertificate("shop.example.com")
}

func TestACertificateNearItsEndIsReported(t *testing.T) {
	f := newFixture(t)
	f.putReady(chart("ca.yaml", configMap("trust", `ca: {{ (genCA "brief" 0).Cert | quote }}`)))
	f.WaitEvent(kind, app, "CertificateExpiring", "remove the key trust.ca from Secret app-generated")
}

func TestALostSecretHoldsTheBundle(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	files := randomChart().With(tarball.Files{"templates/hashed.yaml": configMap("hashed", `v: "{{ randAlphaNum 8 | sha256sum }}"`)})
	f.putReady(files, "wait: false", "values: {v: one}")
	first, hashed, backup := f.secret("db"), f.target.Get("ConfigMap", "hashed").Str("data.v"), f.Get("Secret", generatedSecret)
	f.Delete("Secret", generatedSecret)
	f.WaitNotSynced(kind, app, "GeneratedValuesLost", generatedSecret, "ConfigMap hashed")
	f.target.Patch("Secret", "db", "data: {ca.crt: null}")
	framework.Eventually(t, func() error { return framework.Contains(f.secret("db")["ca.crt"], first["ca.crt"]) })
	provider.Restart()
	f.put(files, "wait: false", "values: {v: two}")
	f.WaitNotSynced(kind, app, "GeneratedValuesLost")
	want(t, "a held edit", "one", f.target.Get("ConfigMap", "main").Str("data.v"))

	backup.SetResourceVersion("")
	framework.Check(t, f.Client().Create(t.Context(), backup.DeepCopy()))
	f.WaitReady(kind, app)
	want(t, "after a restore", hashed, f.target.Get("ConfigMap", "hashed").Str("data.v"))

	f.Patch("Secret", generatedSecret, "data: {db.token: null}")
	f.waitForChange("token", first["token"])
	rotated := f.secret("db")
	backup.SetUID("")
	framework.Check(t, f.Client().Update(t.Context(), backup.DeepCopy()))
	f.WaitNotSynced(kind, app, "GeneratedValuesLost", "older")
	f.Delete("Secret", generatedSecret)
	provider.Restart()
	held := f.WaitNotSynced(kind, app, "GeneratedValuesLost", "ConfigMap hashed")
	f.Annotate(kind, app, prefix+"regenerate", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	want(t, "the values that could be read back", rotated, f.secret("db"))
	want(t, "that the other is new", true, f.target.Get("ConfigMap", "hashed").Str("data.v") != hashed)
	f.wantAtRest(provider)
}

func TestANewControlPlaneReadsTheValuesBack(t *testing.T) {
	f := newFixture(t)
	jobs := f.completeJobs()
	files := randomChart().With(tarball.Files{"templates/hooks.yaml": hookJob("install", "pre-install", "", "") + hookJob("upgrade", "pre-upgrade", "", "")})
	f.putReady(files, "wait: false")
	first, generation := f.secret("db"), f.generation()
	f.put(files, "wait: false", "managementPolicies: [Observe]")
	f.deleteBundle()
	f.Delete("Secret", generatedSecret)
	f.putReady(files, "wait: false")
	want(t, "the values", first, f.secret("db"))
	want(t, "the Deployment's generation", generation, f.generation())
	want(t, "the hooks", []string{"install", "upgrade"}, jobs.take())
}

func passwordTemplate(length int) string {
	return fmt.Sprintf("templates: [{inline: %q}]", fmt.Sprintf(
		`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: "{{ password "a" %d }}", again: "{{ password "a" 8 }}", b: "{{ password "b" 24 }}"}}`, length))
}

func TestPassword(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.putNamed(app, passwordTemplate(24))
	f.WaitReady(kind, app)
	first := f.secret("db")
	f.Protect(first["a"], first["b"])
	if len(first["a"]) != 24 || first["a"] != first["again"] || first["a"] == first["b"] {
		t.Errorf("got %d characters, or the names are not told apart", len(first["a"]))
	}
	f.wantAtRest(provider)
	f.putNamed(app, passwordTemplate(32))
	f.WaitReady(kind, app)
	want(t, "with another length", first, f.secret("db"))

	f.Patch("Secret", generatedSecret, "data: {password.b: null}")
	f.waitForChange("b", first["b"])
	want(t, "the other password", first["a"], f.secret("db")["a"])
	second := f.secret("db")
	f.Delete("Secret", generatedSecret)
	provider.Restart()
	held := f.WaitNotSynced(kind, app, "GeneratedValuesLost", "can be read back")
	f.Annotate(kind, app, prefix+"regenerate", held.Str("status.atProvider.revision"))
	f.WaitReady(kind, app)
	want(t, "after the loss", second, f.secret("db"))
	f.deleteBundle()
	want(t, "the Secret after the deletion", false, f.Exists("Secret", generatedSecret))
}

func TestValuesOutlastABundleWhoseDataStays(t *testing.T) {
	f := newFixture(t)
	files := chart("all.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ randAlphaNum 20 }}"}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: db, image: db}]}}}}`)
	f.putReady(files, "wait: false")
	first := maps.Clone(f.secret("db"))
	f.deleteBundle()
	f.WaitEvent(kind, app, "Left Secret app-generated")
	f.wantMissing("Secret", "db")
	f.putReady(files, "wait: false")
	want(t, "the password of the second install", first, f.secret("db"))
}

func TestNothingIsAppliedUntilTheValuesAreSaved(t *testing.T) {
	f := newFixture(t)
	controlPlane := f.Proxy()
	f.OwnProviderBehind(controlPlane)
	rule := controlPlane.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/secrets"}, faultproxy.Answer(http.StatusForbidden))
	f.putNamed(app, passwordTemplate(24))
	f.WaitNotSynced(kind, app, "", "cannot save the generated values")
	want(t, "writes", 0, len(f.writes()))
	rule.Remove()
	f.WaitReady(kind, app)
	want(t, "the stored password", f.secret("db")["a"], string(f.Secret(generatedSecret)["password.a"]))
}

func TestSomeoneElsesSecretIsNotOverwritten(t *testing.T) {
	f := newFixture(t)
	f.PutSecret(generatedSecret, "theirs", []byte("data"))
	f.putNamed(app, passwordTemplate(24))
	f.WaitNotSynced(kind, app, "Conflict", generatedSecret, "not its own")
	f.deleteBundle()
	want(t, "their Secret", map[string][]byte{"theirs": []byte("data")}, f.Secret(generatedSecret))
}
