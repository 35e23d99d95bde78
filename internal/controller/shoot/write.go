package shoot

import (
	"cmp"
	"context"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// maxWrites bounds a pass: one of each kind of write, and a few that lose a race with Gardener.
const maxWrites = 12

func (e *external) Create(ctx context.Context) error {
	wish, err := wishOf(e.cr, e.name)
	if err != nil {
		return invalid(err)
	}
	if e.untouched() {
		if err := e.rehearse(ctx); err != nil {
			return err
		}
	}
	if err := e.scope.Bind(ctx, e.binding()); err != nil {
		return err
	}
	if wish.Authentication, err = e.putOIDC(ctx); err != nil {
		return err
	}
	write, err := shootspec.Create(e.name, wish, e.mark())
	if err != nil {
		return invalid(err)
	}
	return creationError(e.send(ctx, write, wish))
}

// rehearse tries the creation before the resource is bound, so that a name
// that Gardener refuses can still be changed, and leaves no ConfigMap behind.
func (e *external) rehearse(ctx context.Context) error {
	cr := e.cr.DeepCopy()
	if _, err := e.oidcConfiguration(); err != nil {
		return err
	}
	if k := cr.Spec.ForProvider.Kubernetes; k != nil {
		k.OIDC = nil
	}
	wish, err := wishOf(cr, e.name)
	if err != nil {
		return invalid(err)
	}
	write, err := shootspec.Create(e.name, wish, e.mark())
	if err != nil {
		return invalid(err)
	}
	_, err = e.project.PatchShoot(ctx, e.name, gardener.Patch{Type: write.Type, Manager: write.Manager, Body: write.Body, DryRun: true})
	return creationError(explain(err))
}

func creationError(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		if text := err.Error(); strings.Contains(text, "metadata.name") || strings.Contains(text, "shoot name") {
			return errors.Wrapf(err, "cannot create the Shoot; choose its name with the annotation %s", meta.AnnotationKeyExternalName)
		}
	}
	return errors.Wrap(err, "cannot create the Shoot")
}

// changeDue reports, without a request, whether Update has something to write.
func (e *external) changeDue(ctx context.Context) (bool, error) {
	if e.scope.ObserveOnly() {
		return false, nil
	}
	if e.live.GetDeletionTimestamp() != nil {
		write, err := e.retryWrite()
		return write != nil, err
	}
	wish, err := wishOf(e.cr, e.name)
	if err != nil {
		return false, invalid(err)
	}
	var current bool
	if wish.Authentication, current, err = e.observeOIDC(ctx); err != nil || !current {
		return !current, err
	}
	write, err := e.plan(wish).Next()
	return write != nil, invalid(err)
}

func (e *external) plan(wish shootspec.Wish) shootspec.Plan {
	return shootspec.Plan{Wish: wish, Mark: e.mark(), Live: e.live, Adopt: e.claim == ownership.Adopt, Accepted: e.at.Normalized}
}

func (e *external) Update(ctx context.Context) error {
	if e.live.GetDeletionTimestamp() != nil {
		return e.retryDeletion(ctx)
	}
	wish, err := wishOf(e.cr, e.name)
	if err != nil {
		return invalid(err)
	}
	if err := e.update(ctx, wish); err != nil {
		return errors.Wrap(err, "cannot update the Shoot")
	}
	if e.credentialErr == nil {
		// The Shoot may have come up since Observe, and is not ready without its kubeconfig.
		e.credentialErr = e.keepCredential(ctx)
	}
	return cmp.Or(e.failure, e.credentialErr)
}

func (e *external) update(ctx context.Context, wish shootspec.Wish) (err error) {
	if err := e.refreshForUpdate(ctx); err != nil {
		return err
	}
	if wish.Authentication, err = e.putOIDC(ctx); err != nil {
		return err
	}
	for range maxWrites {
		if err := e.dropUnusedOIDC(ctx); err != nil {
			return err
		}
		write, err := e.plan(wish).Next()
		if write == nil {
			return invalid(err)
		}
		if err := e.holdBack(*write); err != nil {
			return err
		}
		if err = e.send(ctx, *write, wish); apierrors.IsConflict(err) {
			err = e.refreshForUpdate(ctx)
		}
		if err != nil {
			return err
		}
	}
	return condition.Waitf(v1alpha1.ReasonUpdating, "someone else keeps changing it")
}

func (e *external) refreshForUpdate(ctx context.Context) error {
	if err := e.refresh(ctx); err != nil {
		return err
	}
	if e.live == nil || e.live.GetDeletionTimestamp() != nil {
		return condition.Waitf(v1alpha1.ReasonUpdating, "it has just been deleted in Gardener")
	}
	return nil
}

// send writes to the Shoot and takes in the answer.
func (e *external) send(ctx context.Context, write shootspec.Write, wish shootspec.Wish) error {
	adopting := e.live != nil && e.claim == ownership.Adopt
	live, err := e.project.PatchShoot(ctx, e.name, gardener.Patch{Type: write.Type, Manager: write.Manager, Body: write.Body})
	if err != nil {
		return explain(err)
	}
	e.announce(write, adopting)
	if _, err := remember(e.project, e.project.shoots, live); err != nil {
		return err
	}
	if err := e.see(live); err != nil || write.Type != types.ApplyPatchType {
		return err
	}
	e.at.Normalized, err = e.plan(wish).Residue()
	return invalid(err)
}

func (e *external) announce(write shootspec.Write, adopted bool) {
	fields := strings.Join(write.Fields, ", ")
	switch {
	case e.live == nil:
		e.scope.Event("Created", "Created Shoot "+e.project.namespace+"/"+e.name)
	case adopted:
		e.scope.Event("Adopted", "Adopted Shoot "+e.project.namespace+"/"+e.name)
	case write.Repair:
		e.repairs().Allow()
		e.scope.Repaired(1)
		e.scope.Event("Repaired", "Put back "+fields)
	case fields != "":
		e.scope.Event("Updated", "Sent "+fields)
	}
}
