package clusterref

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/checksum"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// Namespace returns the namespace in which references are resolved.
func (r *Resolver) Namespace() string { return r.namespace }

// resolverFor returns the Resolver for a cluster resource's own references. One for another
// namespace retains nothing, so whatever that namespace deletes is lost to this one at once.
func (r *Resolver) resolverFor(cluster Cluster) *Resolver {
	if !cluster.shared {
		return r
	}
	return &Resolver{Reader: r.Reader, namespace: cluster.Object.GetNamespace(), hooks: r.hooks, kubeconfigs: r.kubeconfigs, confirmed: r.confirmed}
}

func (r *Resolver) inOtherNamespace() bool { return r.namespace != r.Reader.Namespace() }

// sharedAccess returns another namespace's ClusterAccess. One that is not shared with this namespace
// gives the same error as one that does not exist, after the same requests.
func (r *Resolver) sharedAccess(ctx context.Context, id ID, view *inputs.View) (Cluster, error) {
	if id.Kind != v1alpha1.ClusterAccessKind {
		return Cluster{}, condition.Failf(v1alpha1.ReasonInvalidReference, "only a ClusterAccess can be named in another namespace")
	}
	name, access := client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, &v1alpha1.ClusterAccess{}
	// The caller's view may leave out shareWith, and the first read tracks that.
	err := cmp.Or(r.GetView(ctx, id.Kind, name, AccessView, access), r.GetView(ctx, id.Kind, name, view, access))
	if apierrors.IsNotFound(err) || err == nil && !slices.Contains(access.Spec.ForProvider.ShareWith, r.namespace) {
		access = &v1alpha1.ClusterAccess{}
		err = r.GetUncached(ctx, id.Kind, name, access)
	}
	switch {
	case err != nil && !apierrors.IsNotFound(err) && !apimeta.IsNoMatchError(err):
		return Cluster{}, condition.ControlPlanef(err, "cannot read %s", id)
	case !slices.Contains(access.Spec.ForProvider.ShareWith, r.namespace):
		return Cluster{}, r.errNotShared(id)
	}
	return Cluster{Kind: id.Kind, Object: access, shared: true}, nil
}

// checkSharingInEffect withholds a shared token until the ClusterAccess's status lists this namespace in sharedWith.
// Before that, the cluster has no record of the namespace, and taking it out of shareWith would not end the token.
func (r *Resolver) checkSharingInEffect(cluster Cluster) error {
	if access, ok := cluster.Object.(*v1alpha1.ClusterAccess); ok && cluster.shared && !slices.Contains(access.Status.AtProvider.SharedWith, r.namespace) {
		return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s has not published a kubeconfig for this namespace yet", cluster)
	}
	return nil
}

// confirmSharing asks the API server once for each token. The cache may show the token that
// follows a namespace's removal from shareWith before it shows the removal.
func (r *Resolver) confirmSharing(ctx context.Context, cluster Cluster, data []byte) error {
	if !cluster.shared {
		return nil
	}
	sum := checksum.Of(data)
	if last, _ := r.confirmed.Load(cluster.ID()); last == sum {
		return nil
	}
	access := &v1alpha1.ClusterAccess{}
	if err := r.GetUncached(ctx, cluster.Kind, client.ObjectKeyFromObject(cluster.Object), access); client.IgnoreNotFound(err) != nil {
		return condition.ControlPlanef(err, "cannot read %s", cluster)
	}
	if !slices.Contains(access.Spec.ForProvider.ShareWith, r.namespace) {
		return r.errNotShared(cluster.ID())
	}
	r.confirmed.Store(cluster.ID(), sum)
	return nil
}

func (r *Resolver) errNotShared(id ID) error {
	return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s %w, or its shareWith does not list the namespace %s", id, ErrClusterGone, r.namespace)
}

// withoutDetails replaces an error about another namespace's objects, whose names are not for this one to see.
func withoutDetails(cluster Cluster, err error) error {
	if err == nil || !cluster.shared {
		return err
	}
	switch _, reason := condition.SeverityAndReason(err); {
	case errors.Is(err, ErrClusterGone):
		return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "the cluster of %s %w", cluster, ErrClusterGone)
	case reason == v1alpha1.ReasonClusterAsleep:
		return condition.Waitf(reason, "the cluster of %s is asleep", cluster)
	}
	return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s has no kubeconfig that can be used at present; its own status says why", cluster)
}

// usersInOtherNamespaces returns the users of a ClusterAccess in the namespaces that it is shared with. Those elsewhere hold up nothing.
func (r *Resolver) usersInOtherNamespaces(ctx context.Context, cluster Cluster) (Users, error) {
	access, ok := cluster.Object.(*v1alpha1.ClusterAccess)
	if !ok {
		return nil, nil
	}
	var users Users
	for _, namespace := range sets.List(sets.New(access.Spec.ForProvider.ShareWith...).Delete(access.Namespace)) {
		for _, kind := range userKinds {
			other := &Resolver{Reader: r.Reader, namespace: namespace}
			found, err := other.usersOf(ctx, kind, ID{Kind: cluster.Kind, Name: access.Name, Namespace: access.Namespace})
			if err != nil {
				return nil, err
			}
			for _, user := range found {
				user.Namespace = namespace
				users = append(users, user)
			}
		}
	}
	return users, nil
}
