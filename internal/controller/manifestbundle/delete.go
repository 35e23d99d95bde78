package manifestbundle

import (
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// maxAbandonedListed is how many objects the Abandoned event names.
const maxAbandonedListed = 30

// In a namespace that is being deleted, the wait for the finalizers of a bundle's objects is limited.
const (
	// finalizerTimeout applies while other objects are still to be deleted, which are then left behind.
	finalizerTimeout = 5 * time.Minute
	// lastFinalizerTimeout applies once every object has been deleted. The cluster finishes that without the bundle.
	lastFinalizerTimeout = 15 * time.Second
)

// deletionProgress is the state that a deletion keeps between reconciles.
type deletionProgress struct {
	// lastAt is when the deletion last removed an object, or began.
	lastAt time.Time
}

// observeDeletion reports whether any object may be left on the cluster that the bundle last wrote to.
func (e *external) observeDeletion(ctx context.Context) (_ reconciler.Observation, err error) {
	if e.stored, err = e.loadInventory(); err != nil {
		return reconciler.Observation{}, err
	}
	done := e.stored.ClusterIdentity() == remote.Identity{} || e.stored.IsEmpty() && e.stored.OnlyCredentialLeft()
	if done {
		// The bundles that depend on this one must still go before those that it depends on.
		return e.endObservation(ctx, false)
	}
	if why, err := e.whyObjectsStay(ctx); err != nil || why != "" {
		if err == nil {
			e.scope.Finish(ctx, "ObjectsKept", "Left the objects on the cluster, as "+why+": "+e.describeLeft())
		}
		return reconciler.Observation{}, err
	}
	wasEmpty := e.stored.IsEmpty() && !e.stored.AwaitsDeleteHooks()
	remaining, err := e.prepareDelete(ctx)
	if severity, _ := condition.SeverityAndReason(reconciler.Classify(err)); err != nil && (!wasEmpty || severity == condition.Pending) {
		// The timer runs even if dependents are left, so that a lost cluster is not waited for once for each link of a chain.
		return reconciler.Observation{}, e.waitOrAbandon(ctx, err)
	}
	return e.endObservation(ctx, remaining && err == nil)
}

func (e *external) endObservation(ctx context.Context, remaining bool) (reconciler.Observation, error) {
	err := e.waitForDependents(ctx)
	if err == nil && !remaining {
		err = e.removeSecret(ctx)
	}
	return reconciler.Observation{Exists: remaining}, err
}

func (e *external) prepareDelete(ctx context.Context) (remaining bool, err error) {
	identity, err := e.connectTo(ctx, e.stored.ClusterIdentity())
	if err != nil {
		return false, err
	}
	e.identity, e.engine = identity, e.newEngine(ctx, e.stored, identity, nil)
	remaining, err = e.engine.PrepareDelete(ctx)
	return remaining, e.classify(err)
}

// connectTo connects to the target cluster, and fails if that is no longer the expected one.
func (e *external) connectTo(ctx context.Context, expected remote.Identity) (remote.Identity, error) {
	if err := e.connect(ctx); err != nil {
		return remote.Identity{}, err
	}
	identity, err := e.connection.AwaitHealth(ctx)
	if err == nil && !expected.Same(identity) {
		err = condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s now leads to another cluster than the one at %s that the objects are on", e.target, expected.Address)
	}
	return identity, err
}

// Delete removes the objects in the inventory.
func (e *external) Delete(ctx context.Context) error {
	// The render only adds delete hooks, and keep marks that were not applied yet, so the deletion goes on if it fails.
	var desired *bundle.Desired
	in, _, err := e.render(ctx)
	if err == nil {
		desired, err = e.openRender(ctx, in)
	}
	if severity, _ := condition.SeverityAndReason(err); severity == condition.Pending {
		return errors.Wrap(err, "cannot look for keep marks and delete hooks")
	}
	if e.stored.AwaitsDeleteHooks() && remote.IsUnreachable(err) {
		return e.waitOrAbandon(ctx, err)
	}
	result, err := e.engine.Delete(ctx, desired)
	e.resource.Status.AtProvider.Plan = planOf(result.Plan)
	if err != nil {
		return e.waitOrAbandon(ctx, e.classify(err))
	}
	if result.Reason == "" {
		return nil
	}
	state, progress := e.engine.DeletionState(), reconciler.State[deletionProgress](e.scope)
	if state == bundle.DeletionProgressing || progress.lastAt.IsZero() {
		progress.lastAt = time.Now()
	}
	switch {
	case state == bundle.DeletionRefused && result.Reason.IsFailure():
		return e.waitOrAbandon(ctx, e.setReady(result))
	case state == bundle.DeletionRefused:
		return e.waitOrAbandon(ctx, condition.Waitf(xpv2.ConditionReason(result.Reason), "%s", result.Message))
	case state == bundle.DeletionBlocked:
		e.awaitFinalizers(ctx, result.Message, progress.lastAt, finalizerTimeout)
	case state == bundle.DeletionFinalizing:
		e.awaitFinalizers(ctx, result.Message, progress.lastAt, lastFinalizerTimeout)
	default:
		return e.setReady(result)
	}
	return nil
}

// awaitFinalizers reports a deletion that waits for others to finalize objects. It gives up only if its namespace is being deleted.
func (e *external) awaitFinalizers(ctx context.Context, message string, since time.Time, timeout time.Duration) {
	e.scope.NotReady(xpv2.ReasonDeleting, message+"; "+reconciler.HowToOrphan)
	if remaining := timeout - time.Since(since); remaining > 0 {
		e.scope.RequeueWithin(remaining)
	} else if e.scope.NamespaceTerminating(ctx) {
		e.scope.Abandon(ctx, fmt.Sprintf("Let go after %s, as the namespace is being deleted: %s. Left behind: %s", timeout, message, e.describeLeft()))
	}
}

func (e *external) waitOrAbandon(ctx context.Context, cause error) error {
	if bundle.IsAccessLost(cause) && e.stored.OnlyCredentialLeft() {
		e.scope.Finish(ctx, bundle.EventLeftBehind, bundle.DescribeUnconfirmed(e.describeLeft()))
		return nil
	}
	abandonAfter := ptr.Deref(e.resource.Spec.ForProvider.OnDelete, v1alpha1.AbandonPolicy{}).AbandonAfter
	return e.scope.WaitOrAbandon(ctx, cause, abandonAfter, e.describeLeft())
}

func (e *external) describeLeft() string {
	return e.stored.Describe(maxAbandonedListed, e.scope.Redactor())
}
