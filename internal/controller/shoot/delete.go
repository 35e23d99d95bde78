package shoot

import (
	"cmp"
	"context"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// observeDeletion reports that the resource exists until both the Shoot and its OIDC ConfigMap are gone.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	if e.live != nil {
		return reconciler.Observation{Exists: true}, nil
	}
	configMap, err := e.ownedOIDC(ctx)
	if _, enabled := e.oidc(); apierrors.IsForbidden(err) && !enabled {
		err = nil // A credential that cannot read ConfigMaps has not created one.
	}
	return reconciler.Observation{Exists: configMap != nil}, err
}

// Delete asks Gardener to delete the Shoot. Once the Shoot is gone, it deletes the OIDC ConfigMap.
func (e *external) Delete(ctx context.Context) error {
	if e.live == nil {
		return e.deleteOIDC(ctx)
	}
	if e.live.GetDeletionTimestamp() != nil {
		return e.retryDeletion(ctx)
	}
	if err := e.refresh(ctx); err != nil || e.live == nil {
		return err
	}
	// To approve, another member removes the confirmation and sets it again. Do not confirm in between.
	if e.atProvider.NeedsApproval && !gardener.DeletionConfirmed(e.live) {
		return condition.Failf(v1alpha1.ReasonAwaitingApproval, `%w: another member must set the annotation %s: "true" on Shoot %s/%s in Gardener`,
			gardener.ErrDualApproval, constants.ConfirmationDeletion, e.project.namespace, e.name)
	}
	err := e.project.DeleteShoot(ctx, e.live)
	if errors.Is(err, gardener.ErrDualApproval) {
		e.atProvider.NeedsApproval = true
		return condition.Failf(v1alpha1.ReasonAwaitingApproval,
			"%w, and the provider has given the first: another member must delete Shoot %s/%s in Gardener, or remove its annotation %s and set it again",
			err, e.project.namespace, e.name, constants.ConfirmationDeletion)
	}
	if err != nil {
		return classify(errors.Wrap(err, "cannot delete the Shoot"))
	}
	// Update the cache now. If the watch lags, the next reconcile would send the deletion again.
	if err := e.refresh(ctx); err != nil || e.live == nil {
		return err
	}
	_, err = cacheWrite(e.project, e.project.shoots, e.live)
	return err
}

// retryWrite returns the write for a new value of the retry annotation, or nil.
func (e *external) retryWrite() (*plan.Write, error) {
	return e.planner(plan.Desired{RetryToken: e.cr.GetAnnotations()[v1alpha1.AnnotationRetry]}).Retry()
}

// retryDeletion sends a retry if the user asked for one. No other write is sent while Gardener deletes a Shoot.
func (e *external) retryDeletion(ctx context.Context) error {
	write, err := e.retryWrite()
	if write != nil {
		err = errors.Wrap(e.send(ctx, *write, plan.Desired{}), "cannot retry the deletion")
	}
	return cmp.Or(err, e.operationErr)
}
