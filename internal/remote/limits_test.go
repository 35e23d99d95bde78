package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

func answerWithoutEnd(code int) http.HandlerFunc {
	chunk := strings.Repeat("x", 32<<10)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		for _, err := io.WriteString(w, `{"kind":"`); err == nil; {
			_, err = io.WriteString(w, chunk)
		}
	}
}

func TestAnAnswerOverALimitIsNeverTakenForAbsence(t *testing.T) {
	widget := schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "Widget"}
	for name, handler := range map[string]http.HandlerFunc{
		"OK": answerWithoutEnd(http.StatusOK), "NotFound": answerWithoutEnd(http.StatusNotFound), "Forbidden": answerWithoutEnd(http.StatusForbidden),
		"Headers": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Warning"] = strings.Fields(strings.Repeat(strings.Repeat("x", 1000)+" ", 70))
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(handler)
			server.EnableHTTP2 = true
			server.StartTLS()
			t.Cleanup(server.Close)
			c := connectTo(t, &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
			errs := map[string]error{}
			_, errs["probe"] = c.probe()
			_, errs["resolve"] = c.ResolveAnyVersion(t.Context(), widget)
			_, _, errs["served"] = c.ServedResources(t.Context())
			_, errs["get"] = Do(t.Context(), c.Request(http.MethodGet, crds, "").Name("a"))
			_, errs["list"] = c.List(t.Context(), Selector{Resource: crds}, func([]byte) error { return nil })
			_, errs["forward"] = Forwarder{Host: c.Config(), Namespace: "a", Service: "b"}.DialContext(t.Context(), "tcp", "b.a:443")
			for call, err := range errs {
				if !answer.IsLimit(err) || errors.Is(err, ErrNotServed) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
					t.Errorf("%s: got the error %v", call, err)
				}
			}
		})
	}
}

func TestDiscoveryHasALimitOnVersions(t *testing.T) {
	c := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		kind := map[string]string{"/api": coreIndexKind, "/apis": "APIGroupList"}[r.URL.Path]
		fmt.Fprintf(w, `{"kind":%q,"versions":[%s"v1"]}`, kind, strings.Repeat(`"v1",`, maxVersions))
	}))
	if _, _, err := c.ServedResources(t.Context()); !answer.IsLimit(err) {
		t.Errorf("Got the error %v", err)
	}
}
