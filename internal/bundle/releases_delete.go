package bundle

import (
	"cmp"
	"context"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// AwaitsDeleteHooks reports whether the deletion has hooks left to run or to skip.
func (s *StoredInventory) AwaitsDeleteHooks() bool {
	return len(s.record.Revoking) == 0 && slices.ContainsFunc(s.record.Releases, func(r inventory.Release) bool {
		return r.DeleteHooks && r.Phase != inventory.Deleted
	})
}

// deleteWithHooks runs the pre-delete hooks, deletes the objects, runs the post-delete hooks and deletes what those have left.
func (e *Engine) deleteWithHooks(ctx context.Context) error {
	stored := e.config.Inventory
	e.pruner.rules.deletingBundle = true
	if e.runDeleteHooks(ctx, inventory.PostDeleteHooks, inventory.Deleted) {
		return nil
	}
	// A deletion that waits for an approval may never happen, so no hook runs before that.
	if !e.pruner.planDeletion(ctx) {
		return nil
	}
	e.beginDeleteHooks()
	if e.runDeleteHooks(ctx, inventory.PreDeleteHooks, inventory.Deleting) {
		return nil
	}
	err := e.pruner.execute(ctx)
	for i := range stored.record.Releases {
		switch r := &stored.record.Releases[i]; {
		case r.Phase != inventory.Deleting:
		case len(stored.record.Revoking) > 0:
			if r.Phase = inventory.Deleted; len(e.desired.chartOf(*r).hooksAt(eventOf(*r, inventory.PostDeleteHooks))) > 0 {
				e.hooks.skip(*r, "post-delete", "the bundle has deleted what its own credential needs")
			}
		case len(stored.Entries) == 0:
			r.Progress = inventory.Progress{Phase: inventory.PostDeleteHooks, Run: r.Run}
		}
	}
	return err
}

func (e *Engine) beginDeleteHooks() {
	releases, siblings := e.config.Inventory.record.Releases, e.config.Spec.Siblings
	// The charts then stay installed, under another name of the same cluster.
	toSibling := siblings != nil && slices.ContainsFunc(e.pruner.candidates, func(c *pruneCandidate) bool { return c.receiver != nil && siblings.Has(c.receiver.owner.Mark) })
	for i, r := range releases {
		if c := e.desired.chartOf(r); c != nil {
			releases[i].DeleteHooks = c.DeleteHooks
		}
		switch {
		case slices.Contains([]inventory.Phase{inventory.PreDeleteHooks, inventory.Deleting, inventory.Deleted}, r.Phase):
		case !releases[i].DeleteHooks, r.Install && r.Phase == inventory.PreHooks:
			// None of its objects was ever applied, so its hooks would lack what they need.
			releases[i].Progress = inventory.Progress{Phase: inventory.Deleted, Run: r.Run}
		case toSibling:
			releases[i].Progress = inventory.Progress{Phase: inventory.Deleted, Run: r.Run}
		default:
			releases[i].Progress = inventory.Progress{Phase: inventory.PreDeleteHooks, Run: r.Run + 1}
		}
	}
}

// runDeleteHooks runs the hooks of the releases that are in a phase, one release after another and the highest wave first.
// It reports whether any was in it. The hooks may then have made objects that the pruner does not know yet.
func (e *Engine) runDeleteHooks(ctx context.Context, phase, next inventory.Phase) (ran bool) {
	releases := e.config.Inventory.record.Releases
	waveOf := func(r *inventory.Release) int { return cmp.Or(e.desired.chartOf(*r), &chart{}).lastWave }
	var ordered []*inventory.Release
	for i := range slices.Backward(releases) {
		ordered = append(ordered, &releases[i])
	}
	slices.SortStableFunc(ordered, func(a, b *inventory.Release) int { return cmp.Compare(waveOf(b), waveOf(a)) })
	for _, r := range ordered {
		if r.Phase != phase {
			continue
		}
		ran, e.hooks.ranForDeletion = true, true
		c := e.desired.chartOf(*r)
		if c == nil {
			e.hooks.skip(*r, "delete", "the bundle no longer renders its chart")
			r.Progress = inventory.Progress{Phase: inventory.Deleted, Run: r.Run}
			continue
		}
		if !e.hooks.run(ctx, r, c, nil) {
			return true
		}
		r.Progress = inventory.Progress{Phase: next, Run: r.Run}
	}
	if ran {
		e.config.Recorder.RequeueWithin(0)
	}
	return ran
}
