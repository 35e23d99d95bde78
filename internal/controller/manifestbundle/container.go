package manifestbundle

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// tenantPatience is how long a Namespace or CRD waits for the objects of a bundle that is being deleted as well.
const tenantPatience = 10 * time.Minute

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
	if own := b.scope.Mark(); !ok || mark == own || mark.ControlPlane != own.ControlPlane || mark.Kind != own.Kind {
		return false
	}
	var other v1alpha1.ManifestBundle
	if b.scope.Reader.Get(ctx, mark.Kind, client.ObjectKey{Namespace: mark.Namespace, Name: mark.Name}, &other) != nil {
		return false
	}
	return other.DeletionTimestamp != nil && b.now().Sub(other.DeletionTimestamp.Time) < tenantPatience
}
