package manifestbundle

import (
	"context"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// whyObjectsStay says why the deletion of a set's bundle must leave its objects, or returns "" if it need not.
func (e *external) whyObjectsStay(ctx context.Context) (string, error) {
	member, err := bundlespec.LoadMember(e.resource)
	owner := bundlespec.LeaseOf(e.resource)
	switch {
	case err != nil || member == nil:
		return "", err
	case member.KeepObjects:
		return "its set says to keep them", nil
	}
	// A namespace deletes the bundle without asking its set. The cache is read first, as asking about the namespace takes a request.
	if why, err := e.whyItsSetWouldKeep(ctx, member); err != nil || why != "" && e.scope.NamespaceTerminating(ctx) {
		return why, err
	}
	if member.Removed || owner == nil {
		return "", nil
	}
	// Leases look disposable, and a restore changes their UIDs. Neither must take the add-ons off a fleet.
	var lease coordinationv1.Lease
	if err = e.scope.Reader.Live().Get(ctx, owner.Name, &lease); err != nil && !apierrors.IsNotFound(err) {
		return "", condition.ControlPlanef(err, "cannot read Lease %s", owner.Name)
	}
	if err == nil && lease.UID == owner.UID && lease.DeletionTimestamp == nil || e.scope.NamespaceTerminating(ctx) {
		return "", nil
	}
	return "the Lease that owned it is gone, and its set has not removed it", nil
}

// These are what whyItsSetWouldKeep reads of a set, and of a cluster's resource.
var (
	setKeepView = &inputs.View{Of: func(object client.Object) any {
		set, ok := object.(*v1alpha1.ManifestBundleSet)
		return ok && bundlespec.SetKeepsObjects(set)
	}}
	clusterKeepView = &inputs.View{Of: func(cluster client.Object) any { return clusterKeepsObjects(cluster) }}
)

func clusterKeepsObjects(cluster client.Object) bool {
	return bundlespec.IsHeld(cluster) || bundlespec.LacksDeletePolicy(cluster)
}

// whyItsSetWouldKeep goes by the set and the cluster's resource, as the bundle's record may not have caught up with them.
func (e *external) whyItsSetWouldKeep(ctx context.Context, member *bundlespec.Member) (string, error) {
	ref, set := e.resource.Spec.ForProvider.Cluster.Ref, &v1alpha1.ManifestBundleSet{}
	if ref == nil || SetOf(e.resource) == "" {
		return "", nil
	}
	switch err := e.scope.Reader.GetView(ctx, v1alpha1.ManifestBundleSetKind, client.ObjectKey{Namespace: e.resource.Namespace, Name: SetOf(e.resource)}, setKeepView, set); {
	case err == nil && bundlespec.SetKeepsObjects(set):
		return "its set says to keep them", nil
	case client.IgnoreNotFound(err) != nil:
		return "", condition.ControlPlanef(err, "cannot read its set")
	}
	switch cluster, err := e.scope.Clusters.ClusterView(ctx, clusterref.IDOf(*ref, e.resource.Namespace), clusterKeepView); {
	case errors.Is(err, clusterref.ErrClusterGone) && !member.Removed:
		return "the resource of its cluster is gone", nil
	case err == nil && clusterKeepsObjects(cluster.Object):
		return "its cluster is held, or lacks the Delete policy", nil
	case err != nil && !errors.Is(err, clusterref.ErrClusterGone):
		return "", err
	}
	return "", nil
}
