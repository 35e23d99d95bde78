package bundle

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// updateWaitlist tells the other bundles what the latest render has and lacks, even if it cannot be applied yet.
func (e *Engine) updateWaitlist() {
	c := e.config
	entry := *e.pruner.rules.giver
	entry.wanted, entry.leaving = map[inventory.ID]uint32{}, map[inventory.ID]uint32{}
	entry.duplicate = e.isDuplicate()
	if c.Spec.Allow.Update {
		for _, o := range e.latestObjects() {
			if !c.Inventory.Entries[o.ID].Owned || o.problem.isOwnerConflict() {
				entry.wanted[o.ID] = o.live.UIDDigest()
			}
		}
		for _, candidate := range e.latestPruner().candidates {
			entry.leaving[candidate.id] = candidate.entry.UIDDigest
		}
	}
	c.Waitlist.set(&entry)
	c.Cache.rendering.setBacklogged(false)
}

// unsavedHandOvers holds the objects that a bundle has received, until an inventory that accounts for them is known to be saved.
type unsavedHandOvers struct {
	entries map[inventory.ID]inventory.Entry
	// staged means that the inventory which was last encoded accounts for them.
	staged bool
}

// noteLoaded takes whether the stored inventory is the one that was last encoded.
func (u *unsavedHandOvers) noteLoaded(asEncoded bool) {
	if u.staged && asEncoded {
		u.entries = nil
	}
	u.staged = false
}

// receive adds the objects that other bundles have handed over to the inventory. It reports whether another is on its way.
func (e *Engine) receive() (inFlight bool) {
	c := e.config
	received, inFlight := c.Waitlist.receive(c.Cache)
	unsaved := &c.Cache.handedOver
	if len(received) > 0 {
		if unsaved.entries == nil {
			unsaved.entries = map[inventory.ID]inventory.Entry{}
		}
		maps.Copy(unsaved.entries, received)
	}
	for id, entry := range unsaved.entries {
		if listed := c.Inventory.Entries[id]; !listed.Owned || listed.UIDDigest != entry.UIDDigest {
			c.Inventory.Entries[id] = entry
		}
	}
	return inFlight
}

// handOverEarly gives other bundles the objects that they want, while the prune still waits for an apply or a dependency.
// That wait may be for the hand-over itself, as when two bundles exchange objects. It deletes nothing.
func (e *Engine) handOverEarly(ctx context.Context) error {
	if spec := e.config.Spec; !spec.Allow.Update || len(e.latestObjects()) == 0 && !spec.Prune.AllowEmpty {
		return nil
	}
	p := e.latestPruner()
	p.candidates = slices.DeleteFunc(p.candidates, func(c *pruneCandidate) bool {
		return p.rules.receiverOf(c) == nil || p.inventory.isRevoking(c.id)
	})
	if len(p.candidates) == 0 {
		return nil
	}
	if unsettled := e.gate.check(ctx, ReasonPruning); unsettled != nil {
		p.recorder.RequeueWithin(unsettled.retryAfter)
		return nil
	}
	p.resolvePrunes(ctx)
	p.candidates = slices.DeleteFunc(p.candidates, func(c *pruneCandidate) bool { return c.problem == nil && c.action != releaseObject })
	if !slices.ContainsFunc(p.candidates, (*pruneCandidate).due) {
		e.pruner.replaceCandidates(p.candidates)
		return nil
	}
	if err := p.confirmCluster(ctx); err != nil {
		return err
	}
	forEachParallel(ctx, p.candidates, p.budget.mayWrite, func(c *pruneCandidate) {
		if c.due() {
			p.setError(c, p.remove(ctx, c))
		}
	})
	p.dropFinished()
	p.recordEvents()
	e.pruner.replaceCandidates(p.candidates)
	return nil
}

// replaceCandidates takes in the candidates that another pruner has handled, so that they are reported.
func (p *pruner) replaceCandidates(handled []*pruneCandidate) {
	ids := sets.New[inventory.ID]()
	for _, c := range handled {
		ids.Insert(c.id)
	}
	p.candidates = append(slices.DeleteFunc(p.candidates, func(c *pruneCandidate) bool { return ids.Has(c.id) }), handled...)
}
