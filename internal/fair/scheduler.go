package fair

import (
	"slices"
	"time"
)

const (
	// spareWindow is how long a change may still get a spare worker.
	spareWindow = time.Second
	// burstSize is how many of a namespace's changes must wait within spareWindow to be a burst. A burst gets no spare
	// workers, because it would use them up before the single edit that they are for.
	burstSize = 3
	// A namespace gets another spare worker when its previous one has finished, or has run for spareInterval.
	spareInterval = 250 * time.Millisecond
	// maxSpareStarts is the same limit over all namespaces.
	maxSpareStarts = 4
	// maxRecent bounds the changes that can overtake older ones.
	maxRecent = 256
)

// A Scheduler decides which waiting item gets a worker. It is not safe for concurrent use.
//
// It has two equal sets of workers. Of the shared ones, a namespace may hold half of what the others leave,
// and a cluster half of what its namespace may still take, so work that hangs leaves room for more. Only very many
// hanging flows fill them. The spare ones are for a change that has just been made and finds no shared one.
type Scheduler[T comparable] struct {
	workers int
	// changed and routine hold every waiting item between them. recent has the latest of changed, oldest first.
	changed, routine Queue[T]
	recent           []arrival[T]
	// nextLane is the one of recent, changed and routine that is tried first. They take turns, so that none starves.
	nextLane int

	running       map[T]run
	shared, spare usage
}

type arrival[T comparable] struct {
	item T
	flow Flow
	at   time.Time
}

type run struct {
	flow    Flow
	started time.Time
	spare   bool
}

// A usage counts busy workers.
type usage struct {
	total       int
	byNamespace map[string]int
	byFlow      map[Flow]int
}

func (u *usage) add(flow Flow, n int) {
	if u.byFlow == nil {
		u.byNamespace, u.byFlow = map[string]int{}, map[Flow]int{}
	}
	u.total += n
	if u.byNamespace[flow.Namespace] += n; u.byNamespace[flow.Namespace] == 0 {
		delete(u.byNamespace, flow.Namespace)
	}
	if u.byFlow[flow] += n; u.byFlow[flow] == 0 {
		delete(u.byFlow, flow)
	}
}

// NewScheduler returns a Scheduler that gives one namespace up to share of the shared workers.
func NewScheduler[T comparable](share int) *Scheduler[T] {
	return &Scheduler[T]{workers: 2 * share, running: map[T]run{}}
}

// Workers returns the most items that run at once.
func (s *Scheduler[T]) Workers() int { return 2 * s.workers }

// Len returns the number of waiting items.
func (s *Scheduler[T]) Len() int { return s.changed.Len() + s.routine.Len() }

// AddRoutine adds an item that is only due, such as a poll or a retry. The item must not be running.
func (s *Scheduler[T]) AddRoutine(flow Flow, item T) {
	if _, waiting := s.changed.Flow(item); !waiting {
		s.routine.Push(flow, item)
	}
}

// AddChange adds an item that something has changed for. The item must not be running.
func (s *Scheduler[T]) AddChange(flow Flow, item T, now time.Time) {
	s.routine.Remove(item)
	s.changed.Push(flow, item)
	s.dropRecent(item)
	if len(s.recent) == maxRecent {
		s.dropRecent(s.oldestOfBusiestNamespace())
	}
	s.recent = append(s.recent, arrival[T]{item, flow, now})
}

func (s *Scheduler[T]) dropRecent(item T) {
	s.recent = slices.DeleteFunc(s.recent, func(a arrival[T]) bool { return a.item == item })
}

// oldestOfBusiestNamespace picks from recent, so that one namespace's burst cannot push out another's change.
func (s *Scheduler[T]) oldestOfBusiestNamespace() (oldest T) {
	counts, most := map[string]int{}, 0
	for _, a := range slices.Backward(s.recent) {
		if counts[a.flow.Namespace]++; counts[a.flow.Namespace] >= most {
			oldest, most = a.item, counts[a.flow.Namespace]
		}
	}
	return oldest
}

// Ready reports whether Start would return an item. If not, that may change with the next Add or Done, or
// after the returned delay if that is not zero.
func (s *Scheduler[T]) Ready(now time.Time) (ready bool, retryAfter time.Duration) {
	if _, _, found := s.peek(now); found {
		return true, 0
	}
	retryAt := func(at time.Time) {
		if left := at.Sub(now); left > 0 && (retryAfter == 0 || left < retryAfter) {
			retryAfter = left
		}
	}
	for _, r := range s.running {
		if r.spare {
			retryAt(r.started.Add(spareInterval))
		}
	}
	for _, a := range s.recent {
		retryAt(a.at.Add(spareWindow))
	}
	return false, retryAfter
}

