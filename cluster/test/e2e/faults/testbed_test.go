package faults

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A testbed is a control plane, its providers and every backend. The providers reach all of them through proxies.
type testbed struct {
	*framework.Env

	t            *testing.T
	target       *framework.Cluster
	garden       *framework.Project
	rancher      *standin.Server
	rancherAdmin *rancher.Client
	// provisioning is a newer Rancher, for RKE2.
	provisioning *provisioning.Rancher
	// rancherDown stands in for a restart of Rancher.
	rancherDown atomic.Bool
	// deletionsStopped aborts the writes to the backend of every resource that is being deleted.
	deletionsStopped atomic.Bool
	lastWrite        atomic.Pointer[seenWrite]
	// silentWebhook is the URL of a listener that never answers.
	silentWebhook string
	providers     *providers
	// canary is the prefix of every secret value that the suite generates, so that one search finds them all.
	canary string

	mu       sync.Mutex
	subjects map[string]*subject
	secrets  map[string]bool
	// sent maps the body of each event, status and annotation that a provider
	// has sent to its request, even if it was soon overwritten.
	sent map[string]string
}

// A seenWrite is a request by a provider for any subject.
type seenWrite struct {
	at      time.Time
	request string
}

func newTestbed(t *testing.T) *testbed {
	t.Helper()
	e := framework.Bare(t)
	c, err := e.Stack.StartControlPlaneWith(t.Context(), stack.ClusterOptions{OwnEtcd: true})
	framework.Check(t, err)
	t.Cleanup(c.Stop)
	bed := &testbed{Env: e.On(c), t: t, silentWebhook: framework.StartWebhook(t).URL, subjects: map[string]*subject{}, secrets: map[string]bool{}, sent: map[string]string{}}
	bed.canary = bed.Canary()
	bed.protect(bed.canary)

	bed.target = bed.NewCluster(stack.ClusterOptions{Name: "target", OwnEtcd: true, Controllers: kubelet.Controllers()})
	_, err = kubelet.Start(t.Context(), bed.target.Cluster, bed.target.Cluster)
	framework.Check(t, err)
	bed.garden = bed.NewProject()
	bed.rancher, err = standin.Start(standin.Options{})
	framework.Check(t, err)
	t.Cleanup(bed.rancher.Close)
	bed.rancherAdmin, err = rancher.New(rancher.Config{URL: bed.rancher.URL, Token: bed.rancher.AddUser(standin.Admin).Token, CABundle: string(bed.rancher.CA)})
	framework.Check(t, err)

	bed.provisioning, err = provisioning.Start(t.Context(), e.Stack, provisioning.V215, nil)
	framework.Check(t, err)
	t.Cleanup(bed.provisioning.Close)
	bed.protect(bed.AdminToken())
	bed.providers = startProviders(bed)
	return bed
}

var namespacedPath = regexp.MustCompile(`/namespaces/([^/]+)/([^/]+)`)

// serveControlPlane hands a request to the subject whose namespace it names.
func (bed *testbed) serveControlPlane(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	// A client certificate cannot pass through the proxy, so the provider sends
	// an admin token. Impersonation limits it to its own rights.
	r.Header.Set("Impersonate-User", "provider-clusters")
	path := namespacedPath.FindStringSubmatch(r.URL.Path)
	if path == nil {
		forward.ServeHTTP(reply, r)
		return
	}
	namespace, resource, body := path[1], path[2], bufferBody(r)
	bed.mu.Lock()
	s := bed.subjects[namespace]
	if s != nil && resource != "secrets" {
		bed.sent[string(body)] = r.Method + " " + r.URL.Path
	}
	bed.mu.Unlock()
	// Events and a config's user count are not part of an operation, so no fault hits them.
	if s == nil || resource == "events" || resource == "providerconfigs" {
		if s != nil && isWrite(r) {
			bed.lastWrite.Store(&seenWrite{time.Now(), r.Method + " " + r.URL.Path})
		}
		forward.ServeHTTP(reply, r)
		return
	}
	s.serve(controlPlane, reply, r, forward)
}

// bufferBody returns a request's body and leaves it readable.
func bufferBody(r *http.Request) []byte {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// protect adds a value that must not appear in any log, event or status.
func (bed *testbed) protect(value string) {
	bed.mu.Lock()
	defer bed.mu.Unlock()
	bed.secrets[value] = true
}

// protectCredential calls protect for the token and the client key in a connection secret.
func (bed *testbed) protectCredential(data map[string][]byte) {
	if _, key, isRanchers := strings.Cut(string(data["token"]), ":"); isRanchers {
		bed.protect(key)
	}
	// One line is enough to recognise a key.
	if lines := strings.Split(string(data["clientKey"]), "\n"); len(lines) > 3 {
		bed.protect(lines[1])
	}
}
