package shoot

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// maxWrites limits the writes of one reconcile. It allows one for each step of the planner, and a few retries after conflicts.
const maxWrites = 12

// needsUpdate reports whether Update has something to write. It reads only from the watches.
func (e *external) needsUpdate(ctx context.Context) (bool, error) {
	if e.scope.ObserveOnly() {
		return false, nil
	}
	if e.live.GetDeletionTimestamp() != nil {
		write, err := e.retryWrite()
		return write != nil, err
	}
	if err := e.reserveMemory(ctx); err != nil {
		return false, err
	}
	desired, err := desiredOf(e.cr, e.name)
	if err != nil {
		return false, invalidShoot(err)
	}
	var upToDate bool
	if desired.AuthenticationRevision, upToDate, err = e.observeOIDC(ctx); err != nil || !upToDate {
		return !upToDate, err
	}
	write, err := e.planner(desired).Next()
	return write != nil, invalidShoot(err)
}

func (e *external) planner(desired plan.Desired) plan.Planner {
	return plan.Planner{Desired: desired, Owner: e.ownerMark(), Live: e.live, Adopt: e.claim == ownership.Adopt, Normalized: e.atProvider.Normalized}
}

// Update brings the Shoot and its OIDC ConfigMap to the desired state.
func (e *external) Update(ctx context.Context) error {
	if e.live.GetDeletionTimestamp() != nil {
		return e.retryDeletion(ctx)
	}
	desired, err := desiredOf(e.cr, e.name)
	if err != nil {
		return invalidShoot(err)
	}
	if err := e.update(ctx, desired); err != nil {
		return errors.Wrap(err, "cannot update the Shoot")
	}
	if e.credentialErr == nil {
		// The Shoot may have finished its creation since Observe. It must not be Ready without a kubeconfig.
		e.credentialErr = e.ensureKubeconfig(ctx)
	}
	return cmp.Or(e.operationErr, e.credentialErr)
}

// update sends the planner's writes one at a time, until none is left. After a conflict it reads the Shoot again.
func (e *external) update(ctx context.Context, desired plan.Desired) (err error) {
	if err := e.refreshForUpdate(ctx); err != nil {
		return err
	}
	if desired.AuthenticationRevision, err = e.ensureOIDC(ctx); err != nil {
		return err
	}
	for range maxWrites {
		if err := e.pruneOIDC(ctx); err != nil {
			return err
		}
		write, err := e.planner(desired).Next()
		if write == nil {
			return invalidShoot(err)
		}
		if err := e.conflictBackoff(*write); err != nil {
			return err
		}
		if err = e.send(ctx, *write, desired); apierrors.IsConflict(err) {
			err = e.refreshForUpdate(ctx)
		}
		if err != nil {
			return err
		}
	}
	return condition.Waitf(v1alpha1.ReasonUpdating, "someone else keeps changing it")
}

// refreshForUpdate is refresh, but fails if the Shoot is gone or is being deleted.
func (e *external) refreshForUpdate(ctx context.Context) error {
	if err := e.refresh(ctx); err != nil {
		return err
	}
	if e.live == nil || e.live.GetDeletionTimestamp() != nil {
		return condition.Waitf(v1alpha1.ReasonUpdating, "it has just been deleted in Gardener")
	}
	return nil
}

// send patches the Shoot, and stores the response in the watch's cache and in the status.
// After an apply, it also saves which values Gardener normalized.
func (e *external) send(ctx context.Context, write plan.Write, desired plan.Desired) error {
	adopting := e.live != nil && e.claim == ownership.Adopt
	live, err := e.project.PatchShoot(ctx, e.name, gardener.Patch{Type: write.Type, Manager: write.Manager, Body: write.Body})
	if err != nil {
		return classify(err)
	}
	e.recordEvent(write, adopting)
	if _, err := cacheWrite(e.project, e.project.shoots, live); err != nil {
		return err
	}
	if err := e.setLive(live); err != nil || write.Type != types.ApplyPatchType {
		return err
	}
	e.atProvider.Normalized, err = e.planner(desired).NormalizedDiff()
	return invalidShoot(err)
}

// recordEvent emits the event for a write that succeeded, and counts a repair for conflictBackoff.
// Call it before setLive, while e.live is still nil for a Shoot that was just created.
func (e *external) recordEvent(write plan.Write, adopted bool) {
	fields := strings.Join(write.Fields, ", ")
	switch {
	case e.live == nil:
		e.scope.Event("Created", "Created Shoot "+e.project.namespace+"/"+e.name)
	case adopted:
		e.scope.Event("Adopted", "Adopted Shoot "+e.project.namespace+"/"+e.name)
	case write.Repair:
		e.repairLimiter().Allow()
		e.scope.CountDriftRepairs(1)
		e.scope.Event("Repaired", "Put back "+fields)
	case fields != "":
		e.scope.Event("Updated", "Sent "+fields)
	}
}