// Start removes the item whose turn it is, and counts it as running until Done.
func (s *Scheduler[T]) Start(now time.Time) (item T, found bool) {
	item, lane, found := s.peek(now)
	if !found {
		return item, false
	}
	s.nextLane = lane + 1
	queue := &s.routine
	if _, changed := s.changed.Flow(item); changed {
		queue = &s.changed
	}
	flow, _ := queue.Flow(item)
	queue.Take(item)
	s.dropRecent(item)
	r := run{flow: flow, started: now, spare: !s.admitsShared(flow)}
	s.running[item] = r
	s.usageOf(r).add(flow, 1)
	return item, true
}

// Done frees the worker of an item.
func (s *Scheduler[T]) Done(item T) {
	if r, running := s.running[item]; running {
		delete(s.running, item)
		s.usageOf(r).add(r.flow, -1)
	}
}

func (s *Scheduler[T]) usageOf(r run) *usage {
	if r.spare {
		return &s.spare
	}
	return &s.shared
}

func (s *Scheduler[T]) peek(now time.Time) (item T, lane int, found bool) {
	lanes := [...]func() (T, bool){
		func() (T, bool) { return s.peekRecent(now) },
		func() (T, bool) { return s.changed.Peek(s.admitsNamespace, s.admitsShared) },
		func() (T, bool) { return s.routine.Peek(s.admitsNamespace, s.admitsShared) },
	}
	for i := range lanes {
		lane = (s.nextLane + i) % len(lanes)
		if item, found = lanes[lane](); found {
			break
		}
	}
	return item, lane, found
}

// headroom is twice the number of shared workers that a namespace may still take.
func (s *Scheduler[T]) headroom(namespace string) int {
	return s.workers - s.shared.total - s.shared.byNamespace[namespace]
}

func (s *Scheduler[T]) admitsNamespace(namespace string) bool { return s.headroom(namespace) > 0 }

func (s *Scheduler[T]) admitsShared(flow Flow) bool {
	return 2*s.shared.byFlow[flow] < s.headroom(flow.Namespace)
}

// peekRecent returns the recent change of the least busy namespace and cluster, and among equals the newest.
// A user who has just made an edit then does not wait for a backlog.
func (s *Scheduler[T]) peekRecent(now time.Time) (item T, found bool) {
	if len(s.recent) == 0 {
		return item, false
	}
	admitsSpare := s.spareAdmission(now)
	var least [2]int
	var hasRoom bool
	for i, a := range s.recent {
		// In a backlog most changes are passed over, so that must be cheap.
		if i == 0 || a.flow.Namespace != s.recent[i-1].flow.Namespace {
			hasRoom = s.admitsNamespace(a.flow.Namespace)
		}
		if admitted := hasRoom && s.admitsShared(a.flow) || admitsSpare(a); !admitted {
			continue
		}
		busy := [2]int{s.shared.byNamespace[a.flow.Namespace] + s.spare.byNamespace[a.flow.Namespace], s.shared.byFlow[a.flow] + s.spare.byFlow[a.flow]}
		if !found || slices.Compare(busy[:], least[:]) <= 0 {
			item, found, least = a.item, true, busy
		}
	}
	return item, found
}

// spareAdmission returns a function that says whether a change may have a spare worker now.
// A namespace gets up to a fifth of those that the others leave, and a cluster about half of that.
func (s *Scheduler[T]) spareAdmission(now time.Time) func(arrival[T]) bool {
	var starting []string
	for _, r := range s.running {
		if r.spare && now.Sub(r.started) < spareInterval {
			starting = append(starting, r.flow.Namespace)
		}
	}
	inWindow := func(a arrival[T]) bool { return now.Sub(a.at) < spareWindow }
	waiting := map[string]int{}
	for _, a := range s.recent {
		if inWindow(a) {
			waiting[a.flow.Namespace]++
		}
	}
	return func(a arrival[T]) bool {
		namespace := a.flow.Namespace
		if !inWindow(a) || waiting[namespace] >= burstSize || len(starting) >= maxSpareStarts || slices.Contains(starting, namespace) {
			return false
		}
		return 5*s.spare.byFlow[a.flow] < s.workers-s.spare.total-4*s.spare.byNamespace[namespace]
	}
}
