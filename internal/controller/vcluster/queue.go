package vcluster

import (
	"slices"
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const (
	// An install with its helm takes about 155 MiB.
	maxWriters = 3
	// offerLife is how long a woken waiter has before its turn is offered to the next.
	offerLife = time.Second
)

// A queue lets a few VClusters write at once, and one in each host namespace:
// the CLI's own check for a second cluster there misses one that is on its way.
// Those that must wait hold no worker, and are woken in the order they came.
type queue struct {
	mu      sync.Mutex
	writing map[string]bool
	waiting []waiter
	repeat  *time.Timer
}

type waiter struct {
	id   string
	wake func()
}

// enter returns the function that ends the turn, or a waiting error.
func (q *queue) enter(namespace, id string, wake func()) (leave func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(w waiter) bool { return w.id == id })
	if len(q.writing) >= maxWriters || q.writing[namespace] {
		if i < 0 {
			q.waiting = append(q.waiting, waiter{id, wake})
		}
		return nil, condition.Waitf(v1alpha1.ReasonQueued, "waiting for a turn to run the vcluster CLI")
	}
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	if q.writing == nil {
		q.writing = map[string]bool{}
	}
	q.writing[namespace] = true
	return func() { q.leave(namespace) }, nil
}

func (q *queue) leave(namespace string) {
	q.mu.Lock()
	delete(q.writing, namespace)
	q.mu.Unlock()
	q.offer()
}

// offer wakes one waiter for each free turn. One of them may no longer need it,
// so the offer is repeated while others wait.
func (q *queue) offer() {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := min(len(q.waiting), maxWriters-len(q.writing))
	for _, w := range q.waiting[:next] {
		w.wake()
	}
	q.waiting = slices.Delete(q.waiting, 0, next)
	if q.repeat != nil {
		q.repeat.Stop()
	}
	if next > 0 && len(q.waiting) > 0 {
		q.repeat = time.AfterFunc(offerLife, q.offer)
	}
}
