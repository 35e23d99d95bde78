package bundle

import (
	"sync"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// A memoryPool shares memory that cannot be dropped while it is in use. Nothing blocks: a reservation that does
// not fit is queued, and its owner is woken when it is granted. It is safe for concurrent use.
//
// A reservation is granted while its cluster, its namespace and the pool are each below their share, whatever its
// own size, so a large one does not starve. A namespace that has nothing yet may use a reserve of the pool's size again.
// What a namespace holds beyond its share does not count against the others.
type memoryPool struct {
	perCluster, perNamespace, shared int

	mu          sync.Mutex
	waiting     fair.Queue[*reservation]
	used        int // The sum of byNamespace, each up to perNamespace.
	byNamespace map[string]int
	byCluster   map[fair.Flow]int
}

// A reservation is a claim on a memoryPool, whose lock guards it.
type reservation struct {
	pool    *memoryPool
	flow    fair.Flow
	bytes   int
	granted bool
	wake    func()
}

// reserve returns a reservation. If that is not granted at once, wake is called when it is.
func (p *memoryPool) reserve(flow fair.Flow, bytes int, wake func()) *reservation {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byNamespace == nil {
		p.byNamespace, p.byCluster = map[string]int{}, map[fair.Flow]int{}
	}
	r := &reservation{pool: p, flow: flow, bytes: max(bytes, 1)}
	p.waiting.Push(flow, r)
	p.grant()
	r.wake = wake
	return r
}

func (p *memoryPool) grant() {
	admitNamespace := func(namespace string) bool {
		used := p.byNamespace[namespace]
		return used < p.perNamespace && p.used < p.shared || used == 0 && p.used < 2*p.shared
	}
	for {
		r, found := p.waiting.Peek(admitNamespace, func(flow fair.Flow) bool { return p.byCluster[flow] < p.perCluster })
		if !found {
			return
		}
		p.waiting.Take(r)
		p.charge(r.flow, r.bytes)
		if r.granted = true; r.wake != nil {
			r.wake()
		}
	}
}

func (p *memoryPool) charge(flow fair.Flow, bytes int) {
	before := p.byNamespace[flow.Namespace]
	p.used += min(before+bytes, p.perNamespace) - min(before, p.perNamespace)
	if p.byNamespace[flow.Namespace] += bytes; p.byNamespace[flow.Namespace] == 0 {
		delete(p.byNamespace, flow.Namespace)
	}
	if p.byCluster[flow] += bytes; p.byCluster[flow] == 0 {
		delete(p.byCluster, flow)
	}
}

// renew returns a reservation of so many bytes, and whether it is granted. That is r, with its place in the queue, if r is for the same.
func (p *memoryPool) renew(r *reservation, flow fair.Flow, bytes int, wake func()) (_ *reservation, granted bool) {
	if r == nil || r.pool != p || r.flow != flow || r.bytes != max(bytes, 1) {
		r.release()
		r = p.reserve(flow, bytes, wake)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return r, r.granted
}

// release gives the memory back, or leaves the queue. r may be nil.
func (r *reservation) release() {
	if r == nil {
		return
	}
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting.Remove(r); r.granted {
		r.granted = false
		p.charge(r.flow, -r.bytes)
		p.grant()
	}
}
