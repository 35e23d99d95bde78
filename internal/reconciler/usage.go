package reconciler

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// trackUsage holds up the deletion of the resource's config, if there is one that it may use.
func (p *Scope) trackUsage(ctx context.Context) error {
	if p.Deleting() {
		return nil
	}
	// A kind that needs the config reports its absence itself. The provider may not delete a usage,
	// so an existing one follows the reference even to a missing config, and lets go of the last.
	_, err := p.Config(ctx)
	if _, reason := judge(err); err != nil && (reason != v1alpha1.ReasonWaitingForConfig || !p.hasUsage(ctx)) {
		return nil
	}
	// The cache may not have the usage that the last pass made.
	if err := p.r.usages.Track(ctx, p.object); err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		return condition.ControlPlanef(err, "cannot record the use of the provider config")
	}
	return nil
}

func (p *Scope) hasUsage(ctx context.Context) bool {
	name := client.ObjectKey{Namespace: p.object.GetNamespace(), Name: string(p.object.GetUID())}
	return p.r.env.Manager.GetClient().Get(ctx, name, &v1alpha1.ProviderConfigUsage{}) == nil
}

// patientUsages allows for a cache that is behind on a usage.
type patientUsages struct {
	*resource.ProviderConfigUsageTracker
}

// Protect leaves a conflict to the next pass. It waits for the resource's own finalizer: one without
// that is deleted with no last pass, and if its config is missing too, nothing would release the usage.
func (u patientUsages) Protect(ctx context.Context, object resource.Managed) error {
	if !meta.FinalizerExists(object, managed.FinalizerName) {
		return nil
	}
	return resource.Ignore(apierrors.IsConflict, u.ProviderConfigUsageTracker.Protect(ctx, object))
}

// Untrack retries a conflict, as there is no next pass.
func (u patientUsages) Untrack(ctx context.Context, object resource.Managed) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return u.ProviderConfigUsageTracker.Untrack(ctx, object) })
}
