package shoot_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func (f *fixture) wantTTL(shoot framework.Object, want time.Duration) {
	f.t.Helper()
	expiry, err := time.Parse(time.RFC3339, shoot.Str("status.atProvider.credentialExpiresAt"))
	if life := time.Until(expiry); err != nil || life > want || life < want-5*time.Minute {
		f.t.Errorf("The kubeconfig has %s to live (%v), want %s", life, err, want)
	}
}

// waitMerged waits until the merged kubeconfig has the Shoot's current credential.
func (f *fixture) waitMerged() {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		if !bytes.Contains(f.Secret("fleet")["kubeconfig"], base64.StdEncoding.AppendEncode(nil, f.Secret("access")["clientCert"])) {
			return errors.New("the merge has another certificate")
		}
		return nil
	})
}

// waitAPIServer waits for a field of the Shoot in Gardener. Its timeout is long, because the operation starts an API server.
func (f *fixture) waitAPIServer(name, path, want string) {
	f.t.Helper()
	framework.Within(f.t, 4*framework.Timeout, func() error {
		shoot, err := f.garden.Find(kind, name)
		return cmp.Or(err, framework.Contains(shoot.Str(path), want))
	})
}

func TestKubeconfigsWorkAndConsumersFollowRenewals(t *testing.T) {
	f := start(t)
	gardenlet := f.garden.Shoot("prod").WithAPIServer()
	f.apply("prod", withSecret, forProvider(`kubeconfig: {ttl: 48h}`))
	f.waitAPIServer("prod", "status.lastOperation.state", "Succeeded")
	f.wantTTL(f.WaitReady(kind, "prod"), 24*time.Hour) // The garden's limit.
	admin := f.Secret("access")["kubeconfig"]
	f.KubectlWith(admin, "create", "namespace", "proof")

	f.Apply(`{kind: KubeconfigMerge, metadata: {name: fleet}, spec: {writeConnectionSecretToRef: {name: fleet}, forProvider: {sources: [{ref: {kind: Shoot, name: prod}}]}}}`)
	deployBundle := func(greeting string) {
		t.Helper()
		f.Applyf(`{kind: ManifestBundle, metadata: {name: app}, spec: {forProvider: {cluster: {ref: {kind: Shoot, name: prod}}, namespace: proof,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: hello}, data: {greeting: %s}}"}]}}}`, greeting)
		f.WaitReady("ManifestBundle", "app")
		f.WaitReady("KubeconfigMerge", "fleet")
		f.waitMerged()
		framework.Check(t, framework.Contains(f.KubectlWith(f.Secret("fleet")["kubeconfig"], "get", "configmap", "hello", "--namespace=proof", "--output=yaml"), greeting))
	}
	deployBundle("first")

	// The bundle and the merge stay Ready through a renewal. A condition that had turned false would have a new transition time.
	bundle, merge, since := f.Get("ManifestBundle", "app"), f.Get("KubeconfigMerge", "fleet"), time.Now()
	f.applyReady("prod", withSecret, forProvider(`kubeconfig: {ttl: 12h}`))
	f.NextKubeconfig("access", admin)
	f.waitMerged()
	for _, user := range []framework.Object{bundle, merge} {
		f.Reconcile(user.GetKind(), user.GetName())
		f.want(f.Get(user.GetKind(), user.GetName()), "status.conditions", jsonAt(user, "status.conditions"))
	}
	if writes := f.garden.ShootCluster("prod", "proof").Requests().Since(since).Writes(); len(writes) > 0 {
		t.Errorf("A renewal led to writes: %s", writes)
	}

	hours := 0
	f.WantQuietRotations(f.garden.ShootCluster("prod", "proof"), "ref: {kind: Shoot, name: prod}", "access", func() {
		hours++
		f.apply("prod", withSecret, forProvider(fmt.Sprintf("kubeconfig: {ttl: %dh}", hours)))
	})
	f.Delete("ManifestBundle", "rotations")
	f.WaitGone("ManifestBundle", "rotations")
	admin = f.Secret("access")["kubeconfig"]

	gardenlet.RotateCA()
	f.waitAPIServer("prod", "status.credentials.rotation.certificateAuthorities.phase", "Completed")
	framework.Eventually(t, func() error {
		_, err := f.TryKubectl(f.NextKubeconfig("access", admin), "get", "namespace", "proof")
		return err
	})
	deployBundle("second")
	f.Delete("ManifestBundle", "app")
	f.WaitGone("ManifestBundle", "app")

	f.applyReady("prod", withSecret, forProvider(`kubeconfig: {access: Viewer, ttl: 1h}`))
	f.wantTTL(f.Get(kind, "prod"), time.Hour)
	viewer := f.Secret("access")["kubeconfig"]
	framework.Eventually(t, func() error {
		_, err := f.TryKubectl(viewer, "get", "namespace", "proof")
		return err
	})
	if _, err := f.TryKubectl(viewer, "delete", "namespace", "proof"); err == nil || framework.Contains(err.Error(), "forbidden") != nil {
		t.Errorf("A viewer's deletion gave %v", err)
	}

	since = time.Now()
	f.Delete("Secret", "access")
	f.WaitSecret("access", "kubeconfig")
	f.wantNoWrites("prod", since)
}

