package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/backoff"
)

// A standInServer serves files with ETags on loopback, and records its answers. A handler replaces a file.
type standInServer struct {
	*httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	// admit may answer a request itself, and then returns false.
	admit   func(http.ResponseWriter, *http.Request) bool
	answers []string
	headers []http.Header
}

func startStandIn(t *testing.T, start func(*httptest.Server)) *standInServer {
	t.Helper()
	s := &standInServer{handlers: map[string]http.HandlerFunc{}}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func newServer(t *testing.T) *standInServer    { return startStandIn(t, (*httptest.Server).Start) }
func newTLSServer(t *testing.T) *standInServer { return startStandIn(t, (*httptest.Server).StartTLS) }

func (s *standInServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler, admit := s.handlers[r.URL.Path], s.admit
	s.headers = append(s.headers, r.Header)
	s.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	if w = (&recordingWriter{ResponseWriter: w, server: s, request: r}); admit == nil || admit(w, r) {
		handler(w, r)
	}
}

type recordingWriter struct {
	http.ResponseWriter

	server  *standInServer
	request *http.Request
}

func (w *recordingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *recordingWriter) WriteHeader(code int) {
	w.server.mu.Lock()
	w.server.answers = append(w.server.answers, fmt.Sprint(w.request.Method, " ", w.request.URL.Path, " ", code))
	w.server.mu.Unlock()
	w.ResponseWriter.WriteHeader(code)
}

func (s *standInServer) handle(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
}

func (s *standInServer) guard(admit func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admit = admit
}

// require refuses every other Authorization, with a body that must reach no message.
func (s *standInServer) require(challenge string, accepted ...string) {
	s.guard(func(w http.ResponseWriter, r *http.Request) bool {
		if slices.Contains(accepted, r.Header.Get("Authorization")) {
			return true
		}
		w.Header().Set("WWW-Authenticate", challenge)
		http.Error(w, `{"errors":[{"code":"DENIED","message":"hidden"}]}`, http.StatusUnauthorized)
		return false
	})
}

func (s *standInServer) put(path, content string, header ...string) {
	s.handle(path, serve(content, header...))
}

func serve(content string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"`+digest(content)+`"`)
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hidden", code) }
}

func redirect(to string) http.HandlerFunc {
	return http.RedirectHandler(to, http.StatusFound).ServeHTTP
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// count returns how many answers, such as "GET /a 200", match a prefix and a status.
func (s *standInServer) count(prefix string, code int) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answer := range s.answers {
		if strings.HasPrefix(answer, prefix) && strings.HasSuffix(answer, fmt.Sprint(" ", code)) {
			n++
		}
	}
	return n
}

// seen returns a header of every request so far.
func (s *standInServer) seen(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, header := range s.headers {
		values = append(values, header.Get(name))
	}
	return values
}

func (s *standInServer) requests() int { return len(s.seen("")) }
func (s *standInServer) host() string  { return s.Listener.Addr().String() }

func (s *standInServer) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *standInServer) file(path string) Origin {
	return Origin{Kind: HTTP, Address: s.URL + path, Insecure: s.TLS == nil}
}

// A standInRegistry is the part of an OCI registry that a pull uses, for the repository team/app. It lists two tags a page.
type standInRegistry struct {
	*standInServer

	tags map[string]bool
}

type testLayer struct{ mediaType, title, content string }

func newRegistry(s *standInServer) *standInRegistry {
	r := &standInRegistry{s, map[string]bool{}}
	r.handle("/v2/team/app/tags/list", func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		tags := slices.DeleteFunc(slices.Sorted(maps.Keys(r.tags)), func(tag string) bool { return tag <= request.FormValue("last") })
		r.mu.Unlock()
		if len(tags) > 2 {
			tags = tags[:2]
			w.Header().Set("Link", `</v2/team/app/tags/list?last=`+tags[1]+`>; rel="next"`)
		}
		w.WriteHeader(http.StatusOK)
		_, _ = io.WriteString(w, toJSON(map[string]any{"tags": tags}))
	})
	return r
}

func (r *standInRegistry) push(tag string, layers ...testLayer) string {
	var descriptors []any
	for _, l := range layers {
		r.put("/v2/team/app/blobs/"+digest(l.content), l.content)
		descriptors = append(descriptors, map[string]any{
			"mediaType": l.mediaType, "digest": digest(l.content), "size": len(l.content),
			"annotations": map[string]string{"org.opencontainers.image.title": l.title},
		})
	}
	return r.pushManifest(tag, toJSON(map[string]any{"schemaVersion": 2, "layers": descriptors}))
}

func (r *standInRegistry) pushManifest(tag, text string) string {
	for _, reference := range []string{tag, digest(text)} {
		r.put("/v2/team/app/manifests/"+reference, text, digestHeader, digest(text))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tags[tag] = true
	return digest(text)
}

func (r *standInRegistry) artifact(suffix string) Origin {
	return Origin{Kind: OCI, Address: r.host() + "/team/app" + suffix, Insecure: r.TLS == nil}
}

func (r *standInRegistry) chart(version string) Origin {
	return Origin{Kind: Chart, Address: "oci://" + r.host() + "/team/", Name: "app", Version: version, Insecure: r.TLS == nil}
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func compress(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

func tarOf(content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: "app/Chart.yaml", Size: int64(len(content))})
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

func tgz(content string) string { return compress(tarOf(content)) }

func secretData(pairs ...string) map[string][]byte {
	data := map[string][]byte{}
	for pair := range slices.Chunk(pairs, 2) {
		data[pair[0]] = []byte(pair[1])
	}
	return data
}

func credential(t *testing.T, pairs ...string) Credential {
	t.Helper()
	if len(pairs) == 0 {
		return Credential{}
	}
	c, err := ParseCredential(secretData(pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// testEnvironment uses no proxy, and retries and refreshes only if a test asks for that.
func testEnvironment(changes ...func(*limits)) *environment {
	l := defaultLimits()
	l.minRefresh, l.fresh, l.retry, l.artifactBytes = time.Millisecond, time.Hour, backoff.Exponential{Initial: time.Hour, Max: time.Hour}, 1<<20
	for _, change := range changes {
		change(&l)
	}
	env := newEnvironment(Options{}, l)
	env.proxy = nil
	return env
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: -want, +got:\n%s", what, diff)
	}
}

// checkError also checks that the word "hidden", which the tests put in all that is secret, is not shown.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if text := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(text, want) || strings.Contains(text, "hidden") {
		t.Fatalf("got the error %q, want %q", text, want)
	}
}

func contentOf(t *testing.T, a *Artifact) string {
	t.Helper()
	data, err := a.Read()
	checkError(t, err, "")
	equal(t, "ContentDigest and Size", fmt.Sprint(digest(string(data)), len(data)), fmt.Sprint(digestPrefix+a.ContentDigest, a.Size))
	return string(data)
}

// checkFetch fetches once, and expects a content or an error.
func checkFetch(t *testing.T, r Request, want, wantErr string) *Artifact {
	t.Helper()
	artifact, err := testEnvironment().fetch(t.Context(), r)
	if checkError(t, err, wantErr); err == nil {
		equal(t, "content", want, contentOf(t, artifact))
	}
	return artifact
}

const patience = 20 * time.Second

// A testBundle asks again only when it is woken, as a controller does.
type testBundle struct {
	*Session

	t     *testing.T
	woken chan struct{}
}

func newBundle(t *testing.T, c *Cache, namespace string) *testBundle {
	woken := make(chan struct{}, 100)
	b := &testBundle{c.NewSession(namespace, func() { woken <- struct{}{} }), t, woken}
	t.Cleanup(b.Close)
	return b
}

func (b *testBundle) until(r Request, done func(Result, error) bool) (Result, error) {
	b.t.Helper()
	for {
		result, err := b.Get(r)
		if !errors.Is(err, ErrPending) && done(result, err) {
			return result, err
		}
		select {
		case <-b.woken:
		case <-time.After(patience):
			b.t.Fatalf("not woken; the last outcome was %v, %v", result, err)
		}
	}
}

func (b *testBundle) await(r Request, content string) Pin {
	b.t.Helper()
	result, _ := b.until(r, func(r Result, err error) bool {
		return err == nil && r.RefreshErr == nil && contentOf(b.t, r.Artifact) == content
	})
	return result.Artifact.Pin
}

func (b *testBundle) awaitError(r Request, want string) {
	b.t.Helper()
	_, err := b.until(r, func(Result, error) bool { return true })
	checkError(b.t, err, want)
}

// has expects a content without a wait.
func (b *testBundle) has(r Request, content string) {
	b.t.Helper()
	result, err := b.Get(r)
	checkError(b.t, err, "")
	equal(b.t, "content", content, contentOf(b.t, result.Artifact))
}

func (b *testBundle) pending(r Request) {
	b.t.Helper()
	if result, err := b.Get(r); !errors.Is(err, ErrPending) {
		b.t.Fatalf("got %v, %v, want ErrPending", result, err)
	}
}

// only releases everything but one request.
func (b *testBundle) only(r Request) {
	_, _ = b.Get(r)
	b.ReleaseUnused()
	_, _ = b.Get(r)
	b.ReleaseUnused()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
