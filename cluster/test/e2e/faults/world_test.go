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

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A world is a control plane, its providers and every backend. The providers reach all of it through proxies.
type world struct {
	*framework.Env

	t            *testing.T
	target       *framework.Cluster
	garden       *framework.Project
	rancher      *standin.Server
	rancherAdmin *rancher.Client
	// rancherDown stands in for a restart of Rancher.
	rancherDown atomic.Bool
	providers   *providers
	// canary starts every secret value that the suite makes up, so that one search finds them all.
	canary string

	mu       sync.Mutex
	subjects map[string]*subject
	secrets  map[string]bool
	// said holds each event, status and annotation that a provider has sent, however briefly it stood.
	said map[string]string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Env: framework.Isolated(t), t: t, subjects: map[string]*subject{}, secrets: map[string]bool{}, said: map[string]string{}}
	w.canary = w.Canary()
	w.protect(w.canary)

	w.target = w.NewCluster(stack.ClusterOptions{Name: "target", Controllers: kubelet.Controllers()})
	_, err := kubelet.Start(t.Context(), w.target.Cluster, w.target.Cluster)
	framework.Check(t, err)
	w.garden = w.NewProject()
	w.rancher, err = standin.Start(standin.Options{})
	framework.Check(t, err)
	t.Cleanup(w.rancher.Close)
	w.rancherAdmin, err = rancher.New(rancher.Config{URL: w.rancher.URL, Token: w.rancher.AddUser(standin.Admin).Token, CABundle: string(w.rancher.CA)})
	framework.Check(t, err)

	proxy := w.Proxy()
	proxy.Inject(faultproxy.Match{}, w.serveControlPlane)
	w.protect(w.AdminToken())
	w.providers = startProviders(w, proxy.Kubeconfig)
	return w
}

var namespacedPath = regexp.MustCompile(`/namespaces/([^/]+)/([^/]+)`)

// serveControlPlane hands a request to the subject whose namespace it names.
func (w *world) serveControlPlane(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	// A client certificate cannot pass a proxy, and the provider must have no more than its own rights.
	r.Header.Set("Impersonate-User", "provider-clusters")
	path := namespacedPath.FindStringSubmatch(r.URL.Path)
	if path == nil {
		forward.ServeHTTP(reply, r)
		return
	}
	namespace, resource, body := path[1], path[2], bufferBody(r)
	w.mu.Lock()
	s := w.subjects[namespace]
	if s != nil && resource != "secrets" {
		w.said[string(body)] = r.Method + " " + r.URL.Path
	}
	w.mu.Unlock()
	// Events and the count of a config's users are no part of a resource's work.
	if s == nil || resource == "events" || resource == "providerconfigs" {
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

// protect adds a value to those that may be in no log, event or status.
func (w *world) protect(value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets[value] = true
}

// protectCredential protects what a connection secret holds.
func (w *world) protectCredential(data map[string][]byte) {
	if _, key, isRanchers := strings.Cut(string(data["token"]), ":"); isRanchers {
		w.protect(key)
	}
	// One line is enough to know a key by.
	if lines := strings.Split(string(data["clientKey"]), "\n"); len(lines) > 3 {
		w.protect(lines[1])
	}
}
