package render

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const (
	// These limit the children that are suspended at once, and the memory of their own that they keep meanwhile.
	maxSuspended      = 2
	maxSuspendedBytes = 24 << 20
	// maxOvertaking is how much time urgent renders may take from the others before one of those runs to its end.
	maxOvertaking = 30 * time.Second
)

var errPreempted = errors.New("the render has made way for another")

// A scheduler decides which renders run. Namespaces take turns, and so do the clusters of a namespace. A new render
// of a namespace that has asked for little goes first (priority.go), and takes the slot of a running one if it must.
// That one is suspended if its child is small, and otherwise killed and started again later.
type scheduler struct {
	slots int
	// grace is how long a render runs before a newer one of the same priority may preempt it.
	grace time.Duration

	mu      sync.Mutex
	waiting fair.Queue[*ticket]
	// recent are the waiting tickets that may still have a priority.
	recent, running, suspended []*ticket
	accounts                   accounts
	// overtaken is the time that waiting renders have lost to urgent ones since a render last ended in its turn.
	overtaken time.Duration
	timer     *time.Timer
}

// A suspendable is a running child.
type suspendable interface {
	// suspend stops the child and returns its memory, unless that is above limit.
	suspend(limit int64) (bytes int64, ok bool)
	resume()
}

// A claim says whose render wants a slot.
type claim struct {
	flow      fair.Flow
	submitted time.Time
	proven    bool
	// minRun is how long it may run before it is preempted.
	minRun time.Duration
}

// A ticket is one render's place in a scheduler. The scheduler's lock guards it.
type ticket struct {
	claim

	namespace, cluster *account
	granted            chan struct{}
	// abort ends the attempt, and child is its process once that has started.
	abort context.CancelCauseFunc
	child suspendable
	// These are set when it gets a slot. A protected ticket is not preempted.
	since     time.Time
	priority  priority
	protected bool
	// early means that it had a priority then, even if it was its turn too.
	early bool
	// suspendedBytes is the memory of its child while that is suspended.
	suspendedBytes int64
}

// An attempt renders once. It passes its child to attach, and nil when it is done with that.
// It reports whether its time was wasted on a runaway.
type attempt func(ctx context.Context, attach func(suspendable)) (wasted bool, err error)

// run calls render when it is the claim's turn, and again if that attempt was killed to make way for another.
func (s *scheduler) run(ctx context.Context, c claim, render attempt) (err error) {
	t, wasted := s.open(c), false
	defer func() { s.close(t, wasted) }()
	for {
		attemptCtx, abort := context.WithCancelCause(ctx)
		select {
		case <-s.enqueue(t, abort):
			wasted, err = render(attemptCtx, func(child suspendable) { s.attach(t, child) })
		case <-ctx.Done():
			err = errors.Wrap(context.Cause(ctx), "cannot render")
		}
		if abort(nil); !errors.Is(err, errPreempted) {
			return err
		}
	}
}

func (s *scheduler) open(c claim) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &ticket{claim: c}
	t.namespace, t.cluster = s.accounts.open(c.flow)
	return t
}

func (s *scheduler) enqueue(t *ticket, abort context.CancelCauseFunc) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.abort, t.child, t.granted = abort, nil, make(chan struct{})
	s.waiting.Push(t.flow, t)
	s.recent = append(s.recent, t)
	s.dispatch()
	return t.granted
}

func (s *scheduler) attach(t *ticket, child suspendable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.child != nil && slices.Contains(s.suspended, t) {
		// It was suspended just as it finished or died. The child may be reused, and a retry must wait for a slot.
		t.child.resume()
		t.abort(errPreempted)
		s.withdraw(t)
	}
	t.child = child
}

func (s *scheduler) withdraw(t *ticket) {
	s.waiting.Remove(t)
	s.recent, s.suspended = without(s.recent, t), without(s.suspended, t)
}

