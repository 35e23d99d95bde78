package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A leaseServer is a stand-in for an API server that holds one lease. With it, client-go's real election runs in simulated time.
type leaseServer struct {
	mu      sync.Mutex
	stored  []byte
	version int
}

func (s *leaseServer) serve(method string, body []byte) (int, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lease coordinationv1.Lease
	switch {
	case method == http.MethodGet && s.stored == nil:
		return http.StatusNotFound, nil
	case method == http.MethodGet:
		return http.StatusOK, s.stored
	case json.Unmarshal(body, &lease) != nil, s.stored != nil && lease.ResourceVersion != strconv.Itoa(s.version):
		return http.StatusConflict, nil
	}
	s.version++
	lease.ResourceVersion = strconv.Itoa(s.version)
	s.stored, _ = json.Marshal(lease)
	return http.StatusOK, s.stored
}

// A candidate is one replica's part in the election.
type candidate struct {
	server *leaseServer
	// cutOff makes its requests hang until they time out.
	cutOff           atomic.Bool
	leading, stopped atomic.Bool
}

func (c *candidate) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.cutOff.Load() {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	var body bytes.Buffer
	if request.Body != nil {
		_, _ = io.Copy(&body, request.Body)
	}
	code, answer := c.server.serve(request.Method, body.Bytes())
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.WriteHeader(code)
	_, _ = reply.Write(answer)
	return reply.Result(), nil
}

// startCandidate joins the election as controller-runtime would with these flags.
func startCandidate(t *testing.T, server *leaseServer, name string, flags ...string) *candidate {
	t.Helper()
	var line commandLine
	_, err := kong.Must(&line).Parse(flags)
	noError(t, err)
	run, c := &line.Run, &candidate{server: server}
	stop := func() { c.stopped.Store(true) }
	config := &rest.Config{Host: "http://control-plane.invalid", Transport: c, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, "default", "lease",
		resourcelock.ResourceLockConfig{Identity: name}, run.leaseConfig(config, stop), run.renewDeadline())
	noError(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		leaderelection.RunOrDie(logr.NewContext(t.Context(), logr.Discard()), leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: run.leaseDuration(), RenewDeadline: run.renewDeadline(), RetryPeriod: run.retryPeriod(), ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { c.leading.Store(true) }, OnStoppedLeading: stop},
		})
	}()
	t.Cleanup(func() { <-done })
	synctest.Wait()
	return c
}

func TestAStandbyTakesOverSoonAndOnlyFromAStoppedLeader(t *testing.T) {
	const step = 10 * time.Millisecond
	minute := []string{"--lease-duration=1m"}
	for name, tc := range map[string]struct {
		leader, standby []string
		within          time.Duration
	}{
		"Defaults":             {within: 17200 * time.Millisecond},
		"Upgrade":              {leader: minute, within: 62200 * time.Millisecond},
		"Downgrade":            {standby: minute, within: 23800 * time.Millisecond},
		"AFractionOfTheSecond": {leader: []string{"--lease-duration=5999ms"}, within: 7200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			for phase := range 20 {
				synctest.Test(t, func(t *testing.T) {
					server := &leaseServer{}
					leader := startCandidate(t, server, "leader", tc.leader...)
					standby := startCandidate(t, server, "standby", tc.standby...)
					time.Sleep(4*time.Second + time.Duration(phase)*101*time.Millisecond)
					leader.cutOff.Store(true)
					for cut := time.Now(); !standby.leading.Load(); time.Sleep(step) {
						if time.Since(cut) > tc.within+step {
							t.Fatalf("The standby does not lead after %s", tc.within)
						}
					}
					if !leader.leading.Load() || !leader.stopped.Load() {
						t.Error("The standby leads, and the leader has not stopped")
					}
				})
			}
		})
	}
}

func TestALeaderSurvivesAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &leaseServer{}
		leader, standby := startCandidate(t, server, "leader"), startCandidate(t, server, "standby")
		for range 10 {
			time.Sleep(10100 * time.Millisecond)
			leader.cutOff.Store(true)
			time.Sleep(5 * time.Second)
			leader.cutOff.Store(false)
		}
		time.Sleep(time.Minute)
		if leader.stopped.Load() || standby.leading.Load() || standby.stopped.Load() {
			t.Error("The leader has lost its lease")
		}
	})
}
