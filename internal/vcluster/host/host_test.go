package host

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestOnlyTheServersOwnNotFoundIsAbsence(t *testing.T) {
	const status = `{"apiVersion":"v1","kind":"Status","status":"Failure",`
	for name, tc := range map[string]struct {
		code                    int
		contentType, body, want string
	}{
		"the server's 404": {http.StatusNotFound, "application/json", status + `"reason":"NotFound","code":404,"details":{"name":"dev"}}`, ""},
		"a proxy's 404":    {http.StatusNotFound, "text/html", "<h1>No such route</h1>", "cannot read StatefulSet dev"},
		"another's 404":    {http.StatusNotFound, "application/json", status + `"reason":"NotFound","code":404,"details":{"name":"c-m-1"}}`, "cannot read StatefulSet dev"},
		"a refusal":        {http.StatusForbidden, "application/json", status + `"reason":"Forbidden","code":403}`, "cannot read StatefulSet dev"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/secrets") {
					w.Header().Set("Content-Type", "application/json")
					_, _ = io.WriteString(w, `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadataList","items":[]}`)
					return
				}
				w.Header().Set("Content-Type", tc.contentType)
				w.WriteHeader(tc.code)
				_, _ = io.WriteString(w, tc.body)
			}))
			defer server.Close()
			host, err := NewClient(&rest.Config{Host: server.URL}, server.Client())
			wantError(t, err, "")
			state, err := Site{Client: host, Namespace: "team", Name: "dev"}.Read(t.Context(), nil)
			if wantError(t, err, tc.want); err == nil && state.Exists() {
				t.Errorf("got %+v", state)
			}
		})
	}
}

func TestOnlyTheServersOwnAnswerMeansAbsent(t *testing.T) {
	const status = `{"kind":"Status","apiVersion":"v1","status":"Failure",`
	for _, tc := range []struct {
		code   int
		body   string
		absent bool
	}{
		{http.StatusNotFound, status + `"reason":"NotFound","code":404,"details":{"name":"dev"}}`, true},
		{http.StatusNotFound, status + `"reason":"NotFound","code":404,"details":{"name":"c-m-cluster"}}`, false},
		{http.StatusNotFound, `default backend - 404`, false},
		{http.StatusForbidden, status + `"reason":"Forbidden","code":403,"details":{"name":"dev"}}`, false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(tc.code)
			_, _ = w.Write([]byte(tc.body))
		}))
		c, err := NewClient(&rest.Config{Host: server.URL}, server.Client())
		wantError(t, err, "")
		if w, err := (Site{Client: c, Namespace: "team", Name: "dev"}).workload(t.Context()); w != nil || (err == nil) != tc.absent {
			t.Errorf("%s: got %v, %v", tc.body, w, err)
		}
		server.Close()
	}
}

func TestRolledOut(t *testing.T) {
	for name, tc := range map[string]struct {
		Workload

		want bool
	}{
		"done":                {Workload{Observed: true, Wanted: 1, Present: 1, Updated: 1, Ready: 1}, true},
		"one of three ready":  {Workload{Observed: true, Wanted: 3, Present: 3, Updated: 3, Ready: 1}, true},
		"status is stale":     {Workload{Wanted: 1, Present: 1, Updated: 1, Ready: 1}, false},
		"only the old ready":  {Workload{Observed: true, Wanted: 1, Present: 2, Updated: 1, Ready: 1}, false},
		"not yet replaced":    {Workload{Observed: true, Wanted: 1, Present: 1, Ready: 1}, false},
		"running but unready": {Workload{Observed: true, Wanted: 1, Present: 1, Updated: 1}, false},
		"scaled to zero":      {Workload{Observed: true}, false},
	} {
		if got := tc.RolledOut(); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if (err == nil) != (part == "") || (err != nil && !strings.Contains(err.Error(), part)) {
		t.Fatalf("got error %v, want %q", err, part)
	}
}
