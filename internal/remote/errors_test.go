package remote

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

func connectTo(t *testing.T, config *rest.Config) *Cluster {
	t.Helper()
	session := NewPool(t.Context(), Options{Poll: time.Minute, ProbeTimeout: time.Minute}).NewSession("", func() {})
	t.Cleanup(session.Close)
	cluster, err := session.Connect(Access{Source: t.Name(), REST: func() (*rest.Config, error) { return config, nil }})
	if err != nil {
		t.Fatal(err)
	}
	return cluster
}

func serve(t *testing.T, handler http.HandlerFunc) *rest.Config {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, BearerToken: "token", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

// The errors come from real responses, because client-go invents details for a 404 that has no Status.
func TestMissingObject(t *testing.T) {
	status := func(code int, reason, details string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"details":%s}`, code, reason, details)
	}
	const settings = `{"kind":"configmaps","name":"settings"}`
	cases := map[string]struct {
		code           int
		body           string
		resource, name string
	}{
		"TheObject":      {http.StatusNotFound, status(404, "NotFound", settings), "configmaps", "settings"},
		"ItsNamespace":   {http.StatusNotFound, status(404, "NotFound", `{"kind":"namespaces","name":"team"}`), "namespaces", "team"},
		"AnUnservedPath": {code: http.StatusNotFound, body: status(404, "NotFound", `{}`)},
		"NoDetails":      {code: http.StatusNotFound, body: status(404, "NotFound", `null`)},
		"AProxysPage":    {code: http.StatusNotFound, body: "404 page not found"},
		"Forbidden":      {code: http.StatusForbidden, body: status(403, "Forbidden", settings)},
		"AnOutage":       {code: http.StatusServiceUnavailable, body: status(503, "ServiceUnavailable", settings)},
		"Success":        {code: http.StatusOK, body: `{}`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			cluster := connectTo(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(tc.code)
				fmt.Fprint(w, tc.body)
			}))
			configMaps := schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
			_, err := Do(t.Context(), cluster.Request(http.MethodGet, configMaps, "team").Name("settings"))
			for _, err := range []error{err, errors.Wrap(err, "cannot get it")} {
				if resource, name := MissingObject(err); resource != tc.resource || name != tc.name {
					t.Errorf("MissingObject(%v) = %q, %q, want %q, %q", err, resource, name, tc.resource, tc.name)
				}
			}
		})
	}
}

// A kubeconfig may point at any server, such as a login page.
func TestProbesOfOtherServers(t *testing.T) {
	const private = "private text"
	cases := map[string]struct {
		code       int
		body, says string
		refused    bool
	}{
		"WebPage":   {http.StatusOK, private, "not that of a Kubernetes API server", false},
		"OtherAPI":  {http.StatusOK, `{"note":"` + private + `"}`, "not that of a Kubernetes API server", false},
		"Broken":    {http.StatusInternalServerError, private, "answers 500", false},
		"Guarded":   {http.StatusUnauthorized, private, "refuses the credential", true},
		"Forbidden": {http.StatusForbidden, private, "403", true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := connectTo(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.code)
				fmt.Fprint(w, tc.body)
			})).probe()
			if text := fmt.Sprint(err); !strings.Contains(text, tc.says) || strings.Contains(text, private) {
				t.Errorf("got %q, want %q and nothing of the answer", text, tc.says)
			}
			if IsRefused(err) != tc.refused || IsUnreachable(err) == tc.refused {
				t.Errorf("refused is %v and unreachable %v", IsRefused(err), IsUnreachable(err))
			}
		})
	}
}

func TestTheCredentialGoesToNoOtherServer(t *testing.T) {
	var requests atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })

	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.Host, http.StatusFound) })
	if _, err := connectTo(t, redirecting).probe(); !IsUnreachable(err) {
		t.Errorf("A redirect gave %v", err)
	}
	untrusted := rest.CopyConfig(other)
	untrusted.Insecure = false
	if _, err := connectTo(t, untrusted).probe(); !IsRefused(err) {
		t.Errorf("An unknown authority gave %v", err)
	}
	if requests.Load() > 0 {
		t.Error("The other server was sent a request")
	}
}
