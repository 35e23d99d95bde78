package cli

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxSlots bounds memory: an install and its helm take about 155 MiB.
	maxSlots = 3
	// notifyInterval is how long a notified waiter has to take a free slot before the next waiter is notified.
	notifyInterval = time.Second
)

// A Queue limits how many virtual clusters are changed at once, and allows one in each host namespace.
// The CLI has its own check for a second cluster in a namespace, but that misses one that is still
// being installed. Callers never block: those without a slot are notified in the order they arrived.
// The zero value is ready to use.
type Queue struct {
	mu sync.Mutex
	// active holds the namespaces that have a slot.
	active      map[string]bool
	waiting     []waiter
	notifyAgain *time.Timer
}

type waiter struct {
	id     string
	notify func()
}

// TryAcquire takes a slot for a namespace, and returns the function that releases it. If it cannot, it queues
// the caller under id, and calls notify once when the caller should try again. notify must not block.
func (q *Queue) TryAcquire(namespace, id string, notify func()) (release func(), ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(w waiter) bool { return w.id == id })
	if len(q.active) >= maxSlots || q.active[namespace] {
		if i < 0 {
			q.waiting = append(q.waiting, waiter{id, notify})
		}
		return nil, false
	}
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	if q.active == nil {
		q.active = map[string]bool{}
	}
	q.active[namespace] = true
	return func() { q.release(namespace) }, true
}

func (q *Queue) release(namespace string) {
	q.mu.Lock()
	delete(q.active, namespace)
	q.mu.Unlock()
	q.notifyWaiters()
}

// notifyWaiters notifies one waiter for each free slot. A waiter may no longer
// need its slot, so this is repeated for as long as others are waiting.
func (q *Queue) notifyWaiters() {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := min(len(q.waiting), maxSlots-len(q.active))
	for _, w := range q.waiting[:next] {
		w.notify()
	}
	q.waiting = slices.Delete(q.waiting, 0, next)
	if q.notifyAgain != nil {
		q.notifyAgain.Stop()
	}
	if next > 0 && len(q.waiting) > 0 {
		q.notifyAgain = time.AfterFunc(notifyInterval, q.notifyWaiters)
	}
}
