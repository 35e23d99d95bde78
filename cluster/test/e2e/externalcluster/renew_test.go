package externalcluster

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// bootstrap puts a token of a new account into the source Secret. Deleting the target's Secret bootstrap ends that token.
func bootstrap(t *testing.T, e *framework.Env, proxy *framework.Proxy, rules string) framework.Account {
	t.Helper()
	target := e.Target()
	account := target.NewAccount("[]", rules)
	target.PutSecret("bootstrap", "purpose", nil)
	token := strings.TrimSpace(target.Kubectl("create", "token", account.Name, "--bound-object-kind=Secret", "--bound-object-name=bootstrap"))
	e.Protect(token)
	kubeconfig, err := proxy.Front(target.TokenKubeconfig(token))
	framework.Check(t, err)
	e.PutSecret("admin", "kubeconfig", kubeconfig)
	return account
}

const renewingRules = `[{apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}, {apiGroups: [""], resources: [configmaps], verbs: ["*"]}]`

func TestARenewedTokenOutlivesTheFirstAndTheProvider(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	provider, proxy := e.OwnProvider(), e.Target().Proxy()
	short := proxy.ShortenTokens(6 * time.Second)
	account := bootstrap(t, e, proxy, renewingRules)
	first := e.Secret("admin")["kubeconfig"]
	register(e, "renew: {}")
	e.WaitReady(kind, "lab")
	e.Target().Delete("Secret", "bootstrap")
	e.WantQuietRotations(e.Target(), byRef, "lab", nil)
	framework.Eventually(t, func() error {
		if _, err := e.TryKubectl(first, "auth", "whoami"); err == nil {
			return errors.New("the first token still works")
		}
		return nil
	})

	t.Log("With one more CA in the source, and a connection secret that has lost its record")
	provider.Kill()
	oneCA, twoCAs := base64.StdEncoding.EncodeToString(proxy.CA), base64.StdEncoding.EncodeToString(slices.Concat(proxy.CA, pki.NewCA("next").Cert))
	e.PutSecret("admin", "kubeconfig", []byte(strings.Replace(string(first), oneCA, twoCAs, 1)))
	e.Patch("Secret", "lab", "metadata: {annotations: {clusters.m.crossplane.io/credential: null}}")
	provider.Start()
	e.NextKubeconfig("lab", e.NextKubeconfig("lab", e.Secret("lab")["kubeconfig"]))
	expect(t, account.User, whoami(e))
	framework.Check(t, framework.Contains(string(e.Secret("lab")["kubeconfig"]), twoCAs))

	t.Log("Without the source or the resource's record, and with another connection secret")
	e.Delete("Secret", "admin")
	provider.Kill()
	e.Patch(kind, "lab", "{metadata: {annotations: {clusters.m.crossplane.io/cluster: null}}, spec: {writeConnectionSecretToRef: {name: moved}}}")
	short.Remove()
	provider.Start()
	e.KubectlWith(e.WaitSecret("moved", "kubeconfig"), "auth", "whoami")
	expiry, err := time.Parse(time.RFC3339, e.WaitReady(kind, "lab").Str("status.atProvider.credentialExpiresAt"))
	if life := time.Until(expiry); err != nil || life < 23*time.Hour || life > 24*time.Hour {
		t.Errorf("The token has %s to live (%v)", life, err)
	}
	e.Patch(kind, "lab", "spec: {forProvider: {secretRef: {name: another}}}")
	e.WaitNotReady(kind, "lab", "WaitingForInput", "another")
}

func TestARenewalThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	proxy := e.Target().Proxy()
	e.PutSecret("admin", "kubeconfig", e.Target().Kubeconfig())
	register(e, "renew: {ttl: 1h}")
	e.WaitNotSynced(kind, "lab", "InvalidKubeconfig", "service account's token")
	bootstrap(t, e, proxy, "[]")
	e.WaitNotSynced(kind, "lab", "IssuerRefused", "create on its own serviceaccounts/token")
	expect(t, false, e.Exists("Secret", "lab"))

	short := proxy.ShortenTokens(30 * time.Second)
	account := bootstrap(t, e, proxy, renewingRules)
	e.WaitReady(kind, "lab")
	short.Remove()
	outage := proxy.Inject(faultproxy.Match{Path: "/token"}, faultproxy.DropReply())
	e.WaitEvent(kind, "lab", "Warning CannotRenew", "the cluster gives no token")
	t.Log("A token is never sent to another server than its own")
	other := e.Target().Proxy()
	published := "Bearer " + string(e.Secret("lab")["token"])
	leaks := other.Inject(faultproxy.Match{When: func(r *http.Request) bool { return r.Header.Get("Authorization") == published }}, faultproxy.Answer(http.StatusUnauthorized))
	moved, err := other.Front(account.Kubeconfig)
	framework.Check(t, err)
	e.PutSecret("admin", "kubeconfig", moved)
	e.WaitField(kind, "lab", "status.atProvider.endpoint", other.URL)
	outage.Remove()
	expect(t, 0, leaks.Hits())

	e.Target().Delete("ServiceAccount", account.Name)
	e.WaitNotSynced(kind, "lab", "CredentialRefused", "put a new token in Secret admin")
}

// Cluster API replaces the certificate in a cluster's kubeconfig Secret before it expires.
func TestACopiedCertificateRotatesQuietlyAndABadOneNever(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target := e.Target()
	rotate := func() { e.PutSecret("admin", "value", target.CertKubeconfig(pki.Year, e.Namespace, "system:masters")) }
	rotate()
	e.Applyf(`{kind: %s, metadata: {name: lab}, spec: {writeConnectionSecretToRef: {name: lab}, forProvider: {secretRef: {name: admin, key: value}}}}`, kind)
	e.WaitReady(kind, "lab")
	e.WantQuietRotations(target, byRef, "lab", rotate)

	published := e.Secret("lab")["kubeconfig"]
	e.PutSecret("admin", "value", target.CertKubeconfig(-time.Second, e.Namespace, "system:masters"))
	e.WaitNotSynced(kind, "lab", "CredentialRefused")
	expect(t, published, e.Secret("lab")["kubeconfig"])
	target.Patch("ConfigMap", "rotations", "data: {value: drifted}")
	target.WaitField("ConfigMap", "rotations", "data.value", "wanted")
}
