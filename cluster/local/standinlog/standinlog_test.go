package standinlog

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"
)

func TestReport(t *testing.T) {
	failed := errors.New("no Service")
	cases := map[string]struct {
		results     []error
		interval    time.Duration
		wantSince   string
		wantPrinted int
	}{
		"Success":            {results: []error{nil}},
		"Cancelled":          {results: []error{errors.Wrap(context.Canceled, "cannot get")}},
		"OneConflict":        {results: []error{failed, nil}},
		"OneFailure":         {results: []error{failed}, wantSince: "The kubelet stand-in is failing on pod a (failures: 1,"},
		"Recovered":          {results: []error{failed, failed, nil}, wantSince: "has recovered on pod a (failures: 2,"},
		"BriefStreak":        {results: []error{failed, failed, failed, failed}, interval: time.Second, wantSince: "failures: 4,"},
		"StuckIsPrintedOnce": {results: []error{failed, failed, failed, failed}, interval: 5 * time.Second, wantSince: "no Service", wantPrinted: 1},
		"SuccessEndsStreak":  {results: []error{failed, failed, nil, failed}, interval: 5 * time.Second, wantSince: "is failing on pod a (failures: 1,"},
		"RareFailures":       {results: []error{failed, failed, failed}, interval: time.Hour, wantSince: "failures: 1,"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var printed strings.Builder
				l, start := newErrorLog(&printed), time.Now()
				for _, err := range tc.results {
					l.report(key{"kubelet", "pod a"}, err)
					time.Sleep(tc.interval)
				}
				if got := l.since(start); !strings.Contains(got, tc.wantSince) || (got == "") != (tc.wantSince == "") {
					t.Errorf("since returned %q, want %q", got, tc.wantSince)
				}
				if got := l.since(time.Now().Add(time.Second)); got != "" {
					t.Errorf("since returned older errors: %q", got)
				}
				if got := strings.Count(printed.String(), "no Service\n"); got != tc.wantPrinted {
					t.Errorf("printed %q, want %d lines", printed.String(), tc.wantPrinted)
				}
			})
		})
	}
}

func TestProxyReportsAStoppedBackend(t *testing.T) {
	start := time.Now()
	backend := httptest.NewServer(http.NotFoundHandler())
	backend.Close()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: backend.Listener.Addr().String()})
	StandIn("Rancher").InstrumentProxy("the proxy", proxy)
	reply := httptest.NewRecorder()
	proxy.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if got := Since(start); reply.Code != http.StatusBadGateway || !strings.Contains(got, "connection refused") {
		t.Errorf("got status %d and %q, want 502 and the cause", reply.Code, got)
	}
}
