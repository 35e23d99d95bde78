package bundle

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Remover deletes and releases objects, for the pruner.
type Remover interface {
	Delete(ctx context.Context, live *apply.Live) (terminating *apply.Live, err error)
	Release(ctx context.Context, live *apply.Live, keep bool) error
	HandOver(ctx context.Context, live *apply.Live, next apply.Owner) error
	NeededByCredential(ctx context.Context, ids []inventory.ID) (map[inventory.ID]bool, error)
	CheckDelete(ctx context.Context, live *apply.Live) error
	SetOwner(ctx context.Context, live, owner *apply.Live) (soleOwner bool, err error)
}

// execute carries out the candidates' actions, and removes the finished ones from the inventory.
func (p *pruner) execute(ctx context.Context) error {
	if err := p.resumeRevocation(ctx); err != nil {
		return err
	}
	p.enforcePermissions()
	hasWork := slices.ContainsFunc(p.candidates, func(c *pruneCandidate) bool {
		return c.problem == nil && c.action != retainObject && c.action != awaitDeletion
	})
	var err error
	if hasWork {
		if err := p.confirmCluster(ctx); err != nil {
			return err
		}
		err = p.removeInOrder(ctx)
		p.rememberDeletedUIDs()
		p.dropFinished()
	}
	p.recordEvents()
	return err
}

func (p *pruner) dropFinished() {
	for _, c := range p.candidates {
		if c.action == dropEntry {
			delete(p.inventory.Entries, c.id)
		}
		// A StatefulSet's claims outlast it.
		if c.released && !apply.IsCascading(c.id) && (p.rules.deletingBundle || c.receiver == nil) || c.deleted && apply.IsStatefulSet(c.id) {
			p.inventory.record.DataStays = true
		}
		if c.released && (c.entry.Keep || c.live.Keep) {
			p.inventory.record.AddKept(c.live.UIDDigest())
		}
	}
}

func (p *pruner) enforcePermissions() {
	for _, c := range p.candidates {
		p.rules.enforcePermissions(c)
	}
}

// confirmCluster asks the cluster for its identity again, because another may have taken its address since the last probe.
func (p *pruner) confirmCluster(ctx context.Context) error {
	current, err := p.target.Cluster.Identify(ctx)
	if err == nil && !current.Same(remote.Identity(p.inventory.Cluster)) {
		return Error{ReasonWaitingForCluster, errors.Errorf("another cluster has just begun to answer for %s", p.target.Name)}
	}
	return errors.Wrap(err, "cannot confirm the cluster's identity")
}

// removeInOrder deletes one group of candidates at a time, and deletes no more once a group is not yet gone.
// Releases need no order, so they all go ahead. What the bundle's own credential needs comes after all groups.
func (p *pruner) removeInOrder(ctx context.Context) error {
	var last []*pruneCandidate
	blocked, searched := false, false
	for _, group := range removalGroups(p.candidates) {
		// The search takes requests, so it waits until its answer matters.
		if i := slices.IndexFunc(group, func(c *pruneCandidate) bool { return c.problem == nil && c.mayHoldAccess() }); i >= 0 && !blocked && !searched {
			var err error
			last, err = p.neededByCredential(ctx, group[i].kind)
			p.setRemovalError(group[i], err)
			blocked, searched = err != nil, true
		}
		group = slices.DeleteFunc(slices.Clone(group), func(c *pruneCandidate) bool { return slices.Contains(last, c) })
		due := slices.DeleteFunc(slices.Clone(group), func(c *pruneCandidate) bool {
			return c.problem != nil || c.action != releaseObject && (c.action != deleteObject || blocked)
		})
		p.findDeletedUIDs()
		p.removeAll(ctx, due)
		blocked = blocked || slices.ContainsFunc(group, (*pruneCandidate).blocksLaterDeletes)
	}
	if blocked || len(last) == 0 {
		return nil
	}
	return p.removeCredential(ctx, last)
}

func (p *pruner) removeAll(ctx context.Context, due []*pruneCandidate) {
	sendUnlessStalled(p.stalls, due, (*pruneCandidate).writeKey, func(candidates []*pruneCandidate) {
		forEachParallel(ctx, candidates, p.budget.mayWrite, func(c *pruneCandidate) {
			start := p.now()
			err := p.remove(ctx, c)
			p.stalls.record(c.writeKey(), err, p.now().Sub(start))
			p.setRemovalError(c, err)
		})
	}, p.setRemovalError)
}

