package bundle

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// backlogAfter is how long a bundle without a known change may take to reach the Waitlist before others wait for it.
const backlogAfter = time.Second

// A backlog holds the bundles whose inputs the Waitlist may not have seen. An object may be moving to one of them, so
// the other bundles of that namespace remove nothing from that cluster. It is safe for concurrent use.
type backlog struct {
	mu          sync.Mutex
	byNamespace map[string]map[*rendering]backlogEntry
	flows       map[fair.Flow]*flowTarget
}

// A flowTarget holds the cluster that a flow last led to, for as long as one of its bundles is left.
type flowTarget struct {
	cluster remote.Identity
	bundles sets.Set[*rendering]
}

type backlogEntry struct {
	cluster remote.Identity
	// changedAt is the time of its oldest change, or else when it entered. from is when others begin to wait for it.
	changedAt, from time.Time
}

func (b *backlog) enter(r *rendering, cluster remote.Identity, changedAt time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNamespace == nil {
		b.byNamespace, b.flows = map[string]map[*rendering]backlogEntry{}, map[fair.Flow]*flowTarget{}
	}
	if b.flows[r.flow] == nil {
		b.flows[r.flow] = &flowTarget{bundles: sets.New[*rendering]()}
	}
	b.flows[r.flow].cluster = cluster
	b.flows[r.flow].bundles.Insert(r)
	entries := b.byNamespace[r.flow.Namespace]
	if entries == nil {
		entries = map[*rendering]backlogEntry{}
		b.byNamespace[r.flow.Namespace] = entries
	}
	entry, entered := entries[r]
	if entry.cluster = cluster; !entered {
		now := time.Now()
		entry.changedAt, entry.from = cmp.Or(changedAt, now), now.Add(backlogAfter)
	}
	entries[r] = entry
}

// stay makes others wait for a bundle from now on, if it has entered.
func (b *backlog) stay(r *rendering) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if entry, entered := b.byNamespace[r.flow.Namespace][r]; entered {
		entry.from = time.Time{}
		b.byNamespace[r.flow.Namespace][r] = entry
	}
}

func (b *backlog) leave(r *rendering) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.byNamespace[r.flow.Namespace], r); len(b.byNamespace[r.flow.Namespace]) == 0 {
		delete(b.byNamespace, r.flow.Namespace)
	}
}

// leaveFlow says that a bundle has gone, or is about to name its cluster in another way.
func (b *backlog) leaveFlow(r *rendering) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if target := b.flows[r.flow]; target != nil && target.bundles.Delete(r).Len() == 0 {
		delete(b.flows, r.flow)
	}
}

// holdsUp reports whether r must wait for another bundle: one in the backlog that changed before
// a time, or one that has yet to enter it and is in a flow that is not known to lead elsewhere.
func (b *backlog) holdsUp(r *rendering, cluster remote.Identity, before time.Time, pending []fair.Flow) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, flow := range pending {
		if target := b.flows[flow]; target == nil || target.cluster.Same(cluster) {
			return true
		}
	}
	now := time.Now()
	for other, entry := range b.byNamespace[r.flow.Namespace] {
		if other != r && !now.Before(entry.from) && entry.changedAt.Before(before) && entry.cluster.Same(cluster) {
			return true
		}
	}
	return false
}

// EnterBacklog says that the bundle is about to read its inputs, which may take long, for a cluster. It leaves the
// backlog once they turn out unchanged or have been diffed, or at the end of a reconcile that is not queued.
// changedAt is zero unless its spec or an input has changed, in which case others wait for it at once.
func (c *Cache) EnterBacklog(ctx context.Context, renders *Renders, cluster remote.Identity, changedAt time.Time) {
	r := &c.rendering
	c.Attach(ctx, renders)
	if renders.backlog.enter(r, cluster, changedAt); !changedAt.IsZero() {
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
