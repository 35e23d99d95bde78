// Package shoot reconciles Shoot resources with a Gardener project. It updates, deletes or requests a kubeconfig
// for a Shoot only if the resource owns it or was told to import it. While nothing changes, it reads only from watches.
//
// Package gardener/plan decides what to write. This package translates forProvider for it,
// sends its writes, and reports Gardener's state in the resource's status.
package shoot

import (
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Setup adds the Shoot controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.Shoot]{
		Name: v1alpha1.ShootKind,
		Connect: func(_ context.Context, scope *reconciler.Scope, cr *v1alpha1.Shoot) (reconciler.External, error) {
			return &external{scope: scope, cr: cr, atProvider: &cr.Status.AtProvider, name: meta.GetExternalName(cr)}, nil
		},
	})
}

// An external implements reconciler.External for one reconcile of one Shoot resource.
type external struct {
	scope      *reconciler.Scope
	cr         *v1alpha1.Shoot
	atProvider *v1alpha1.ShootObservation
	// name is the Shoot's name in Gardener.
	name string

	// Observe sets the remaining fields.

	project *project
	// live is the Shoot in Gardener, or nil if there is none. setLive updates it together with state and claim.
	live  *unstructured.Unstructured
	state *shootState
	claim ownership.Claim
	// operationErr is the failure of Gardener's last operation, and credentialErr a failure to get a kubeconfig.
	// If an update is needed they are returned only after it, because the update may fix them.
	operationErr, credentialErr error
}

// memory is the state that a resource keeps between reconciles. A restart loses it.
type memory struct {
	unreachableSince time.Time
	repairLimiter    *rate.Limiter
	// caMissing is true once a live read has confirmed that the garden has no ConfigMap
	// with the cluster's CA. Later reconciles then rely on the watch.
	caMissing bool
}

func (e *external) setNotReady(cause error) {
	_, reason := condition.SeverityAndReason(cause)
	e.scope.NotReady(reason, cause.Error())
}

// neverBound reports whether the resource has never had a Shoot and never tried to create one.
func (e *external) neverBound() bool {
	return e.cr.GetAnnotations()[ownership.AnnotationBoundTo] == "" && e.atProvider.UID == ""
}

func (e *external) binding() ownership.Binding {
	return bindingOf(e.project.garden.Address(), e.project.namespace, e.name)
}

// bindingOf identifies a Shoot by its garden, project namespace and name. The result is a stored format.
func bindingOf(address, namespace, name string) ownership.Binding {
	return ownership.Binding{Backend: strings.TrimSuffix(address, "/") + "/" + namespace, ExternalName: name}
}

func (e *external) ownerMark() plan.OwnerMark { return ownerMarkOf(e.scope.Mark()) }

func ownerMarkOf(mark ownership.Mark) plan.OwnerMark {
	return plan.OwnerMark{
		Labels:      map[string]string{ownership.LabelOwnerID: mark.ID()},
		Annotations: map[string]string{ownership.AnnotationOwner: mark.String()},
	}
}