// shortenExpiry rewrites the expiry in the garden's response, because the garden grants no less than ten minutes.
func shortenExpiry(life time.Duration) faultproxy.Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Del("Accept-Encoding")
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		var response map[string]any
		_ = json.Unmarshal(reply.Body.Bytes(), &response) // A response that does not decode fails the test later.
		if status, ok := response["status"].(map[string]any); ok {
			status["expirationTimestamp"] = time.Now().Add(life).Format(time.RFC3339)
		}
		maps.Copy(w.Header(), reply.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(reply.Code)
		_ = json.NewEncoder(w).Encode(response) //nolint:errchkjson // The client may have disconnected.
	}
}

func TestRenewalUsesTheGrantedExpiry(t *testing.T) {
	f := start(t)
	const life = 9 * time.Second
	f.proxy().Inject(faultproxy.Match{Path: "adminkubeconfig", Times: 1}, shortenExpiry(life))
	f.apply("prod", withSecret)
	f.NextKubeconfig("access", f.WaitSecret("access", "kubeconfig"))
	f.wantNoWrites("prod", time.Now())
	f.wantTTL(f.WaitReady(kind, "prod"), 24*time.Hour)
	minted := f.requests(time.Time{}).Resource("shoots/adminkubeconfig")
	if len(minted) != 2 || minted[1].Time.Sub(minted[0].Time) < life/2 {
		t.Errorf("Want one renewal, after two thirds of the life, got %s", minted)
	}
}

// repeatFirstResponse answers later requests with the response to the first, as a server with a stale cache would.
func repeatFirstResponse() faultproxy.Fault {
	var first atomic.Pointer[httptest.ResponseRecorder]
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if first.Load() == nil {
			reply := httptest.NewRecorder()
			forward.ServeHTTP(reply, r)
			first.Store(reply)
		}
		reply := first.Load()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()) // The client may have disconnected.
	}
}

func TestANewCAOrAddressRenewsTheKubeconfig(t *testing.T) {
	f := start(t)
	proxy := f.proxy()
	f.applyReady("prod")
	f.garden.WaitField(kind, "prod", "status.conditions.0.status", "True")
	f.garden.Shoot("prod").Ignore()
	if minted := f.requests(time.Time{}).Resource("shoots/adminkubeconfig"); len(minted) > 0 {
		t.Errorf("With no connection secret, the provider sent %s", minted)
	}

	stale := proxy.Inject(faultproxy.Match{Path: "adminkubeconfig", Times: 2}, repeatFirstResponse())
	f.applyReady("prod", withSecret)
	bundle := slices.Concat(f.Secret("access")["clusterCA"], pki.NewCA("next").Cert)
	f.garden.PutConfigMap("prod.ca-cluster", "ca.crt", string(bundle))
	f.WaitFor("Secret", "access", func(secret framework.Object) error {
		return framework.Contains(secret.Str("data.clusterCA"), base64.StdEncoding.EncodeToString(bundle))
	})
	if stale.Hits() != 2 {
		t.Errorf("The stale answer was not given: %d requests", stale.Hits())
	}

	const moved = "https://api.moved.example.org"
	f.garden.PatchStatus(kind, "prod", `status: {advertisedAddresses: [{name: external, url: "`+moved+`"}]}`)
	f.WaitField(kind, "prod", "status.atProvider.endpoint", moved)
	f.wantNoWrites("prod", time.Now())
}
