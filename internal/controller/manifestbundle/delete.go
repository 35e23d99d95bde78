package manifestbundle

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// abandonedListed is how many objects the event of an abandonment names.
const abandonedListed = 30

// observeDeletion reports whether anything of the bundle's may be left on the cluster on record.
func (b *bundle) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	if err := b.readLedger(); err != nil || b.ledger.empty() {
		return reconciler.Observation{}, err
	}
	identity, err := b.reachClusterOnRecord(ctx)
	if err != nil {
		var patience *metav1.Duration
		if b.spec.OnDelete != nil {
			patience = b.spec.OnDelete.AbandonAfter
		}
		return b.scope.WaitOrAbandon(err, patience, b.describeLedger())
	}
	b.openView(identity)
	if err := b.tieLedger(ctx, identity); err != nil {
		return reconciler.Observation{}, err
	}
	return reconciler.Observation{Exists: len(b.ledger.Entries) > 0}, nil
}

func (b *bundle) reachClusterOnRecord(ctx context.Context) (remote.Identity, error) {
	if err := b.connect(ctx); err != nil {
		return remote.Identity{}, err
	}
	identity, err := b.cluster.AwaitHealth(ctx)
	if was := b.ledger.onRecord(); err == nil && !was.Same(identity) {
		err = condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s now leads to another cluster than the one at %s that the objects are on", b.target, was.Address)
	}
	return identity, err
}

func (b *bundle) describeLedger() string {
	if b.ledger.intact() {
		return b.list(b.ledger.IDs(), abandonedListed)
	}
	kinds := make([]string, len(b.ledger.record.Kinds))
	for i, kind := range b.ledger.record.Kinds {
		kinds[i] = kind.Kind
	}
	return "objects of the kinds " + strings.Join(kinds, ", ")
}

// Delete removes the objects in the inventory.
func (b *bundle) Delete(ctx context.Context) error {
	if err := b.heedLateKeeps(ctx); err != nil {
		return err
	}
	b.findLeftovers()
	b.inspect(ctx)
	err := b.removeLeftovers(ctx)
	b.stage()
	b.status.Plan = b.plan()
	if err != nil {
		return err
	}
	if len(b.ledger.Entries) == 0 {
		b.scope.RequeueWithin(0)
		return nil
	}
	b.pollWhile(b.pruneUnsettled())
	return b.conclude(b.findings())
}

// heedLateKeeps honours keep marks that the cluster has not seen yet, as when a bundle is edited and
// then deleted at once. The deletion does without them if there is no render.
func (b *bundle) heedLateKeeps(ctx context.Context) error {
	if err := b.render(ctx); err != nil {
		if severity, _ := condition.Of(err); severity == condition.Pending {
			return errors.Wrap(err, "cannot look for keep marks")
		}
		return nil
	}
	for _, o := range b.desired.objects {
		id := o.id
		if _, listed := b.ledger.Entries[id]; !listed {
			id.Namespace = ""
		}
		if entry, listed := b.ledger.Entries[id]; listed && o.Keep {
			entry.Keep = true
			b.ledger.Entries[id] = entry
		}
	}
	return nil
}
