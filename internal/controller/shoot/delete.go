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
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	if e.live != nil {
		return reconciler.Observation{Exists: true}, nil
	}
	left, err := e.ownOIDC(ctx)
	if _, wished := e.oidc(); apierrors.IsForbidden(err) && !wished {
		err = nil // A credential that may not read ConfigMaps has made none.
	}
	return reconciler.Observation{Exists: left != nil}, err
}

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
	// Confirming again would beat the person who is halfway through approving.
	if e.at.NeedsApproval && !gardener.DeletionConfirmed(e.live) {
		return condition.Failf(v1alpha1.ReasonAwaitingApproval, `%w: another member must set the annotation %s: "true" on Shoot %s/%s in Gardener`,
			gardener.ErrDualApproval, constants.ConfirmationDeletion, e.project.namespace, e.name)
	}
	err := e.project.DeleteShoot(ctx, e.live)
	if errors.Is(err, gardener.ErrDualApproval) {
		e.at.NeedsApproval = true
		return condition.Failf(v1alpha1.ReasonAwaitingApproval,
			"%w, and the provider has given the first: another member must delete Shoot %s/%s in Gardener, or remove its annotation %s and set it again",
			err, e.project.namespace, e.name, constants.ConfirmationDeletion)
	}
	if err != nil {
		return explain(errors.Wrap(err, "cannot delete the Shoot"))
	}
	// The watch may lag, and the next pass would then send the deletion again.
	if err := e.refresh(ctx); err != nil || e.live == nil {
		return err
	}
	_, err = remember(e.project, e.project.shoots, e.live)
	return err
}

func (e *external) retryWrite() (*shootspec.Write, error) {
	return e.plan(shootspec.Wish{Retry: e.cr.GetAnnotations()[v1alpha1.AnnotationRetry]}).Retry()
}

// retryDeletion sends the one write that Gardener takes while it deletes a Shoot.
func (e *external) retryDeletion(ctx context.Context) error {
	write, err := e.retryWrite()
	if write != nil {
		err = errors.Wrap(e.send(ctx, *write, shootspec.Wish{}), "cannot retry the deletion")
	}
	return cmp.Or(err, e.failure)
}
