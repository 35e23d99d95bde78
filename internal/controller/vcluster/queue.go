package vcluster

import (
	"slices"
	"sync"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// An install with its helm takes about 155 MiB.
const maxWriters = 3

// A queue lets a few VClusters write at once, and one in each host namespace:
// the CLI's own check for a second cluster there misses one that is on its way.
// Those that must wait hold no worker, and are woken in the order they came.
type queue struct {
	mu      sync.Mutex
	writing map[string]bool
	waiting []waiter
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

// leave wakes one waiter for each free turn. Should one no longer need it, the others' own retries take over.
func (q *queue) leave(namespace string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.writing, namespace)
	next := min(len(q.waiting), maxWriters-len(q.writing))
	for _, w := range q.waiting[:next] {
		w.wake()
	}
	q.waiting = slices.Delete(q.waiting, 0, next)
}
