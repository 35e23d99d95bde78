package bundle

import (
	"context"
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// backlogAfter is how long a bundle without a known change may take to reach the Waitlist before others wait for it.
	backlogAfter = time.Second
	// backlogPoll is how often a removal looks whether the backlog of its cluster has gone.
	backlogPoll = time.Second
)

// A backlog holds the bundles whose inputs the Waitlist may not have seen. An object may be moving to one of them, so
// the other bundles of that namespace remove nothing from that cluster. It is safe for concurrent use.
type backlog struct {
	mu          sync.Mutex
	byNamespace map[string]map[*rendering]backlogEntry
	// clusters holds the cluster that each flow last led to.
	clusters map[fair.Flow]remote.Identity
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
		b.byNamespace, b.clusters = map[string]map[*rendering]backlogEntry{}, map[fair.Flow]remote.Identity{}
	}
	b.clusters[r.flow] = cluster
	entries := b.byNamespace[r.flow.Namespace]
	if entries == nil {
		entries = map[*rendering]backlogEntry{}
		b.byNamespace[r.flow.Namespace] = entries
	}
	entry, entered := entries[r]
	if entry.cluster = cluster; !entered {
		entry.from = time.Now().Add(backlogAfter)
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

// forget drops the cluster of a flow. Any bundle that is still in the flow sets it again.
func (b *backlog) forget(flow fair.Flow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.clusters, flow)
}

// holdsUp reports whether r must wait for another bundle: one in the backlog, or one
// that has yet to enter it and is in a flow that is not known to lead elsewhere.
func (b *backlog) holdsUp(r *rendering, cluster remote.Identity, pending []fair.Flow) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, flow := range pending {
		if other, known := b.clusters[flow]; !known || other.Same(cluster) {
			return true
		}
	}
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
// If its spec or an input has changed, others wait for it at once.
func (c *Cache) EnterBacklog(ctx context.Context, renders *Renders, cluster remote.Identity, changed bool) {
	r := &c.rendering
	r.attach(ctx, renders)
	if renders.backlog.enter(r, cluster); changed {
		renders.backlog.stay(r)
	}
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

// hasBacklog reports whether another bundle may yet want an object of this cluster. A bundle is pending, then in the
// backlog and then on the Waitlist. They must be asked in that order, or one that moves on meanwhile is missed.
func (e *Engine) hasBacklog() bool {
	c, r := e.config, &e.config.Cache.rendering
	return r.renders != nil && r.renders.backlog.holdsUp(r, c.Target.Identity, c.Peers.PendingFlows())
}

// checkBacklog returns a problem with that reason if there was a backlog when the candidates were resolved.
func (p *pruner) checkBacklog(reason Reason) *problem {
	if !p.backlogged {
		return nil
	}
	held := newProblem(reason, "nothing is deleted while other bundles for this cluster wait for their turn, as an object may be moving to one of them")
	held.retryAfter = backlogPoll
	return held
}
