package manifestbundle

import (
	"cmp"
	"context"
	"slices"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// converge takes every step that is due, and reports where the bundle then stands.
func (b *bundle) converge(ctx context.Context) error {
	if !b.scope.ObserveOnly() {
		if err := b.announce(ctx); err != nil {
			return err
		}
		b.ensureNamespace(ctx)
		for batch := b.nextBatch(); len(batch) > 0 && b.mayWrite(ctx); batch = b.nextBatch() {
			sideBySide(ctx, batch, b.mayWrite, func(it *item) { b.write(ctx, it) })
		}
		b.noteItems()
		b.tellWrites()
	}
	err := b.prune(ctx)
	b.stage()
	b.remember()
	return cmp.Or(err, b.report())
}

// announce puts on record, before any write, each object that may be created and each that may be changed.
func (b *bundle) announce(ctx context.Context) error {
	l := &b.ledger
	if len(b.leftovers) > 0 && l.record.Before == 0 {
		l.record.Before = l.Existing()
	}
	listed, announced := len(l.Entries), false
	b.noteItems()
	for _, it := range b.items {
		if it.action == inSync || it.problem != nil || it.drifted() {
			continue
		}
		// Were the provider to stop after the write, and the render to be changed back, the old stamp would match again.
		entry, _ := it.entryAfter(b.holder, true)
		entry.Dirty = entry.Desired != 0
		it.entry, l.Entries[it.ID], announced = entry, entry, true
	}
	if len(l.Entries) > listed {
		if err := b.checkSize(); err != nil {
			return err
		}
	}
	l.record.Optional = union(l.record.Optional, b.inputs.Present)
	if !announced {
		return b.bind(ctx)
	}
	b.scope.NotReady(v1alpha1.ReasonApplying, "applying revision "+b.desired.revision)
	return b.commit(ctx)
}

// noteItems brings the ledger up to date with what is known of the rendered objects.
func (b *bundle) noteItems() {
	l := &b.ledger
	l.record.Ran = nil
	for _, it := range b.items {
		_, listed := l.Entries[it.ID]
		if entry, keep := it.entryAfter(b.holder, listed); keep {
			l.Entries[it.ID] = entry
		} else {
			delete(l.Entries, it.ID)
		}
		if it.ran || it.source.vanishes && it.action == inSync {
			l.record.Ran = append(l.record.Ran, it.runKey())
		}
	}
	slices.Sort(l.record.Ran)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// nextBatch returns the objects whose turn it is: the first stage of a wave that has any to write.
func (b *bundle) nextBatch() []*item {
	var batch []*item
	blocker, definitions := b.blocker(), b.definitions()
	awaitsKind := false
	for _, it := range b.items {
		if len(batch) > 0 && (it.source.Wave != batch[0].source.Wave || apply.StageOf(it.ID) != apply.StageOf(batch[0].ID)) {
			break
		}
		// What has had its turn before is repaired whatever the state of lower waves.
		if it.action == inSync || it.tried || blocker != nil && it.source.Wave > blocker.source.Wave && !it.drifted() {
			continue
		}
		// The cluster needs a moment to serve a CRD as it was just written.
		crd := definitions[b.desired.defines[it.source.gvk]]
		switch {
		case crd != nil && crd.applied() && (crd.done != inSync || it.kind.Err != nil):
			awaitsKind, b.round.postponed = true, true
		case it.problem != nil:
		case awaitsKind && apply.StageOf(it.ID) == apply.Admission && it.action == create:
			// A new webhook, whose server is not up yet, would refuse the objects that are still to come.
		default:
			batch = append(batch, it)
		}
	}
	return batch
}

// blocker returns the first object that holds up the waves above its own.
func (b *bundle) blocker() *item {
	if i := slices.IndexFunc(b.items, func(it *item) bool { return !it.healthy() }); i >= 0 {
		return b.items[i]
	}
	return nil
}

func (b *bundle) definitions() map[inventory.ID]*item {
	if len(b.desired.defines) == 0 {
		return nil
	}
	crds := map[inventory.ID]*item{}
	for _, it := range b.items {
		if apply.IsCRD(it.ID) {
			crds[it.ID] = it
		}
	}
	return crds
}

// tellWrites counts repairs and sends the pass's events.
func (b *bundle) tellWrites() {
	var applied, repaired []inventory.ID
	for _, it := range b.items {
		switch {
		case it.done == inSync:
		case it.entry.Desired != it.digest || it.entry.Dirty:
			applied = append(applied, it.ID)
		default:
			repaired = append(repaired, it.ID)
			f := cmp.Or(b.memory.pace.fights[it.ID], &fight{})
			f.repair(b.now())
			b.memory.pace.fights[it.ID] = f
			b.reportFight(it, f)
		}
	}
	if len(applied) > 0 {
		b.scope.Event("Applied", "Applied "+b.sample(applied))
	}
	if len(repaired) > 0 {
		b.scope.Repaired(len(repaired))
		b.scope.Event("Repaired", "Undid outside changes to "+b.sample(repaired))
	}
}
