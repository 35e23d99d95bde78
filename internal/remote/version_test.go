package remote

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAnOpenWatchSavesProbesAndItsEndRenewsTheVersion(t *testing.T) {
	var versionRequests atomic.Int32
	upgraded := make(chan struct{})
	cluster := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/version":
			fmt.Fprintf(w, `{"gitVersion": "v1.%d.0"}`, 32+versionRequests.Add(1))
		case r.URL.Query().Has("watch"):
			_ = http.NewResponseController(w).Flush()
			select {
			case <-upgraded:
			case <-r.Context().Done():
			}
		default:
			fmt.Fprint(w, `{"kind": "NodeList", "metadata": {"resourceVersion": "1"}}`)
		}
	}))
	cluster.options.Poll = time.Hour
	want := func(interval time.Duration, version string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			got, err := cluster.Version(t.Context())
			if got == version && cluster.probeInterval() == interval {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("The version is %s (%v) and probes come every %s, want %s and %s", got, err, cluster.probeInterval(), version, interval)
			}
		}
	}
	want(healthyProbeInterval, "v1.33.0")
	session := NewPool(t.Context(), cluster.options).NewSession("default", func() {})
	Subscribe(session, cluster, Selector{Resource: corev1.SchemeGroupVersion.WithResource("nodes")}, View[struct{}]{})
	want(watchedProbeInterval, "v1.33.0")
	close(upgraded)
	want(healthyProbeInterval, "v1.34.0")
}
