package ranchertoken

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

var (
	writeRetryDelay = backoff.Exponential{Initial: time.Second, Max: 64 * time.Second}
	// pollDelay grows with the time for which a cluster has shown no progress.
	pollDelay = backoff.Proportional{Divisor: 10, Min: time.Second, Max: 15 * time.Second}
)

// WriteBackoff delays the retry of a write to Rancher. The reconciler's own backoff cannot do that if
// each attempt changes an annotation or a watched object, which triggers another reconcile at once.
type WriteBackoff struct {
	// Err is that of the last attempt.
	Err      error
	key      WriteKey
	failures int
	retryAt  time.Time
}

// A WriteKey identifies the inputs of such a write. A change to any of them resets the backoff.
type WriteKey struct {
	Generation int64
	// Inputs stands for those that are not in the spec.
	Inputs string
	Client *rancher.Client
}

// RecordFailure starts or lengthens the delay.
func (b *WriteBackoff) RecordFailure(key WriteKey, err error) {
	if b.key != key {
		*b = WriteBackoff{key: key}
	}
	b.Err, b.retryAt = Classify(err), time.Now().Add(writeRetryDelay.Delay(b.failures))
	b.failures++
}

// Check returns the last attempt's error for as long as the delay lasts, and requeues the resource for its end.
func (b *WriteBackoff) Check(scope *reconciler.Scope, key WriteKey) error {
	if b.key != key || !time.Now().Before(b.retryAt) {
		return nil
	}
	scope.RequeueWithin(time.Until(b.retryAt))
	return b.Err
}

// A Poller paces the reconciles of a resource that waits for Rancher. The zero value is ready to use.
type Poller struct {
	state string
	since time.Time
}

// Requeue asks for the next reconcile, and returns for how long state has been the same.
func (p *Poller) Requeue(scope *reconciler.Scope, state string) time.Duration {
	if state != p.state || p.since.IsZero() {
		*p = Poller{state, time.Now()}
	}
	unchanged := time.Since(p.since)
	scope.RequeueWithin(pollDelay.Delay(unchanged))
	return unchanged
}
