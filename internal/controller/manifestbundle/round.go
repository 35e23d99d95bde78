package manifestbundle

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
)

const (
	// workers is how many requests a bundle has under way at once.
	workers = 16
	// timeSlice is how long a pass starts writes before it saves its progress and makes way.
	timeSlice = 20 * time.Second
	// attempts is how often a write is decided anew because the object has changed under it.
	attempts = 4
)

// A round is what the workers of one pass share.
type round struct {
	// deadline is set when the first write is started.
	deadline time.Time
	// brokenOff says that the cluster has stopped answering.
	brokenOff atomic.Bool
	// missingNamespaces spares the creates that would fail as another has.
	missingNamespaces sync.Map
	// postponed says that some object waits for the next pass.
	postponed bool
	// outOfTime says that a write was not started because the deadline had passed.
	outOfTime bool
}

// fail notes a request's failure.
func (r *round) fail(err error) {
	if breaksOff(err) {
		r.brokenOff.Store(true)
	}
}

// mayWrite reports whether the pass may start more writes. If its time is up, the next pass follows at once.
func (b *bundle) mayWrite(ctx context.Context) bool {
	if b.round.deadline.IsZero() {
		b.round.deadline = b.now().Add(timeSlice)
	}
	if b.now().After(b.round.deadline) {
		b.round.outOfTime = true
		b.scope.RequeueWithin(0)
		return false
	}
	return b.mayRead(ctx)
}

func (b *bundle) mayRead(ctx context.Context) bool {
	if ctx.Err() != nil || b.round.brokenOff.Load() {
		b.round.postponed = true
		return false
	}
	return true
}

// sideBySide runs work on each element for as long as proceed allows, and returns those that it left out.
func sideBySide[T any](ctx context.Context, all []T, proceed func(context.Context) bool, work func(T)) []T {
	var group errgroup.Group
	group.SetLimit(workers)
	defer func() {
		// In the pass's own goroutine a panic fails this bundle alone.
		if err := group.Wait(); err != nil {
			panic(err)
		}
	}()
	for i, element := range all {
		if !proceed(ctx) {
			return all[i:]
		}
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = errors.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			work(element)
			return nil
		})
	}
	return nil
}
