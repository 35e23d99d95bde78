package bundle

import (
	"context"
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// BacklogAfter is how long a bundle may take to reach the Waitlist before others wait for it.
	BacklogAfter = time.Second
	// backlogPoll is how often a removal looks whether the backlog of its cluster has gone.
	backlogPoll = time.Second
)

// A backlog holds the bundles whose inputs the Waitlist may not have seen. An object may be moving to one of them, so
// the other bundles of that namespace remove nothing from that cluster. It is safe for concurrent use.
type backlog struct {
	mu          sync.Mutex
	byNamespace map[string]map[*rendering]backlogEntry
}

type backlogEntry struct {
	cluster remote.Identity
	// from is when others begin to wait for it.
	from time.Time
}

func (b *backlog) enter(r *rendering, cluster remote.Identity) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNamespace == nil {
		b.byNamespace = map[string]map[*rendering]backlogEntry{}
	}
	entries := b.byNamespace[r.flow.Namespace]
	if entries == nil {
		entries = map[*rendering]backlogEntry{}
		b.byNamespace[r.flow.Namespace] = entries
	}
	entry, entered := entries[r]
	if entry.cluster = cluster; !entered {
		entry.from = time.Now().Add(BacklogAfter)
	}
	entries[r] = entry
}

// stay makes others wait for a bundle from now on, if it has entered.
func (b *backlog) stay(r *rendering) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if entry, entered := b.byNamespace[r.flow.Namespace][r]; entered {
		b.byNamespace[r.flow.Namespace][r] = backlogEntry{cluster: entry.cluster}
	}
}

func (b *backlog) leave(r *rendering) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.byNamespace[r.flow.Namespace], r); len(b.byNamespace[r.flow.Namespace]) == 0 {
		delete(b.byNamespace, r.flow.Namespace)
	}
}

// holdsUp reports whether r must wait for another bundle.
func (b *backlog) holdsUp(r *rendering, cluster remote.Identity) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	for other, entry := range b.byNamespace[r.flow.Namespace] {
		if other != r && !now.Before(entry.from) && entry.cluster.Same(cluster) {
			return true
		}
	}
	return false
}

// EnterBacklog says that the bundle is about to read its inputs, which may take long, for a cluster. It leaves the
// backlog once they turn out unchanged or have been diffed, or at the end of a reconcile that is not queued.
func (c *Cache) EnterBacklog(ctx context.Context, renders *Renders, cluster remote.Identity) {
	c.rendering.renders, c.rendering.flow = renders, fair.FlowOf(ctx)
	renders.backlog.enter(&c.rendering, cluster)
}

// NoteInputsQueued says that the inputs could not be read yet for lack of memory, so the bundle stays in the backlog.
func (c *Cache) NoteInputsQueued() { c.rendering.inputsQueued = true }

// setBacklogged keeps a bundle that has entered the backlog in it, or takes it out.
func (r *rendering) setBacklogged(backlogged bool) {
	switch {
	case r.renders == nil:
	case backlogged:
		r.renders.backlog.stay(r)
	default:
		r.renders.backlog.leave(r)
	}
}

// checkBacklog returns a problem while another bundle for the cluster waits for a worker, or is in the backlog.
func (e *Engine) checkBacklog() *problem {
	c := e.config
	if r := &c.Cache.rendering; !c.Peers.AwaitWorkers() && (r.renders == nil || !r.renders.backlog.holdsUp(r, c.Target.Identity)) {
		return nil
	}
	p := newProblem(ReasonPruning, "nothing is deleted while other bundles for this cluster wait for their turn, as an object may be moving to one of them")
	p.retryAfter = backlogPoll
	return p
}
