package remote

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/metrics"
)

const (
	// A healthy cluster is probed less often while a watch is open, because the end of a watch triggers a probe.
	healthyProbeInterval, watchedProbeInterval = 20 * time.Second, time.Minute
	// firstProbeWait is how long a reconcile waits for a new connection's first probe. It saves a second
	// reconcile if the cluster responds quickly, and is the most that a dead cluster blocks a worker.
	firstProbeWait   = 250 * time.Millisecond
	minProbeInterval = 200 * time.Millisecond
)

// outageBackoff paces the requests that check whether a failing cluster has recovered.
var outageBackoff = backoff.Proportional{Divisor: 10, Min: time.Second, Max: 30 * time.Second}

// An Identity distinguishes a cluster from another one that later replaces it.
type Identity struct {
	// UID is the UID of the kube-system namespace. It is empty if the credential may not read it.
	UID string `json:"uid,omitempty"`
	// Address is the API server's URL.
	Address string `json:"address,omitempty"`
}

// Same reports whether both identify the same cluster. It compares UIDs if both have one, and otherwise addresses.
func (i Identity) Same(other Identity) bool {
	if i.UID != "" && other.UID != "" {
		return i.UID == other.UID
	}
	return i.Address == other.Address
}

// A monitor holds the result of a cluster's latest health probe.
type monitor struct {
	start *sync.Once
	// firstResult is closed when the first probe has finished.
	firstResult chan struct{}
	probeNow    chan struct{}
	openWatches *atomic.Int32

	mu       *sync.Mutex
	started  time.Time
	identity Identity
	err      error
	// latency is how long the slowest recent probe request took to be answered.
	latency time.Duration
	// measuring means that a probe request is in flight which may outlast its probe.
	measuring bool
	// inFlight holds the requests that track watches over.
	inFlight map[*time.Timer]context.CancelCauseFunc
}

func newMonitor() monitor {
	return monitor{
		start: &sync.Once{}, mu: &sync.Mutex{}, firstResult: make(chan struct{}), probeNow: make(chan struct{}, 1),
		openWatches: &atomic.Int32{}, err: ErrConnecting, inFlight: map[*time.Timer]context.CancelCauseFunc{},
	}
}

// requestProbe makes the next probe of a healthy cluster run early. It never blocks.
func (m *monitor) requestProbe() {
	select {
	case m.probeNow <- struct{}{}:
	default:
	}
}

func (m *monitor) isFailing() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err != nil && !errors.Is(m.err, ErrConnecting)
}

// knownIdentity is zero unless the latest probe has passed.
func (m *monitor) knownIdentity() Identity {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.identity
}

// Health returns the result of the latest probe without waiting. The first call starts the probes, and every user is
// notified when the result changes. An error is ErrConnecting, or satisfies IsUnreachable or IsRefused.
func (c *Cluster) Health() (Identity, error) {
	m := &c.monitor
	m.start.Do(func() {
		m.started = time.Now()
		go c.probeLoop()
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.identity, m.err
}

// AwaitHealth is Health, but waits briefly for the first probe of a new connection.
func (c *Cluster) AwaitHealth(ctx context.Context) (Identity, error) {
	if _, err := c.Health(); errors.Is(err, ErrConnecting) {
		waitFor(ctx, c.monitor.firstResult, time.Until(c.monitor.started.Add(firstProbeWait)))
	}
	return c.Health()
}

// waitFor blocks until signal fires, limit has passed or ctx ends. With a nil signal it is a cancellable sleep.
func waitFor(ctx context.Context, signal <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-signal:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// probeLoop probes the cluster until the connection is closed.
func (c *Cluster) probeLoop() {
	var failingSince time.Time
	for c.ctx.Err() == nil {
		identity, err := c.probe()
		if _, before := c.Health(); before == nil && IsUnreachable(err) {
			// Retry once, so that a single lost probe does not mark the cluster unreachable.
			waitFor(c.ctx, nil, time.Second)
			identity, err = c.probe()
		}
		if c.ctx.Err() != nil {
			return
		}
		c.setHealth(identity, err)
		if err == nil {
			failingSince = time.Time{}
			c.awaitNextProbe()
			continue
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		waitFor(c.ctx, nil, outageBackoff.Delay(time.Since(failingSince)))
	}
}

// awaitNextProbe returns when a healthy cluster is due for a probe, or one is requested.
func (c *Cluster) awaitNextProbe() {
	passed := time.Now()
	waitFor(c.ctx, c.monitor.probeNow, backoff.Coalesce(passed, wait.Jitter(c.probeInterval(), 0.1)))
	waitFor(c.ctx, nil, time.Until(passed.Add(minProbeInterval)))
}

func (c *Cluster) probeInterval() time.Duration {
	if c.monitor.openWatches.Load() > 0 {
		return min(c.options.Poll, watchedProbeInterval)
	}
	return min(c.options.Poll, healthyProbeInterval)
}

// setHealth stores a probe's result, and notifies the users if it changed. If the cluster
// has recovered or was replaced, it clears the discovery cache and restarts the watches.
func (c *Cluster) setHealth(identity Identity, err error) {
	m := &c.monitor
	m.mu.Lock()
	oldIdentity, oldErr := m.identity, m.err
	m.identity, m.err = identity, err
	first := errors.Is(oldErr, ErrConnecting)
	if err == nil && !first && (oldErr != nil || identity != oldIdentity) {
		// Do this under the lock, so that no caller sees the new identity together with the old cluster's objects.
		c.kinds.reset()
		c.version.expire()
		c.restartWatches()
	}
	if oldErr == nil && errors.Is(err, context.DeadlineExceeded) {
		m.abortRequests()
	}
	m.mu.Unlock()

	c.setHealthMetric(err == nil)
	if first {
		close(m.firstResult)
	}
	if identity != oldIdentity || fmt.Sprint(err) != fmt.Sprint(oldErr) {
		c.notifyUsers()
	}
}

// setHealthMetric does nothing once the last user is gone. It would recreate a series that nobody deletes.
func (c *Cluster) setHealthMetric(healthy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.users) > 0 {
		metrics.ClusterHealth.Set(c, c.source, healthy)
	}
}
