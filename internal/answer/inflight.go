package answer

import (
	"context"
	"sync"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// The budget for answers that are being read or decoded. Whoever finds it used up waits.
const (
	clusterInFlight   = 20 << 20
	namespaceInFlight = 32 << 20
	totalInFlight     = 64 << 20
	// guaranteedInFlight is what a namespace gets even if others have used up the total.
	guaranteedInFlight = 2 << 20
	// maxOverdrafts is how many namespaces may each have one scope that exceeds the budget. The size of an answer is
	// not known in advance, so without that, half-read answers could use up the budget and wait for each other.
	maxOverdrafts = 2
)

var inFlight = newFlightBudget()

type flightBudget struct {
	mu          sync.Mutex
	total       int
	byNamespace map[string]int
	byFlow      map[fair.Flow]int
	// overdrafts holds, by namespace, the scope that the sums above leave out.
	overdrafts map[string]*scope
	waiting    fair.Queue[*scope]
}

func newFlightBudget() *flightBudget {
	return &flightBudget{byNamespace: map[string]int{}, byFlow: map[fair.Flow]int{}, overdrafts: map[string]*scope{}}
}

// A scope is a piece of work that reads answers one after another. It is charged for the largest of them until it ends.
type scope struct {
	flow fair.Flow
	// raising lets only one goroutine wait for the scope.
	raising sync.Mutex

	// The budget's lock guards the rest.
	charged, wanted int
	granted         chan struct{}
	ended           bool
}

type scopeKey struct{}

// WithScope returns a context whose answers stay charged to the budget until end is called, so that the charge covers their
// decoding and use. Its requests must be sent one after another. Within another scope it changes nothing.
func WithScope(ctx context.Context) (scoped context.Context, end func()) {
	if scopeOf(ctx) != nil {
		return ctx, func() {}
	}
	s := &scope{flow: fair.FlowOf(ctx)}
	return context.WithValue(ctx, scopeKey{}, s), func() { inFlight.end(s) }
}

// Detach returns a context without the scope and the form of ctx, for requests that are no part of its work.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(Expect(ctx, Typed), scopeKey{}, (*scope)(nil))
}

func scopeOf(ctx context.Context) *scope {
	s, _ := ctx.Value(scopeKey{}).(*scope)
	return s
}

// Reserve waits until the scope of ctx may use this much memory for something that it unpacks or decodes from an answer.
func Reserve(ctx context.Context, cost int) error {
	if cost > maxCost {
		return errTooCostly
	}
	if s := scopeOf(ctx); s != nil && cost > freeCost {
		return inFlight.raise(ctx, s, cost)
	}
	return nil
}

// raise waits until the scope is charged at least cost.
func (b *flightBudget) raise(ctx context.Context, s *scope, cost int) error {
	s.raising.Lock()
	defer s.raising.Unlock()
	granted := b.request(s, cost)
	if granted == nil {
		return nil
	}
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting.Remove(s)
		return errors.Wrap(ctx.Err(), "the answer was waiting for memory behind other large answers")
	}
}

// request returns nil if the scope need not wait, and else a channel that is closed when it has been charged.
func (b *flightBudget) request(s *scope, cost int) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.ended || cost <= s.charged || b.overdrafts[s.flow.Namespace] == s {
		return nil
	}
	// The margin saves a request for every read.
	if s.wanted = cost + freeCost; b.admits(s.flow) {
		b.grant(s)
		return nil
	}
	s.granted = make(chan struct{})
	b.waiting.Push(s.flow, s)
	return s.granted
}

func (b *flightBudget) admits(flow fair.Flow) bool {
	return b.hasRoom(flow) || b.overdrafts[flow.Namespace] == nil && len(b.overdrafts) < maxOverdrafts
}

func (b *flightBudget) hasRoom(flow fair.Flow) bool {
	used := b.byNamespace[flow.Namespace]
	return used < guaranteedInFlight || b.byFlow[flow] < clusterInFlight && used < namespaceInFlight && b.total < totalInFlight
}

func (b *flightBudget) grant(s *scope) {
	if b.hasRoom(s.flow) {
		b.charge(s, s.wanted)
		return
	}
	b.charge(s, 0)
	b.overdrafts[s.flow.Namespace] = s
}

func (b *flightBudget) charge(s *scope, cost int) {
	change := cost - s.charged
	s.charged = cost
	b.total += change
	addTo(b.byNamespace, s.flow.Namespace, change)
	addTo(b.byFlow, s.flow, change)
}

func addTo[K comparable](sums map[K]int, key K, change int) {
	if sums[key] += change; sums[key] == 0 {
		delete(sums, key)
	}
}

// end frees a scope's charge, and admits those that wait in the order of their turns.
func (b *flightBudget) end(s *scope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.ended = true; s.wanted == 0 {
		return
	}
	b.waiting.Remove(s)
	b.charge(s, 0)
	if b.overdrafts[s.flow.Namespace] == s {
		delete(b.overdrafts, s.flow.Namespace)
	}
	for {
		next, found := b.waiting.Peek(func(string) bool { return true }, b.admits)
		if !found {
			return
		}
		b.waiting.Take(next)
		b.grant(next)
		close(next.granted)
	}
}
