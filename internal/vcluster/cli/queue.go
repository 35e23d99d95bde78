package cli

import (
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const (
	// maxSlots bounds memory: an install and its helm take about 155 MiB.
	maxSlots = 3
	// maxSlotsPerTenant leaves a slot for other tenants while one tenant's commands hang.
	maxSlotsPerTenant = maxSlots - 1
	// reservationTime is how long a slot is kept for a waiter that was notified. The waiter may no longer need it.
	reservationTime = 2 * time.Second
)

// A Queue limits how many virtual clusters are changed at once, and allows one in each host namespace.
// The CLI has its own check for a second cluster in a namespace, but that misses one that is still
// being installed. Callers never block: those without a slot are notified when it is their turn,
// and flows take turns. The zero value is ready to use.
type Queue struct {
	mu sync.Mutex
	// slots holds the slots that are in use or reserved, by host namespace.
	slots   map[string]*slot
	order   fair.Queue[string]
	waiters map[string]Waiter
}

// A Waiter asks for a slot.
type Waiter struct {
	// ID is the same in every attempt of one caller.
	ID string
	// HostNamespace identifies the host and the namespace in it.
	HostNamespace string
	Flow          fair.Flow
	// Notify is called once when the caller should try again. It must not block.
	Notify func()
}

type slot struct {
	holder Waiter
	// reservation frees the slot, and is nil once the holder has taken it.
	reservation *time.Timer
	// blocked holds the IDs of the waiters whose turn came while this slot had their host namespace.
	blocked []string
}

// TryAcquire takes a slot and returns the function that releases it. If it cannot, it queues the waiter.
func (q *Queue) TryAcquire(w Waiter) (release func(), ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.slots == nil {
		q.slots, q.waiters = map[string]*slot{}, map[string]Waiter{}
	}
	if q.reservedFor(w) == nil {
		q.waiters[w.ID] = w
		q.order.Push(w.Flow, w.ID)
		q.reserveFreeSlots(w.ID)
	}
	s := q.reservedFor(w)
	if s == nil {
		return nil, false
	}
	s.reservation.Stop()
	s.reservation = nil
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.free(s)
	}, true
}

func (q *Queue) reservedFor(w Waiter) *slot {
	if s := q.slots[w.HostNamespace]; s != nil && s.holder.ID == w.ID && s.reservation != nil {
		return s
	}
	return nil
}

func (q *Queue) free(s *slot) {
	delete(q.slots, s.holder.HostNamespace)
	for _, id := range s.blocked {
		if w, waiting := q.waiters[id]; waiting {
			q.order.Push(w.Flow, id)
		}
	}
	q.reserveFreeSlots("")
}

// reserveFreeSlots gives the free slots to the waiters whose turn it is, and notifies all but caller.
func (q *Queue) reserveFreeSlots(caller string) {
	for id, found := q.next(); found; id, found = q.next() {
		w := q.waiters[id]
		if s := q.slots[w.HostNamespace]; s != nil {
			q.order.Remove(id)
			s.blocked = append(s.blocked, id)
			continue
		}
		q.order.Take(id)
		delete(q.waiters, id)
		s := &slot{holder: w}
		s.reservation = time.AfterFunc(reservationTime, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if s.reservation != nil {
				q.free(s)
			}
		})
		q.slots[w.HostNamespace] = s
		if id != caller {
			w.Notify()
		}
	}
}

// next prefers a namespace that has no slot, and then a cluster that has none.
func (q *Queue) next() (id string, found bool) {
	if len(q.slots) >= maxSlots {
		return "", false
	}
	byNamespace, byFlow := map[string]int{}, map[fair.Flow]int{}
	for _, s := range q.slots {
		byNamespace[s.holder.Flow.Namespace]++
		byFlow[s.holder.Flow]++
	}
	for _, limit := range []struct{ namespace, flow int }{{1, 1}, {maxSlotsPerTenant, 1}, {maxSlotsPerTenant, maxSlots}} {
		id, found = q.order.Peek(
			func(namespace string) bool { return byNamespace[namespace] < limit.namespace },
			func(flow fair.Flow) bool { return byFlow[flow] < limit.flow },
		)
		if found {
			break
		}
	}
	return id, found
}
