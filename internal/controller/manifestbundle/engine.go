package manifestbundle

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// resetKey makes the engine retry every failed object at once after an edit, a reconcile request, a new credential or the departure of a sibling.
type resetKey struct {
	generation       int64
	reconcileRequest string
	connection       *remote.Cluster
	departedSiblings int
}

// noteReconcileRequest makes a new reconcile request verify every object, also if this reconcile does not reach the cluster.
func (e *external) noteReconcileRequest() {
	if request, _ := meta.GetReconcileRequest(e.resource); request != "" && request != e.resource.Status.LastHandledReconcileAt {
		e.newRequest = true
		e.cache.VerifyAll()
		if session := reconciler.State[downloads](e.scope).session; session != nil {
			session.Retry()
		}
	}
}

func (e *external) newEngine(ctx context.Context, stored *bundle.StoredInventory, identity remote.Identity, hold *bundle.Hold) *bundle.Engine {
	owner := apply.NewOwner(e.scope.Mark(), e.target.String())
	request, _ := meta.GetReconcileRequest(e.resource)
	can := func(action xpv2.ManagementAction) bool { return !e.previewOnly && e.scope.Can(action) }
	spec := specOf(e.resource, hold, bundle.Permissions{
		Create: can(xpv2.ManagementActionCreate), Update: can(xpv2.ManagementActionUpdate), Delete: can(xpv2.ManagementActionDelete),
		AwaitApproval: e.previewOnly && !e.scope.ObserveOnly(),
	})
	var departures int
	spec.Siblings, departures = e.siblings(ctx)
	return bundle.New(bundle.Config{
		Spec:      spec,
		Owner:     owner,
		Target:    bundle.Target{Cluster: bundle.NewCluster(e.scope.Remote, e.connection, owner, e.cache), Name: e.target.String(), Identity: identity},
		Inventory: stored,
		Cache:     e.cache,
		ResetKey:  resetKey{e.resource.Generation, request, e.connection, departures},
		Rollout:   rolloutOf(e.resource.Status.AtProvider.Rollout),
		Store:     store{e.scope, e.resource, e.target},
		Inputs:    liveInputs{e.scope.Reader, e.resource, e.inputDigest},
		Recorder:  e.scope,
		Waitlist:  e.waitlist,
		Requeue:   e.scope.RequeueFunc(),
		Peers:     peers{e.scope},
		Redactor:  e.scope.Redactor(),
	})
}

func specOf(resource *v1alpha1.ManifestBundle, hold *bundle.Hold, allow bundle.Permissions) bundle.Spec {
	p := resource.Spec.ForProvider
	spec := bundle.Spec{
		Namespace:        p.Namespace,
		CreateNamespace:  p.CreateNamespace,
		Existing:         bundle.ExistingPolicy(p.Existing),
		ApprovedRevision: resource.Annotations[v1alpha1.AnnotationApprovePrune],
		DeletionRevision: cmp.Or(resource.Status.AtProvider.Revision, "deletion"),
		SkipHooksOf:      resource.Annotations[v1alpha1.AnnotationSkipHooks],
		IgnoreHealth:     !ptr.Deref(p.Wait, true),
		TimeoutForPrune:  p.Snapshot != nil,
		Allow:            allow,
		Hold:             hold,
	}
	if request, _ := meta.GetReconcileRequest(resource); request != "" {
		spec.RetryRequest = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(request)))
	}
	if p.Timeout != nil {
		spec.Timeout = p.Timeout.Duration
	}
	if p.Prune != nil {
		spec.Prune = bundle.PrunePolicy{Disabled: !ptr.Deref(p.Prune.Enabled, true), AllowEmpty: p.Prune.AllowEmpty, MaxPercent: p.Prune.MaxPercent}
	}
	for _, rule := range p.IgnoreFields {
		match := inventory.ID{Group: rule.Group, Kind: rule.Kind, Namespace: rule.Namespace, Name: rule.Name}
		spec.Ignore = append(spec.Ignore, bundle.IgnoreRule{Match: match, Paths: rule.Paths})
	}
	return spec
}

// peers finds the other ManifestBundles of this control plane.
type peers struct{ scope *reconciler.Scope }

func (p peers) WatchIsBehind() bool { return p.scope.WatchIsBehind() }

func (p peers) PendingFlows(before time.Time) map[string]fair.Flow {
	return p.scope.PendingFlows(before)
}

func (p peers) DeletingSince(ctx context.Context, ownerMark string) (time.Time, bool) {
	mark, ok := ownership.ParseMark(ownerMark)
	if own := p.scope.Mark(); !ok || mark.ControlPlane != own.ControlPlane || mark.Kind != own.Kind {
		return time.Time{}, false
	}
	var other v1alpha1.ManifestBundle
	if p.scope.Reader.GetView(ctx, mark.Kind, client.ObjectKey{Namespace: mark.Namespace, Name: mark.Name}, deletionView, &other) != nil || other.DeletionTimestamp == nil {
		return time.Time{}, false
	}
	return other.DeletionTimestamp.Time, true
}
