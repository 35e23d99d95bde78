package main

import (
	"net/http"
	"os"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

// minLeaseDuration leaves time for several attempts to renew the lease.
const minLeaseDuration = 5 * time.Second

// leaseDuration returns --lease-duration in whole seconds, as the lease records it for the standbys.
func (c *runCommand) leaseDuration() time.Duration { return c.LeaseDuration.Truncate(time.Second) }

// renewDeadline is how long a leader acts on one renewal. The rest of the lease's duration allows for clocks that run at different speeds.
func (c *runCommand) renewDeadline() time.Duration { return c.leaseDuration() * 5 / 6 }

// retryPeriod is the pause between renewals. A standby pauses for up to 2.2 times as long, once before it sees the
// last renewal and once before it sees the lease expire. So it wins the default lease at most 17.2 s after a crash.
func (c *runCommand) retryPeriod() time.Duration {
	return min(max(c.leaseDuration()/30, 500*time.Millisecond), 2*time.Second)
}

// leaseConfig returns the config for the lease's requests. It calls expired once the last renewal is older than renewDeadline.
//
// client-go's own deadline comes too late: it starts at the first attempt that fails, also after the process was
// suspended, and client-go then tries to release the lease before it stops the controllers. A standby may lead by then.
func (c *runCommand) leaseConfig(controlPlane *rest.Config, expired func()) *rest.Config {
	config, timer := rest.CopyConfig(controlPlane), &renewalTimer{deadline: c.renewDeadline(), expired: expired}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return renewalTransport{next, timer} })
	return config
}

// exitAsFormerLeader ends the process at once. The next leader finishes its work, as after a crash.
func exitAsFormerLeader() {
	ctrl.Log.Error(nil, "leader election lost: the lease was not renewed in time; if the control plane is often that slow, raise --lease-duration")
	os.Exit(1)
}

// A renewalTimer runs from the first time that the lease is won.
type renewalTimer struct {
	deadline time.Duration
	expired  func()

	mu    sync.Mutex
	timer *time.Timer
}

// renewed counts from when the request was sent, which is before any standby can have seen it.
func (t *renewalTimer) renewed(sentAt time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = time.AfterFunc(t.deadline-time.Since(sentAt), t.expired)
}

// A renewalTransport reports each successful write of the lease.
type renewalTransport struct {
	next  http.RoundTripper
	timer *renewalTimer
}

func (t renewalTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	sentAt := time.Now()
	response, err := t.next.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet && response.StatusCode/100 == 2 {
		t.timer.renewed(sentAt)
	}
	return response, err
}

// WrappedRoundTripper lets client-go find the underlying transport.
func (t renewalTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
