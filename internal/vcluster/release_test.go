package vcluster

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

const pendingRelease = `{"name":"dev","version":2,"info":{"status":"pending-upgrade","first_deployed":"2026-01-02T03:04:05Z"},
"chart":{"metadata":{"name":"vcluster","version":"0.36.1"}},"config":{"n":9007199254740993},"future":[1],
"manifest":"---\nkind: Secret\nmetadata: {name: vc-config-dev}\ndata: {config.yaml: e30=}\n---\nkind: StatefulSet\nmetadata: {name: dev}\n---\nkind: Service\nmetadata: {name: dev-headless}"}`

func releaseSecret(release []byte) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{releaseKey: pack(release)}}
}

func TestMarkFailedChangesOnlyTheStatus(t *testing.T) {
	secret := releaseSecret([]byte(pendingRelease))
	want := &Revision{
		Number: 2, Chart: "vcluster", ChartVersion: "0.36.1", Values: map[string]any{"n": int64(9007199254740993)},
		FirstDeployed: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), HasWorkload: true, HasConfig: true,
	}
	for _, want.Status = range []Status{"pending-upgrade", StatusFailed} {
		got, err := DecodeRevision(secret)
		wantError(t, err, "")
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Revision{})); diff != "" {
			t.Error(diff)
		}
		wantError(t, markFailed(secret), "")
	}
	if stored, _ := unpack(secret.Data[releaseKey]); !bytes.Contains(stored, []byte(`"future":[1]`)) || secret.Labels["status"] != "failed" {
		t.Errorf("stored %s with labels %v", stored, secret.Labels)
	}
}

func TestDamagedReleasesAreErrors(t *testing.T) {
	for want, secret := range map[string]*corev1.Secret{
		"cannot unpack": {Data: map[string][]byte{releaseKey: []byte("!")}},
		"cannot parse":  releaseSecret([]byte(`{"version":"hunter2"}`)),
		"larger than":   releaseSecret(make([]byte, maxReleaseSize+1)),
	} {
		_, err := DecodeRevision(secret)
		if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes the release: %v", err)
		}
	}
}

func FuzzRelease(f *testing.F) {
	f.Add([]byte(pendingRelease))
	f.Fuzz(func(t *testing.T, release []byte) {
		secret := releaseSecret(release)
		_, _ = renderedConfig(secret)
		if _, err := DecodeRevision(secret); err != nil || markFailed(secret) != nil {
			return
		}
		if after, err := DecodeRevision(secret); err != nil || after.Status != StatusFailed {
			t.Errorf("after unlocking: %+v, %v", after, err)
		}
	})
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
