package clusteraccess

import (
	"context"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// maxNesting limits how many ClusterAccesses may rest on each other. It also ends a loop of them.
const maxNesting = 4

// nestingKey is the context key of the current nesting depth.
type nestingKey struct{}

// CommandHooks returns how a command reaches the cluster of a ClusterAccess.
func CommandHooks() clusterref.Hooks { return clusterref.Hooks{Route: route} }

// route makes the users of a ClusterAccess follow its cluster: they learn that it is gone or asleep, and use its port-forward.
// They get the dialer alone, which leads to the API server and nowhere else.
func route(ctx context.Context, r *clusterref.Resolver, target *clusterref.Target) error {
	access, ok := target.Cluster.Object.(*v1alpha1.ClusterAccess)
	if !ok {
		return nil
	}
	binding, _ := ownership.ParseBinding(access.Annotations[ownership.AnnotationBoundTo])
	id, _ := clusterref.ParseID(binding.Cluster)
	if !id.IsResource() {
		return nil
	}
	cluster, err := r.Cluster(ctx, id)
	if err != nil {
		return errors.Wrapf(err, "the cluster of %s", target.ID)
	}
	if asleep := cluster.Asleep(); asleep != "" {
		return condition.Waitf(v1alpha1.ReasonClusterAsleep, "%s", asleep)
	}
	if id.Kind != v1alpha1.VClusterKind && id.Kind != v1alpha1.ClusterAccessKind {
		return nil
	}
	depth, _ := ctx.Value(nestingKey{}).(int)
	if depth >= maxNesting {
		return condition.Failf(v1alpha1.ReasonInvalidReference, "the clusters of %s form a loop, or are nested more than %d deep", target.ID, maxNesting)
	}
	via, err := r.ClusterTarget(context.WithValue(ctx, nestingKey{}, depth+1), cluster, kubeconfig.Options{Context: access.Spec.ForProvider.Cluster.Context})
	if err == nil && via.Access.Dial != nil && via.Kubeconfig.Parts().Server == target.Kubeconfig.Parts().Server {
		target.RouteThrough(via, via.Access.Dial)
	}
	return err
}
