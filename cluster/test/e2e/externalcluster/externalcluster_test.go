// Package externalcluster tests ExternalCluster with the real provider against real API servers.
// Their Nodes are objects that the tests create; no kubelet runs.
package externalcluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const kind = "ExternalCluster"

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

// register applies an ExternalCluster called lab, with further fields of forProvider in flow style.
func register(e *framework.Env, forProvider string) {
	e.Applyf(`{kind: %s, metadata: {name: lab, labels: {env: dev}},
  spec: {writeConnectionSecretToRef: {name: lab}, forProvider: {secretRef: {name: admin}, %s}}}`, kind, forProvider)
}

func expect(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func whoami(e *framework.Env) string {
	return e.KubectlWith(e.Secret("lab")["kubeconfig"], "auth", "whoami", "-o=jsonpath={.status.userInfo.username}")
}

func TestItWaitsForHealthAndThenPublishes(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	proxy := e.Target().Proxy()
	e.Protect(e.Target().AdminToken())
	starting := proxy.Inject(faultproxy.Match{Path: "/readyz"}, faultproxy.Answer(http.StatusInternalServerError))
	register(e, "")
	e.WaitNotReady(kind, "lab", "WaitingForInput", "admin")
	e.PutSecret("admin", "kubeconfig", []byte("users: ["+e.Canary()))
	e.WaitNotSynced(kind, "lab", "InvalidKubeconfig", "admin")
	e.PutSecret("admin", "kubeconfig", proxy.Kubeconfig)
	e.WaitNotReady(kind, "lab", "ClusterUnreachable")
	expect(t, false, e.Exists("Secret", "lab"))

	starting.Remove()
	lab := e.WaitReady(kind, "lab")
	secret := e.Secret("lab")
	expect(t, []string{"clientCert", "clientKey", "clusterCA", "endpoint", "kubeconfig", "password", "token", "username"}, slices.Sorted(maps.Keys(secret)))
	expect(t, []string{proxy.URL, proxy.URL, string(proxy.CA)}, []string{lab.Str("status.atProvider.endpoint"), string(secret["endpoint"]), string(secret["clusterCA"])})
	var version struct{ ServerVersion struct{ GitVersion string } }
	framework.Check(t, json.Unmarshal([]byte(e.KubectlWith(secret["kubeconfig"], "version", "-o=json")), &version))
	e.WaitField(kind, "lab", "status.atProvider.kubernetesVersion", version.ServerVersion.GitVersion)

	published := e.Get("Secret", "lab").GetResourceVersion()
	outage := proxy.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	proxy.Cut()
	e.WaitNotReady(kind, "lab", "ClusterUnreachable")

	// The outage was an upgrade.
	proxy.Inject(faultproxy.Match{Path: "/version"}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = w.Write([]byte(`{"gitVersion": "v1.99.0-eks-1"}`))
	})
	outage.Remove()
	e.WaitField(kind, "lab", "status.atProvider.kubernetesVersion", "v1.99.0-eks-1")
	e.WaitReady(kind, "lab")
	expect(t, published, e.Get("Secret", "lab").GetResourceVersion())
}

func TestItFollowsRotationButKeepsTheLastGoodCredential(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target := e.Target()
	account := target.NewAdmin()
	e.Protect(account.Token)
	elsewhere, err := target.Proxy().Front(account.Kubeconfig)
	framework.Check(t, err)
	e.PutSecret("admin", "kubeconfig", elsewhere)
	register(e, "")
	e.WaitReady(kind, "lab")
	expect(t, account.User, whoami(e))

	// This user may not list Nodes, which does not make the cluster unhealthy.
	e.PutSecret("admin", "kubeconfig", target.CertKubeconfig(time.Hour, "ann"))
	e.WaitField(kind, "lab", "status.atProvider.endpoint", target.URL())
	e.WaitField(kind, "lab", "status.atProvider.nodes", "")
	expiry, err := time.Parse(time.RFC3339, e.WaitReady(kind, "lab").Str("status.atProvider.credentialExpiresAt"))
	framework.Check(t, err)
	expect(t, []any{"ann", "", time.Hour}, []any{whoami(e), string(e.Secret("lab")["token"]), time.Until(expiry).Round(time.Hour)})

	e.PutSecret("admin", "kubeconfig", target.TokenKubeconfig(e.Canary()))
	e.WaitNotSynced(kind, "lab", "CredentialRefused")
	e.Delete("Secret", "admin")
	e.WaitNotReady(kind, "lab", "WaitingForInput")
	expect(t, "ann", whoami(e))
}

func TestContextAndServer(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target := e.Target()
	e.PutSecret("admin", "kubeconfig", fmt.Appendf(nil, `
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: %s}}, {name: cloud, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: login}}}]
contexts: [{name: admin, context: {cluster: c, user: admin}}, {name: cloud, context: {cluster: c, user: cloud}}]
current-context: cloud`, e.URL(), target.AdminToken()))
	register(e, "")
	e.WaitNotSynced(kind, "lab", "InvalidKubeconfig", "exec")
	register(e, fmt.Sprintf("context: admin, server: %q", target.URL()))
	e.WaitReady(kind, "lab")
	expect(t, []string{"admin"}, strings.Fields(e.KubectlWith(e.Secret("lab")["kubeconfig"], "config", "get-contexts", "-o=name")))
	e.KubectlWith(e.Secret("lab")["kubeconfig"], "get", "namespace", target.Namespace)
}

func TestTheSourceIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.PutSecret("admin", "kubeconfig", e.Target().Kubeconfig())
	e.PutSecret("lab", "kubeconfig", []byte("theirs"))
	register(e, "")
	e.WaitNotSynced(kind, "lab", "CannotPublish", "Secret lab")
	e.Patch(kind, "lab", "spec: {writeConnectionSecretToRef: {name: admin}}")
	e.WaitNotSynced(kind, "lab", "InvalidReference", "Secret admin")
	expect(t, []map[string][]byte{{"kubeconfig": e.Target().Kubeconfig()}, {"kubeconfig": []byte("theirs")}}, []map[string][]byte{e.Secret("admin"), e.Secret("lab")})
}

func TestTheSchemaRefusesInvalidDurations(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	for _, onDelete := range []string{"gracePeriod: 1d", "gracePeriod: -1m", `abandonAfter: "30"`} {
		err := e.TryApply("{kind: " + kind + ", metadata: {name: lab}, spec: {forProvider: {secretRef: {name: admin}, onDelete: {" + onDelete + "}}}}")
		framework.Check(t, framework.Contains(fmt.Sprint(err), "must be a duration"))
	}
}