// removalGroups splits candidates into those that are removed in parallel. It sorts again, as their live objects are now known.
func removalGroups(candidates []*pruneCandidate) [][]*pruneCandidate {
	return splitRuns(slices.SortedStableFunc(slices.Values(candidates), compareRemovalOrder), func(a, b *pruneCandidate) bool { return compareRemovalOrder(a, b) == 0 })
}

// splitRuns splits candidates wherever one does not belong together with the one before it.
func splitRuns(candidates []*pruneCandidate, together func(a, b *pruneCandidate) bool) (runs [][]*pruneCandidate) {
	start := 0
	for i := range candidates {
		if i+1 == len(candidates) || !together(candidates[i], candidates[i+1]) {
			runs, start = append(runs, candidates[start:i+1]), i+1
		}
	}
	return runs
}

// blocksLaterDeletes is false for a terminating volume or claim: it waits for its pods, which a later group may delete.
func (c *pruneCandidate) blocksLaterDeletes() bool {
	return c.pending() && (c.action != awaitDeletion || !apply.IsStorage(c.id))
}

// remove deletes or releases an object. If the object has changed since it was read, it is read and decided again.
func (p *pruner) remove(ctx context.Context, c *pruneCandidate) error {
	planned := c.action
	for attempt := 1; ; attempt++ {
		err := p.removeOnce(ctx, c)
		if !errors.Is(err, apply.ErrChanged) || attempt == maxAttempts {
			return err
		}
		if err := p.resolveFromServer(ctx, c); err != nil {
			return err
		}
		if c.action == deleteObject && planned != deleteObject {
			// The prune budget has not counted this delete, so it is left to the next reconcile.
			return apply.ErrChanged
		}
	}
}

func (p *pruner) removeOnce(ctx context.Context, c *pruneCandidate) error {
	if c.action == deleteObject && apply.IsCascading(c.id) {
		if err := p.checkContents(ctx, c); err != nil || c.problem != nil {
			return err
		}
	}
	// The action may have become a release since the permissions were last checked.
	if p.rules.enforcePermissions(c); c.problem != nil {
		return nil
	}
	switch c.action {
	case deleteObject:
		return p.deleteNow(ctx, c)
	case releaseObject:
		if err := p.release(ctx, c); err != nil {
			return err
		}
		c.released, c.action = true, dropEntry
	default:
	}
	return nil
}

func (p *pruner) release(ctx context.Context, c *pruneCandidate) error {
	if c.receiver == nil {
		return c.kind.Remover.Release(ctx, c.live, c.entry.Keep)
	}
	return p.rules.waitlist.handOver(c.receiver, c.id, entryOf(c.live, c.kind.Version, p.rules.owner), func() error {
		return c.kind.Remover.HandOver(ctx, c.live, c.receiver.owner)
	})
}

func (p *pruner) deleteNow(ctx context.Context, c *pruneCandidate) error {
	terminating, err := c.kind.Remover.Delete(ctx, c.live)
	if err != nil {
		return err
	}
	if c.deleted, c.action = true, dropEntry; terminating != nil {
		c.action = awaitDeletion
	}
	return nil
}

func (p *pruner) recordEvents() {
	var deleted, released, unconfirmed []inventory.ID
	for _, c := range p.candidates {
		switch {
		case c.unconfirmed:
			unconfirmed = append(unconfirmed, c.id)
		case c.deleted:
			deleted = append(deleted, c.id)
		case c.released && c.receiver != nil:
			p.recorder.Event("Released", p.messages.name(c.id)+" is not deleted, as "+c.why)
		case apply.IsCascading(c.id) && (c.released || c.retainedUnasked()):
			p.recorder.Warn("Kept", p.messages.name(c.id)+" is not deleted, as "+c.why)
		case c.released:
			released = append(released, c.id)
		}
	}
	if len(deleted) > 0 {
		p.recorder.Event("Deleted", "Deleted "+p.messages.list(deleted))
	}
	if len(unconfirmed) > 0 {
		p.recorder.Warn(EventLeftBehind, DescribeUnconfirmed(p.messages.list(unconfirmed)))
	}
	if len(released) > 0 {
		p.recorder.Event("Released", "Left on the cluster, being kept or shared: "+p.messages.list(released))
	}
}

// retainedUnasked reports whether the object stays although pruning is enabled, which the user should be told.
func (c *pruneCandidate) retainedUnasked() bool {
	return c.action == retainObject && c.why != whyPruneDisabled
}
