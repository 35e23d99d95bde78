package bundle

import (
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// backlogPoll is how often a prune looks whether the backlog of its cluster has gone.
const backlogPoll = time.Second

// A backlog counts, for each flow, the bundles that are queued with a render that the Waitlist has not seen.
// An object may be moving to one of them, so the flow's prunes wait. It is safe for concurrent use.
type backlog struct {
	mu     sync.Mutex
	queued map[fair.Flow]int
}

func (b *backlog) add(flow fair.Flow, count int) (total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queued == nil {
		b.queued = map[fair.Flow]int{}
	}
	if b.queued[flow] += count; b.queued[flow] == 0 {
		delete(b.queued, flow)
	}
	return b.queued[flow]
}

// setBacklogged puts the bundle in the backlog of its flow, or takes it out.
func (r *rendering) setBacklogged(backlogged bool) {
	if r.backloggedIn != nil {
		defer r.renders.backlog.add(*r.backloggedIn, -1)
	}
	if r.backloggedIn = nil; backlogged {
		r.backloggedIn = new(r.flow)
		r.renders.backlog.add(r.flow, 1)
	}
}

// checkBacklog returns a problem while another bundle of the flow is in the backlog.
func (r *rendering) checkBacklog() *problem {
	if r.renders == nil {
		return nil
	}
	if r.setBacklogged(false); r.renders.backlog.add(r.flow, 0) == 0 {
		return nil
	}
	p := newProblem(ReasonPruning, "nothing is deleted while other bundles for this cluster wait for their turn, as an object may be moving to one of them")
	p.retryAfter = backlogPoll
	return p
}
