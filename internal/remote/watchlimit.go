package remote

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/backoff"
)

const (
	// entryOverhead is what a map takes for an entry, beyond the entry's own size.
	entryOverhead = 96
	// probation is how long a watch that was over a limit must run before its cache counts as working again.
	// Without it, the error would come and go with every list.
	probation = 5 * time.Second
)

// limitBackoff paces the lists after a watch or a list was over a limit.
var limitBackoff = backoff.Exponential{Initial: time.Second, Max: time.Minute}

// newHolding returns the holding for the objects of a list. If it is evicted during that list, it calls abort.
func (w *Watch[T]) newHolding(abort context.CancelCauseFunc) *answer.Holding {
	w.mu.Lock()
	defer w.mu.Unlock()
	var holding *answer.Holding
	holding = answer.HoldCache(w.ctx, func(err error) {
		abort(err)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.holding == holding {
			w.exceed(err)
		}
	})
	return holding
}

// exceed ends a watch that is over a limit, and empties its cache. The caller holds the lock.
func (w *Watch[T]) exceed(err error) {
	w.stopFollowing()
	w.clear()
	w.exceeded = errors.Wrapf(err, "cannot watch %s", w.selector.Resource.Resource)
	w.setState(w.exceeded, false)
}

// endOverLimit is exceed for the watch itself, unless ctx has ended it already.
func (w *Watch[T]) endOverLimit(ctx context.Context, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		w.exceed(err)
	}
}

// clear empties the cache. The caller holds the lock.
func (w *Watch[T]) clear() {
	w.items, w.version = nil, ""
	w.setHolding(nil)
}

// setHolding replaces the holding that counts the cache. The caller holds the lock.
func (w *Watch[T]) setHolding(holding *answer.Holding) {
	if w.holding != nil {
		w.holding.Release()
	}
	w.holding = holding
}

// count records that the cache has grown or shrunk. If that evicts it, the holding ends the watch. The caller holds the lock.
func (w *Watch[T]) count(change int) {
	if w.holding != nil && change != 0 {
		_ = w.holding.Add(change)
	}
}

// endProbation withdraws the error of an earlier watch that was over a limit, unless ctx has ended.
func (w *Watch[T]) endProbation(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exceeded != nil && ctx.Err() == nil {
		w.exceeded = nil
		w.setState(nil, w.polled)
	}
}

// isOverLimit reports whether the latest list or watch was over a limit.
func (w *Watch[T]) isOverLimit() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.items == nil && answer.IsLimit(w.err)
}
