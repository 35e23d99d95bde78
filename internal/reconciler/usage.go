package reconciler

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// trackUsage writes the resource's ProviderConfigUsage, which blocks the deletion of its config.
// It does not fail for a config that is missing or not allowed; a kind that needs the config reports that.
func (s *Scope) trackUsage(ctx context.Context) error {
	if s.Deleting() || isSetMember(s.object) {
		return nil
	}
	// The provider has no right to delete a usage. So when the reference changes to a missing config,
	// an existing usage is pointed at that one, which releases the previous config.
	_, err := s.Config(ctx)
	_, reason := severityAndReason(err)
	unreadable := reason == v1alpha1.ReasonUndecodable || reason == v1alpha1.ReasonLimitExceeded
	if err != nil && !unreadable && (reason != v1alpha1.ReasonWaitingForConfig || !s.hasUsage(ctx)) {
		return nil
	}
	// The cache may not yet have the usage that the previous reconcile wrote.
	if err := s.r.usages.Track(ctx, s.object); err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		return condition.ControlPlanef(err, "cannot record the use of the provider config")
	}
	return nil
}

func (s *Scope) hasUsage(ctx context.Context) bool {
	name := client.ObjectKey{Namespace: s.object.GetNamespace(), Name: string(s.object.GetUID())}
	return s.r.env.Manager.GetClient().Get(ctx, name, &v1alpha1.ProviderConfigUsage{}) == nil
}

// usageTracker is crossplane-runtime's tracker, made tolerant of the conflicts that a stale cache causes.
type usageTracker struct {
	*resource.ProviderConfigUsageTracker
}

func newUsageTracker(mgr manager.Manager) usageTracker {
	return usageTracker{resource.NewProviderConfigUsageTracker(usageClient{mgr.GetClient(), mgr}, &v1alpha1.ProviderConfigUsage{})}
}

// usageClient is the tracker's client. The tracker writes a usage back as it got it, and puts the config's name in a label.
type usageClient struct {
	client.Client

	manager manager.Manager
}

func (c usageClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, options ...client.GetOption) error {
	err := c.Client.Get(ctx, name, into, options...)
	if err == nil && inputs.IsStub(into) {
		err = inputs.GetLive(ctx, c.manager.GetAPIReader(), name, into)
	}
	// A usage is the provider's own, so a value that cannot be decoded may be overwritten.
	inputs.Unmark(into)
	return err
}

func (c usageClient) Create(ctx context.Context, usage client.Object, options ...client.CreateOption) error {
	credentials.FitUsageLabel(usage.GetLabels())
	return c.Client.Create(ctx, usage, options...)
}

func (c usageClient) Update(ctx context.Context, usage client.Object, options ...client.UpdateOption) error {
	credentials.FitUsageLabel(usage.GetLabels())
	return c.Client.Update(ctx, usage, options...)
}

// Protect adds a finalizer to the usage, and leaves a conflict to the next reconcile. It waits until the resource
// has its own finalizer. A resource without one is deleted with no final reconcile, and if its config
// were missing too, nothing would remove the usage's finalizer.
func (u usageTracker) Protect(ctx context.Context, object resource.Managed) error {
	if !meta.FinalizerExists(object, managed.FinalizerName) || isSetMember(object) {
		return nil
	}
	return resource.Ignore(apierrors.IsConflict, u.ProviderConfigUsageTracker.Protect(ctx, object))
}

// Untrack removes the usage's finalizer. It retries a conflict, because the resource gets no further reconcile.
func (u usageTracker) Untrack(ctx context.Context, object resource.Managed) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return u.ProviderConfigUsageTracker.Untrack(ctx, object) })
}
