package bundle

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/providerclusters/provider-clusters/internal/parallel"
)

const (
	// maxParallelRequests is how many requests one bundle has in flight.
	maxParallelRequests = 16
	// writeTimeSlice is how long a reconcile keeps starting writes. It then saves its progress and frees its worker.
	writeTimeSlice = 20 * time.Second
	// diffTimeSlice is the same for the reads and dry runs of a diff.
	diffTimeSlice = 20 * time.Second
	// maxAttempts bounds the retries, within one reconcile, of a request whose object keeps changing.
	maxAttempts = 4
)

// A writeBudget stops a reconcile from starting more requests once its time is up or the connection has failed.
// Only noteError is safe for concurrent use.
type writeBudget struct {
	now      func() time.Time
	recorder Recorder

	// deadline is set when the first write starts.
	deadline time.Time
	// diffDeadline is set when the first read starts. diffsLeft means that it has kept one from starting.
	diffDeadline     time.Time
	diffsLeft        bool
	connectionFailed atomic.Bool
	// exhausted means that a write was not started because the deadline had passed.
	exhausted bool
	// postponed means that work is left for a later reconcile, which no watch may trigger.
	postponed bool
}

func (b *writeBudget) noteError(err error) {
	if isConnectionFailure(err) {
		b.connectionFailed.Store(true)
	}
}

// mayWrite reports whether another write may start. When the time is up, it requeues the bundle at once.
func (b *writeBudget) mayWrite(ctx context.Context) bool {
	if b.deadline.IsZero() {
		b.deadline = b.now().Add(writeTimeSlice)
	}
	if b.now().After(b.deadline) {
		b.exhausted = true
		b.recorder.RequeueWithin(0)
		return false
	}
	return b.mayRead(ctx)
}

// mayDiff is mayWrite for the requests of a diff.
func (b *writeBudget) mayDiff(ctx context.Context) bool {
	if b.diffDeadline.IsZero() {
		b.diffDeadline = b.now().Add(diffTimeSlice)
	}
	if b.diffsLeft = b.now().After(b.diffDeadline); b.diffsLeft {
		b.recorder.RequeueWithin(0)
		return false
	}
	return b.mayRead(ctx)
}

func (b *writeBudget) mayRead(ctx context.Context) bool {
	if ctx.Err() != nil || b.connectionFailed.Load() {
		b.postponed = true
		return false
	}
	return true
}

// forEachObject is forEachParallel for requests that may send the objects, so fewer of large ones run at once.
func forEachObject(ctx context.Context, objects []*object, proceed func(context.Context) bool, work func(*object)) []*object {
	limit, _ := parallelRequests(objects, func(o *object) *manifest { return o.manifest })
	return forEachUpTo(ctx, limit, objects, proceed, work)
}

// forEachParallel runs work on the items for as long as proceed allows, and returns those that it did not start.
func forEachParallel[T any](ctx context.Context, items []T, proceed func(context.Context) bool, work func(T)) []T {
	return forEachUpTo(ctx, maxParallelRequests, items, proceed, work)
}

func forEachUpTo[T any](ctx context.Context, limit int, items []T, proceed func(context.Context) bool, work func(T)) []T {
	skipped, _ := parallel.ForEach(items, limit, func() bool { return proceed(ctx) }, func(item T) error {
		work(item)
		return nil
	})
	return skipped
}
