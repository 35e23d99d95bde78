package manifestbundleset

import (
	"context"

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

// deleteAllLeases also finds those whose bundle a crash or a refusal has kept from being created.
func (e *external) deleteAllLeases(ctx context.Context) error {
	own := client.MatchingLabels{v1alpha1.LabelSet: e.set.Name, ownership.LabelOwnerID: e.ownerID()}
	if err := e.scope.Writer().DeleteAllOf(ctx, &coordinationv1.Lease{}, client.InNamespace(e.set.Namespace), own); err != nil {
		return condition.ControlPlanef(err, "cannot delete the Leases that owned the bundles")
	}
	return nil
}
