package shoot

import (
	"context"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
)

// Create binds the resource, and then writes the OIDC ConfigMap, if any, and the Shoot.
func (e *external) Create(ctx context.Context) error {
	if err := e.reserveMemory(ctx); err != nil {
		return err
	}
	desired, err := desiredOf(e.cr, e.name)
	if err != nil {
		return invalidShoot(err)
	}
	if e.neverBound() {
		if err := e.dryRunCreate(ctx); err != nil {
			return err
		}
	}
	if err := e.scope.Bind(ctx, e.binding()); err != nil {
		return err
	}
	if desired.AuthenticationRevision, err = e.ensureOIDC(ctx); err != nil {
		return err
	}
	write, err := plan.Create(e.name, desired, e.ownerMark())
	if err != nil {
		return invalidShoot(err)
	}
	return wrapCreateError(e.send(ctx, write, desired))
}

// dryRunCreate validates the Shoot with Gardener before the resource is bound. If Gardener rejects
// it, the user can still change the external name, and no OIDC ConfigMap is left behind.
func (e *external) dryRunCreate(ctx context.Context) error {
	cr := e.cr.DeepCopy()
	if _, err := e.oidcConfiguration(); err != nil {
		return err
	}
	if k := cr.Spec.ForProvider.Kubernetes; k != nil {
		k.OIDC = nil // Its ConfigMap does not exist yet.
	}
	desired, err := desiredOf(cr, e.name)
	if err != nil {
		return invalidShoot(err)
	}
	write, err := plan.Create(e.name, desired, e.ownerMark())
	if err != nil {
		return invalidShoot(err)
	}
	_, err = e.project.PatchShoot(ctx, e.name, gardener.Patch{Type: write.Type, Manager: write.Manager, Body: write.Body, DryRun: true})
	return wrapCreateError(classify(err))
}

// wrapCreateError adds a hint about the external name if Gardener rejected the Shoot's name.
func wrapCreateError(err error) error {
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		if text := err.Error(); strings.Contains(text, "metadata.name") || strings.Contains(text, "shoot name") {
			return errors.Wrapf(err, "cannot create the Shoot; choose its name with the annotation %s", meta.AnnotationKeyExternalName)
		}
	}
	return errors.Wrap(err, "cannot create the Shoot")
}
