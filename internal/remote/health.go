package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/metrics"
)

const (
	healthyProbeInterval = 20 * time.Second
	// firstAnswerWait spares a second pass where a cluster answers quickly, and is all that a dead one costs a worker.
	firstAnswerWait  = 250 * time.Millisecond
	shortestProbeGap = 200 * time.Millisecond
)

// An Identity tells one cluster from another that later stands in its place.
type Identity struct {
	// UID is that of the kube-system namespace. It is empty if the credential may not read it.
	UID string `json:"uid,omitempty"`
	// Address is the API server's URL.
	Address string `json:"address,omitempty"`
}

// Same reports whether both are one cluster: by UID where both have one, else by address.
func (i Identity) Same(other Identity) bool {
	if i.UID != "" && other.UID != "" {
		return i.UID == other.UID
	}
	return i.Address == other.Address
}

// A monitor holds what the latest probes found.
type monitor struct {
	start    *sync.Once
	answered chan struct{}
	alarm    chan struct{}

	mu       *sync.Mutex
	started  time.Time
	identity Identity
	err      error
}

func newMonitor() monitor {
	return monitor{start: &sync.Once{}, mu: &sync.Mutex{}, answered: make(chan struct{}), alarm: make(chan struct{}, 1), err: ErrConnecting}
}

// suspect asks for a probe ahead of time.
func (m *monitor) suspect() {
	select {
	case m.alarm <- struct{}{}:
	default:
	}
}

// Health returns what the latest probe found, without waiting. The first call starts the probes, and
// users are woken whenever the answer changes. The error is ErrConnecting, or IsUnreachable or IsRefused.
func (c *Cluster) Health() (Identity, error) {
	m := &c.monitor
	m.start.Do(func() {
		m.started = time.Now()
		go c.probeForever()
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.identity, m.err
}

// AwaitHealth is Health after a brief wait for the first answer.
func (c *Cluster) AwaitHealth(ctx context.Context) (Identity, error) {
	if _, err := c.Health(); errors.Is(err, ErrConnecting) {
		waitFor(ctx, c.monitor.answered, time.Until(c.monitor.started.Add(firstAnswerWait)))
	}
	return c.Health()
}

func waitFor(ctx context.Context, signal <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-signal:
	case <-timer.C:
	case <-ctx.Done():
	}
}

func (c *Cluster) probeForever() {
	var failingSince time.Time
	for c.ctx.Err() == nil {
		identity, err := c.probe()
		if _, before := c.Health(); before == nil && IsUnreachable(err) {
			// One lost probe is no illness.
			waitFor(c.ctx, nil, time.Second)
			identity, err = c.probe()
		}
		if c.ctx.Err() != nil {
			return
		}
		c.report(identity, err)
		if err == nil {
			failingSince = time.Time{}
			waitFor(c.ctx, nil, shortestProbeGap)
			waitFor(c.ctx, c.monitor.alarm, wait.Jitter(min(c.options.Poll, healthyProbeInterval), 0.1))
			continue
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		waitFor(c.ctx, nil, min(max(time.Since(failingSince)/10, time.Second), 30*time.Second))
	}
}

func (c *Cluster) report(identity Identity, err error) {
	m := &c.monitor
	m.mu.Lock()
	oldIdentity, oldErr := m.identity, m.err
	m.identity, m.err = identity, err
	first := errors.Is(oldErr, ErrConnecting)
	if err == nil && !first && (oldErr != nil || identity != oldIdentity) {
		// Under the lock, so that nobody sees the new identity together with the old cluster's objects.
		c.kinds.forgetAll()
		c.restartWatches()
	}
	m.mu.Unlock()

	c.gauge(err == nil)
	if first {
		close(m.answered)
	}
	if identity != oldIdentity || fmt.Sprint(err) != fmt.Sprint(oldErr) {
		c.wakeUsers()
	}
}

// gauge leaves the metric alone once the last user has gone, or its series would stay for good.
func (c *Cluster) gauge(healthy bool) {
	value := 0.0
	if healthy {
		value = 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.users) > 0 {
		metrics.ClusterHealthy.WithLabelValues(c.source).Set(value)
	}
}

// probe checks readiness, which is often open to anyone, and then makes a call that needs the credential.
func (c *Cluster) probe() (Identity, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.options.ProbeTimeout)
	defer cancel()
	if _, err := Do(ctx, c.rest.Get().AbsPath("/readyz").MaxRetries(0)); err != nil && !apierrors.IsForbidden(err) {
		return Identity{}, c.probeFault("/readyz", err)
	}
	identity, err := c.Identify(ctx)
	if err != nil {
		return Identity{}, c.probeFault("its API", err)
	}
	return identity, nil
}

// Identify asks the cluster who it is, now.
func (c *Cluster) Identify(ctx context.Context) (Identity, error) {
	identity := Identity{Address: c.Address()}
	answer, err := c.Get(ctx, "/api/v1/namespaces/kube-system")
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		// Every authenticated user may read this, and nobody else.
		_, err = c.Get(ctx, "/api")
		return identity, err
	}
	if err != nil {
		return identity, err
	}
	var namespace metav1.PartialObjectMetadata
	if json.Unmarshal(answer, &namespace) != nil || namespace.UID == "" {
		return identity, fault{text: "the answer is not that of a Kubernetes API server"}
	}
	identity.UID = string(namespace.UID)
	return identity, nil
}

// probeFault leaves out the answer's body: the address is the user's word, and may be any server's.
func (c *Cluster) probeFault(what string, err error) error {
	var (
		known  fault
		status apierrors.APIStatus
	)
	switch {
	case apierrors.IsUnauthorized(err):
		return fault{c.Address() + " " + refusal, true, err}
	case errors.As(err, &known):
		return fault{fmt.Sprintf("cannot reach %s: %s", c.Address(), known.text), known.refused, err}
	case apierrors.IsForbidden(err):
		return fault{c.Address() + " does not take the credential for a user (403 Forbidden)", true, err}
	case errors.As(err, &status):
		return fault{fmt.Sprintf("%s is not ready: %s answers %d", c.Address(), what, status.Status().Code), false, err}
	}
	return fault{c.Address() + " does not answer as a Kubernetes API server", false, err}
}
