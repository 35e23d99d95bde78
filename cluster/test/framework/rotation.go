package framework

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// NextKubeconfig waits until a connection secret has another kubeconfig than old, and returns it.
func (c *Cluster) NextKubeconfig(secret string, old []byte) (kubeconfig []byte) {
	c.tb.Helper()
	Eventually(c.tb, func() error {
		if kubeconfig = c.Secret(secret)["kubeconfig"]; bytes.Equal(kubeconfig, old) {
			return errors.New("the kubeconfig is still the old one")
		}
		return nil
	})
	return kubeconfig
}

// WantQuietRotations deploys a bundle on the cluster that reference names, and checks that it repairs drift after each of three
// rotations of the credential in a Secret. It must list nothing again, and write only the repairs. rotate may be nil.
func (e *Env) WantQuietRotations(inside *Cluster, reference, secret string, rotate func()) {
	e.tb.Helper()
	const name = "rotations"
	e.Applyf(`{kind: ManifestBundle, metadata: {name: %[1]s}, spec: {forProvider: {cluster: {%s}, namespace: %s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {value: wanted}}"}]}}}`, name, reference, inside.Namespace)
	ready := e.WaitReady("ManifestBundle", name).Str("status.conditions")
	user := e.KubectlWith(e.Secret(secret)["kubeconfig"], "auth", "whoami", "-o=jsonpath={.status.userInfo.username}")
	since := time.Now()
	for rotation := range 3 {
		old := e.Secret(secret)["kubeconfig"]
		if rotate != nil {
			rotate()
		}
		e.NextKubeconfig(secret, old)
		// A request for a reconcile would also search for orphans, which lists.
		time.Sleep(500 * time.Millisecond)
		inside.Patch("ConfigMap", name, fmt.Sprintf("data: {value: drifted-%d}", rotation))
		inside.WaitField("ConfigMap", name, "data.value", "wanted")
	}
	requests := inside.Requests().Since(since).By("provider-clusters").Where(func(r stack.Request) bool { return r.User == user && r.Subresource != "token" })
	if lists, writes := requests.Verb("list", "watch"), requests.Writes(); len(lists) > 0 || len(writes) != 3 {
		e.tb.Errorf("Want no list and 3 repairs by %s, got:\n%s\n%s", user, lists, writes)
	}
	if now := e.WaitReady("ManifestBundle", name).Str("status.conditions"); now != ready {
		e.tb.Errorf("The bundle's conditions changed from %s to %s", ready, now)
	}
}

// ShortenTokens makes the cluster seem to grant service account tokens for only a few seconds. No flag of the API server allows less than an hour.
func (p *Proxy) ShortenTokens(life time.Duration) *faultproxy.Rule {
	return p.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/token"}, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Del("Accept-Encoding")
		response := httptest.NewRecorder()
		forward.ServeHTTP(response, r)
		var granted map[string]any
		_ = json.Unmarshal(response.Body.Bytes(), &granted) // Any other answer becomes null.
		if status, ok := granted["status"].(map[string]any); ok {
			status["expirationTimestamp"] = time.Now().Add(life).UTC().Format(time.RFC3339)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(response.Code)
		_ = json.NewEncoder(w).Encode(granted)
	})
}