func (s *scheduler) close(t *ticket, wasted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.running, t) {
		if s.stop(t); !t.early {
			s.overtaken = 0
		}
	}
	s.withdraw(t)
	s.accounts.close(t.flow, wasted)
	s.dispatch()
}

// dispatch fills the free slots, and then lets urgent renders preempt others.
func (s *scheduler) dispatch() {
	now := time.Now()
	s.recent = slices.DeleteFunc(s.recent, func(t *ticket) bool { return t.priorityAt(now) == inTurn })
	for s.waiting.Len() > 0 && len(s.running) < s.slots {
		s.startNext(now)
	}
	for s.preempt(now) {
		continue
	}
	if s.waiting.Len() == 0 {
		s.overtaken = 0
	}
}

func (s *scheduler) startNext(now time.Time) {
	starving := s.overtaken >= maxOvertaking
	if t := mostUrgent(s.recent, now); t != nil && t.priorityAt(now) >= lightNamespace && !starving {
		s.start(t, t.priorityAt(now))
		return
	}
	t := s.nextInTurn(starving)
	s.start(t, inTurn)
	t.protected = starving
}

// nextInTurn prefers a suspended render, which holds memory. In the next namespace, a cluster that has asked for little goes first.
func (s *scheduler) nextInTurn(strictly bool) *ticket {
	if len(s.suspended) > 0 {
		return s.suspended[0]
	}
	next, _ := s.waiting.Peek(func(string) bool { return true }, func(fair.Flow) bool { return true })
	if i := slices.IndexFunc(s.recent, func(t *ticket) bool { return t.namespace == next.namespace }); i >= 0 && !next.cluster.light() && !strictly {
		return s.recent[i]
	}
	return next
}

// preempt gives the most urgent waiting render the slot of another, if it may have one.
func (s *scheduler) preempt(now time.Time) bool {
	urgent := mostUrgent(s.recent, now)
	if urgent == nil {
		return false
	}
	for _, t := range slices.SortedFunc(slices.Values(s.running), byPriorityAndAge) {
		switch after, ok := urgent.mayPreempt(t, now, s.grace); {
		case !ok:
		case after > 0:
			s.dispatchAfter(after)
		default:
			s.displace(t)
			s.start(urgent, urgent.priorityAt(now))
			return true
		}
	}
	return false
}

func (s *scheduler) dispatchAfter(delay time.Duration) {
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dispatch()
	})
}

// displace takes a render's slot. A killed render comes back through enqueue.
func (s *scheduler) displace(t *ticket) {
	ran, room := s.stop(t), int64(maxSuspendedBytes)
	for _, other := range s.suspended {
		room -= other.suspendedBytes
	}
	if t.child != nil && len(s.suspended) < maxSuspended {
		var ok bool
		if t.suspendedBytes, ok = t.child.suspend(room); ok {
			s.suspended, s.recent = append(s.suspended, t), append(s.recent, t)
			s.waiting.Push(t.flow, t)
			return
		}
	}
	if t.abort(errPreempted); !t.early {
		s.overtaken += ran
	}
}

func (s *scheduler) start(t *ticket, p priority) {
	s.waiting.Take(t)
	s.recent, s.running = without(s.recent, t), append(s.running, t)
	t.since, t.priority, t.protected = time.Now(), p, false
	t.early = t.priorityAt(t.since) != inTurn
	if slices.Contains(s.suspended, t) {
		s.suspended = without(s.suspended, t)
		t.child.resume()
	} else {
		close(t.granted)
	}
}

// stop frees a render's slot, and charges it the time for which it had that.
func (s *scheduler) stop(t *ticket) time.Duration {
	ran := time.Since(t.since)
	s.running = without(s.running, t)
	t.namespace.used += ran
	t.cluster.used += ran
	if t.early {
		s.overtaken += ran
	}
	return ran
}

func without(tickets []*ticket, t *ticket) []*ticket {
	return slices.DeleteFunc(tickets, func(other *ticket) bool { return other == t })
}
