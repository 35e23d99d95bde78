package manifestbundle

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// removeLeftovers carries out the fates turn by turn, and stops at a turn that is not over.
func (b *bundle) removeLeftovers(ctx context.Context) error {
	b.withhold()
	if !slices.ContainsFunc(b.leftovers, func(l *leftover) bool { return l.problem == nil && l.fate != retain && l.fate != await }) {
		b.tellRemovals()
		return nil
	}
	if err := b.confirmCluster(ctx); err != nil {
		return err
	}
	blocked := false
	for rest := b.leftovers; len(rest) > 0; {
		n := 1
		for n < len(rest) && compareTurns(rest[0], rest[n]) == 0 {
			n++
		}
		turn := rest[:n]
		// Letting go of an object needs no order.
		due := slices.DeleteFunc(slices.Clone(turn), func(l *leftover) bool { return l.problem != nil || l.fate != release && (l.fate != remove || blocked) })
		sideBySide(ctx, due, b.mayWrite, func(l *leftover) { b.failRemoval(l, b.carryOut(ctx, l)) })
		// A volume goes only after its pods, which a later turn may remove.
		blocked = blocked || slices.ContainsFunc(turn, func(l *leftover) bool { return l.pending() && (l.fate != await || !apply.IsStorage(l.id)) })
		rest = rest[n:]
	}
	for _, l := range b.leftovers {
		if l.fate == forget {
			delete(b.ledger.Entries, l.id)
		}
	}
	b.tellRemovals()
	return nil
}

// confirmCluster asks the cluster itself, as the latest probe may be older than a swap behind the same address.
func (b *bundle) confirmCluster(ctx context.Context) error {
	now, err := b.cluster.Identify(ctx)
	if err == nil && !now.Same(remote.Identity(b.ledger.Cluster)) {
		return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "another cluster has just begun to answer for %s", b.target)
	}
	return errors.Wrap(err, "cannot confirm the cluster's identity")
}

// carryOut releases or deletes an object. If it is not what was judged, it is judged again.
func (b *bundle) carryOut(ctx context.Context, l *leftover) error {
	judged := l.fate
	for attempt := 1; ; attempt++ {
		err := b.removeOnce(ctx, l)
		if !errors.Is(err, apply.ErrChanged) || attempt == attempts {
			return err
		}
		if err := b.reinspect(ctx, l); err != nil {
			return err
		}
		if l.fate == remove && judged != remove {
			// No budget has counted this delete.
			return apply.ErrChanged
		}
	}
}

func (b *bundle) removeOnce(ctx context.Context, l *leftover) (err error) {
	if l.fate == remove && apply.IsContainer(l.id) {
		if err := b.search(ctx, l); err != nil || l.problem != nil {
			return err
		}
	}
	switch {
	case l.fate == remove:
		var left *apply.Live
		if left, err = l.kind.Delete(ctx, l.live); err != nil {
			return err
		}
		if l.done, l.fate = remove, forget; left != nil {
			l.fate = await
		}
	case l.fate == release && !b.scope.Can(xpv2.ManagementActionUpdate):
		b.skipRelease(l)
	case l.fate == release:
		if err = l.kind.Release(ctx, l.live, l.entry.Keep); err == nil {
			l.done, l.fate = release, forget
		}
	}
	return err
}

func (b *bundle) tellRemovals() {
	var deleted, released []inventory.ID
	for _, l := range b.leftovers {
		switch {
		case l.done == remove:
			deleted = append(deleted, l.id)
		case apply.IsContainer(l.id) && (l.done == release || l.fate == retain && l.why != whyDisabled):
			b.scope.Warn("Kept", b.name(l.id)+" is not deleted, as "+l.why)
		case l.done == release:
			released = append(released, l.id)
		}
	}
	if len(deleted) > 0 {
		b.scope.Event("Deleted", "Deleted "+b.sample(deleted))
	}
	if len(released) > 0 {
		b.scope.Event("Released", "Left on the cluster, being kept or shared: "+b.sample(released))
	}
}
