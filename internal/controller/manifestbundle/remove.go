package manifestbundle

import (
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/apply"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// tenantPatience is how long a Namespace or CRD waits for the objects of a bundle that is being deleted as well.
const tenantPatience = 10 * time.Minute

// inspect replaces each forecast by a judgement of the live object.
func (b *bundle) inspect(ctx context.Context) {
	var inspected, unseen []*leftover
	for _, l := range b.leftovers {
		if l.why != whyDisabled {
			l.kind = b.view.Kind(ctx, schema.GroupVersionKind{Group: l.id.Group, Version: l.entry.Version, Kind: l.id.Kind}, true)
			inspected = append(inspected, l)
		}
	}
	for _, l := range inspected {
		// Objects go with their kind, also where a kind of that name has since come with the other scope.
		if errors.Is(l.kind.Err, remote.ErrNotServed) || l.kind.Err == nil && l.kind.Namespaced != (l.id.Namespace != "") {
			l.fate = forget
			continue
		}
		if err := syncAll(ctx, l.kind, []string{l.id.Namespace}); err != nil {
			b.failRemoval(l, err)
		} else if l.live, _ = l.kind.Cached(l.id); l.live == nil || l.live.Terminating {
			unseen = append(unseen, l)
		} else {
			b.sentence(l)
		}
	}
	for _, l := range sideBySide(ctx, unseen, b.mayRead, func(l *leftover) { b.failRemoval(l, b.reinspect(ctx, l)) }) {
		l.problem = newProblem(v1alpha1.ReasonPruning, "waiting for the cluster to answer")
	}
}

func (b *bundle) sentence(l *leftover) {
	l.judge(b.holder)
	b.shelter(l)
}

func (b *bundle) reinspect(ctx context.Context, l *leftover) (err error) {
	if l.live, err = l.kind.Get(ctx, l.id); err == nil {
		b.sentence(l)
	}
	return err
}

func (b *bundle) failRemoval(l *leftover, err error) {
	if err != nil {
		b.round.fail(err)
		l.problem = b.problemOf(l.id, err, v1alpha1.ReasonPruneFailed)
	}
}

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
	case l.fate == release && !b.pass.Can(xpv2.ManagementActionUpdate):
		b.skipRelease(l)
	case l.fate == release:
		if err = l.kind.Release(ctx, l.live, l.entry.Keep); err == nil {
			l.done, l.fate = release, forget
		}
	}
	return err
}

// search spares a Namespace or CRD that holds anything of a bundle's, or that cannot be searched.
func (b *bundle) search(ctx context.Context, l *leftover) error {
	contents, err := l.kind.Contents(ctx, l.id)
	if apierrors.IsForbidden(err) || errors.Is(err, apply.ErrUnsearchable) {
		l.fate, l.why = release, "it cannot be searched for objects that must stay: "+apply.Explain(err, true)
		return nil
	}
	if err != nil {
		return errors.Wrap(err, "cannot search it for objects that must stay")
	}
	for _, live := range contents {
		switch {
		case !live.Keep && live.Owner == b.holder.Mark && b.isDoomed(live.ID):
		case !live.Keep && b.isBeingDeleted(ctx, live.Owner):
			l.problem = newProblem(v1alpha1.ReasonPruning, "waiting for %s to delete %s", ownership.Describe(live.Owner), b.name(live.ID))
		default:
			l.fate, l.why, l.problem = release, "it holds "+b.name(live.ID)+", which "+b.claimOn(live), nil
			return nil
		}
	}
	return nil
}

// isDoomed reports whether a later turn is to delete an object anyway.
func (b *bundle) isDoomed(id inventory.ID) bool {
	entry, listed := b.ledger.Entries[id]
	return listed && !entry.Keep && !slices.ContainsFunc(b.items, func(it *item) bool { return it.ID == id })
}

func (b *bundle) claimOn(live *apply.Live) string {
	switch {
	case live.Keep:
		return "is marked keep"
	case live.Owner != "":
		return "belongs to " + ownership.Describe(live.Owner)
	}
	return "a bundle shares or has let go"
}

// isBeingDeleted reports whether an owner is another bundle of this control plane that is about to delete its objects.
func (b *bundle) isBeingDeleted(ctx context.Context, owner string) bool {
	mark, ok := ownership.ParseMark(owner)
	if own := b.pass.Mark(); !ok || mark == own || mark.ControlPlane != own.ControlPlane || mark.Kind != own.Kind {
		return false
	}
	var other v1alpha1.ManifestBundle
	if b.pass.Reader.Get(ctx, mark.Kind, client.ObjectKey{Namespace: mark.Namespace, Name: mark.Name}, &other) != nil {
		return false
	}
	return other.DeletionTimestamp != nil && b.now().Sub(other.DeletionTimestamp.Time) < tenantPatience
}

func (b *bundle) tellRemovals() {
	var deleted, released []inventory.ID
	for _, l := range b.leftovers {
		switch {
		case l.done == remove:
			deleted = append(deleted, l.id)
		case apply.IsContainer(l.id) && (l.done == release || l.fate == retain && l.why != whyDisabled):
			b.pass.Warn("Kept", b.name(l.id)+" is not deleted, as "+l.why)
		case l.done == release:
			released = append(released, l.id)
		}
	}
	if len(deleted) > 0 {
		b.pass.Event("Deleted", "Deleted "+b.sample(deleted))
	}
	if len(released) > 0 {
		b.pass.Event("Released", "Left on the cluster, being kept or shared: "+b.sample(released))
	}
}
