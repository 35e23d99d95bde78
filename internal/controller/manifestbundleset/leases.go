package manifestbundleset

import (
	"context"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Each bundle is owned by an empty Lease of its name, which is the smallest object that the provider may delete.
// The owner is there from the start, because some control planes let only those who may delete an object change its owners.

// ensureLease returns the reference to a bundle's Lease.
func (e *external) ensureLease(ctx context.Context, name string) (metav1.OwnerReference, error) {
	lease := &coordinationv1.Lease{ObjectMeta: e.ownedMetadata(name)}
	lease.Labels[ownership.LabelOwnerID] = e.ownerID()
	err := e.scope.Writer().Create(ctx, lease)
	if apierrors.IsAlreadyExists(err) {
		lease = &coordinationv1.Lease{}
		if err = e.scope.Reader.Live().Get(ctx, name, lease); err == nil && !e.isOwnMark(lease.Annotations[ownership.AnnotationOwner]) {
			err = notOwnedError{bundlespec.LeaseKind, name}
		}
	}
	return metav1.OwnerReference{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: bundlespec.LeaseKind, Name: name, UID: lease.UID, Controller: new(true)}, err
}

// adopt gives an owner to a bundle that has lost it, as in a restore.
func (e *external) adopt(ctx context.Context, b *v1alpha1.ManifestBundle) (*metav1.OwnerReference, error) {
	owner, err := e.ensureLease(ctx, b.Name)
	if err != nil {
		return nil, err
	}
	if _, err = e.sendPatch(ctx, b, []operation{{"add", "/metadata/ownerReferences", []metav1.OwnerReference{owner}}}); apierrors.IsForbidden(err) {
		err = errors.Wrapf(err, "the bundle has lost its owner, so delete ManifestBundle %s yourself", b.Name)
	}
	return &owner, err
}

// deleteBundle deletes a bundle's owner, and leaves the rest to the garbage collector.
func (e *external) deleteBundle(ctx context.Context, b *v1alpha1.ManifestBundle) (err error) {
	owner := bundlespec.LeaseOf(b)
	if owner == nil && b.DeletionTimestamp == nil {
		owner, err = e.adopt(ctx, b)
	}
	if owner == nil || err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: owner.Name}}
	err = e.scope.Writer().Delete(ctx, lease, client.Preconditions{UID: &owner.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if remote.IsMissing(err, owner.Name) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// removeLeftLeases deletes the Leases whose bundle is gone, or was kept from being created by a crash or a refusal.
// It reports whether one still has a bundle, which has then lost the set's label.
func (e *external) removeLeftLeases(ctx context.Context) (inUse bool, err error) {
	var leases []metav1.ObjectMeta
	own := client.MatchingLabels{v1alpha1.LabelSet: e.set.Name, ownership.LabelOwnerID: e.ownerID()}
	err = e.scope.Reader.Live().VisitMetadata(ctx, coordinationv1.SchemeGroupVersion.WithKind(bundlespec.LeaseKind), own, func(lease *metav1.PartialObjectMetadata) {
		if bundlespec.IsBundleOf(e.set.Name, lease.Name) {
			leases = append(leases, metav1.ObjectMeta{Namespace: lease.Namespace, Name: lease.Name, UID: lease.UID})
		}
	})
	if err != nil {
		return false, condition.ControlPlanef(err, "cannot list the Leases that owned the bundles")
	}
	for _, lease := range leases {
		b := &v1alpha1.ManifestBundle{}
		err := e.scope.Reader.Live().Get(ctx, lease.Name, b)
		if id, _ := clusterOf(e.set.Name, b); err == nil && e.isOwn(b) {
			put(&e.state.written, id, writtenBundle{b, time.Now()})
			inUse = true
			continue
		}
		if client.IgnoreNotFound(err) == nil {
			err = e.scope.Writer().Delete(ctx, &coordinationv1.Lease{ObjectMeta: lease}, client.Preconditions{UID: &lease.UID})
		}
		if err != nil && !remote.IsMissing(err, lease.Name) {
			return false, condition.ControlPlanef(err, "cannot delete Lease %s", lease.Name)
		}
	}
	return inUse, nil
}
