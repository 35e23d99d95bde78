package remote

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func TestARequestEndsOnceItsClusterStopsAnswering(t *testing.T) {
	for name, probesHang := range map[string]bool{"The whole cluster hangs": true, "Only the request is slow": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var hanging atomic.Bool
			cluster := connectTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/slow" {
					hanging.Store(probesHang)
				}
				if r.URL.Path == "/slow" || hanging.Load() {
					select {
					case <-r.Context().Done():
					case <-time.After(8 * time.Second):
					}
				}
				_, _ = w.Write([]byte(`{"metadata": {"uid": "one"}}`))
			}))
			cluster.options.ProbeTimeout = time.Second
			_, _ = cluster.Health()
			<-cluster.monitor.firstResult

			otherClientErr := make(chan error)
			go func() {
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, cluster.Address()+"/slow", http.NoBody)
				response, err := cluster.HTTPClient().Do(request)
				if err == nil {
					err = response.Body.Close()
				}
				otherClientErr <- err
			}()
			_, err := cluster.Get(t.Context(), "/slow")
			if err := <-otherClientErr; IsUnreachable(err) != probesHang {
				t.Errorf("The request of a client on HTTPClient has ended with %v", err)
			}
			if _, health := cluster.Health(); IsUnreachable(err) != probesHang || IsUnreachable(health) != probesHang {
				t.Errorf("The request has ended with %v, and the cluster's health is %v", err, health)
			}
		})
	}
}
