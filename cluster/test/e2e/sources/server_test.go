package sources

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// An origin is a web server and, under /v2/, an OCI registry.
type origin struct {
	t        *testing.T
	server   *httptest.Server
	registry http.Handler

	mu    sync.Mutex
	paths map[string]http.HandlerFunc
	// gate, unless it is nil, sees each request first, and reports whether that may go on.
	gate func(http.ResponseWriter, *http.Request) bool
	log  []request
}

type request struct{ Path, Authorization string }

func newOrigin(t *testing.T) *origin {
	t.Helper()
	return startOrigin(t, (*httptest.Server).StartTLS)
}

func startOrigin(t *testing.T, start func(*httptest.Server)) *origin {
	t.Helper()
	quiet := log.New(io.Discard, "", 0)
	o := &origin{t: t, registry: registry.New(registry.Logger(quiet)), paths: map[string]http.HandlerFunc{}}
	o.server = httptest.NewUnstartedServer(o)
	o.server.Config.ErrorLog = quiet
	start(o.server)
	t.Cleanup(o.server.Close)
	return o
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	o.log = append(o.log, request{r.URL.Path, r.Header.Get("Authorization")})
	gate := o.gate
	o.mu.Unlock()
	if gate != nil && !gate(w, r) {
		return
	}
	o.mu.Lock()
	handler := o.paths[r.URL.Path]
	o.mu.Unlock()
	switch {
	case handler != nil:
		handler(w, r)
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		o.registry.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (o *origin) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: o.server.Certificate().Raw})
}

func (o *origin) host() string { return o.server.Listener.Addr().String() }

func (o *origin) handle(path string, handler http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.paths[path] = handler
}

func (o *origin) serve(path, content string) {
	o.handle(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
}

// requests returns those whose path contains part.
func (o *origin) requests(part string) []request {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.log), func(r request) bool { return !strings.Contains(r.Path, part) })
}

func (o *origin) waitRequests(part string, count int) {
	o.t.Helper()
	framework.Eventually(o.t, func() error {
		if got := len(o.requests(part)); got < count {
			return errors.Errorf("want %d requests for %q, got %d", count, part, got)
		}
		return nil
	})
}

// setGate also empties the log of requests.
func (o *origin) setGate(gate func(http.ResponseWriter, *http.Request) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gate, o.log = gate, nil
}

func (o *origin) open() { o.setGate(nil) }

// fail answers 503 to everything.
func (o *origin) fail() {
	o.setGate(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return false
	})
}

// hang answers nothing until release is called.
func (o *origin) hang() (release func()) {
	released := make(chan struct{})
	o.setGate(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-released:
			return true
		case <-r.Context().Done():
		case <-o.t.Context().Done():
		}
		panic(http.ErrAbortHandler)
	})
	return func() { close(released) }
}

// require refuses every other Authorization header, and quotes it as a careless server would.
func (o *origin) require(authorization string) {
	o.setGate(func(w http.ResponseWriter, r *http.Request) bool {
		got := r.Header.Get("Authorization")
		if got != authorization {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, fmt.Sprintf(`{"errors":[{"code":"UNAUTHORIZED","message":%q}]}`, got), http.StatusUnauthorized)
		}
		return got == authorization
	})
}

// file, artifact, chart and registryChart return an entry of templates that uses the Secret "origin".
func (o *origin) file(path string, fields ...string) string {
	return fmt.Sprintf("http: {url: %q, %s}", o.server.URL+path, strings.Join(append(fields, useSecret), ", "))
}

func (o *origin) artifact(reference string) string {
	return fmt.Sprintf("oci: {reference: %q, %s}", o.host()+"/"+reference, useSecret)
}

func (o *origin) chart(version string) string {
	return fmt.Sprintf("chart: {repository: %q, name: app, version: %q, %s}", o.server.URL+"/charts", version, useSecret)
}

func (o *origin) registryChart(version string) string {
	return fmt.Sprintf("chart: {repository: %q, name: app, version: %q, %s}", "oci://"+o.host()+"/charts", version, useSecret)
}

const useSecret = "secretRef: {name: origin}"
