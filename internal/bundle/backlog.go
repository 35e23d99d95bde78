package bundle

import (
	"cmp"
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
	cluster *remote.Identity
	bundles sets.Set[*rendering]
}

// A BacklogItem describes a bundle that enters the backlog.
type BacklogItem struct {
	Name string
	// Cluster is nil until the first probe has ended, as one cluster may have several addresses.
	Cluster *remote.Identity
	// ChangedAt is zero unless the bundle's spec or an input has changed, in which case others wait for it at once.
	ChangedAt time.Time
}

// A backlogEntry's ChangedAt is the time of the bundle's oldest change, or else when it entered.
type backlogEntry struct {
	BacklogItem

	// from is when others begin to wait for it.
	from time.Time
}

func (b *backlog) enter(r *rendering, item BacklogItem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNamespace == nil {
		b.byNamespace, b.flows = map[string]map[*rendering]backlogEntry{}, map[fair.Flow]*flowTarget{}
	}
	if b.flows[r.flow] == nil {
		b.flows[r.flow] = &flowTarget{bundles: sets.New[*rendering]()}
	}
	b.flows[r.flow].cluster = item.Cluster
	b.flows[r.flow].bundles.Insert(r)
	entries := b.byNamespace[r.flow.Namespace]
	if entries == nil {
		entries = map[*rendering]backlogEntry{}
		b.byNamespace[r.flow.Namespace] = entries
	}
	entry, entered := entries[r]
	if entry.Name, entry.Cluster = item.Name, item.Cluster; !entered {
		now := time.Now()
		entry.ChangedAt, entry.from = cmp.Or(item.ChangedAt, now), now.Add(backlogAfter)
	}
	if !item.ChangedAt.IsZero() {
		entry.from = time.Time{}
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

// blockers returns the names of the bundles that r must wait for: those in the backlog that changed before a time,
// and those that have yet to enter it. It leaves out the ones that are known to be for another cluster.
func (b *backlog) blockers(r *rendering, cluster remote.Identity, before time.Time, pending map[string]fair.Flow) (names []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mayBeSame := func(other *remote.Identity) bool { return other == nil || other.Same(cluster) }
	for name, flow := range pending {
		if target := b.flows[flow]; target == nil || mayBeSame(target.cluster) {
			names = append(names, name)
		}
	}
	now := time.Now()
	for other, entry := range b.byNamespace[r.flow.Namespace] {
		if other != r && !now.Before(entry.from) && entry.ChangedAt.Before(before) && mayBeSame(entry.Cluster) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// EnterBacklog says that the bundle is about to read its inputs, which may take long. It leaves the backlog once they
// turn out unchanged or have been diffed, or at the end of a reconcile that is neither queued nor awaits the first probe.
func (c *Cache) EnterBacklog(item BacklogItem) {
	r := &c.rendering
	r.connecting = item.Cluster == nil
	r.renders.backlog.enter(r, item)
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
