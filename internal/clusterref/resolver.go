package clusterref

import (
	"context"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// Hooks let a cluster kind change how its resources are reached. Both are optional.
// What they read of the cluster resource must be in AccessView.
type Hooks struct {
	// Route may set the target's Access.Dial. It does so with Target.RouteThrough,
	// so that a connection with another route is not reused. Its Resolver is that of the cluster resource's namespace.
	Route func(ctx context.Context, r *Resolver, target *Target) error
	// Fallback returns a kubeconfig for a cluster resource that is being deleted and has lost its connection secret.
	Fallback func(ctx context.Context, r *Resolver, cluster Cluster) ([]byte, error)
}

// A Resolver resolves the cluster references of one resource. It reads through that resource's Reader,
// so a change to a cluster or its kubeconfig triggers a reconcile.
type Resolver struct {
	*inputs.Reader

	namespace   string
	hooks       map[string]Hooks
	kubeconfigs *kubeconfigCache
	retained    retainedObjects
	// confirmed maps the ID of a shared ClusterAccess to the checksum of the kubeconfig that confirmSharing last passed.
	confirmed *sync.Map
	deletion  Deletion
}

// NewResolver returns a Resolver. hooks is keyed by kind, and must not change afterwards.
func NewResolver(reader *inputs.Reader, hooks map[string]Hooks) *Resolver {
	return &Resolver{Reader: reader, namespace: reader.Namespace(), hooks: hooks, kubeconfigs: &kubeconfigCache{}, confirmed: &sync.Map{}}
}

// ExpireCache drops the parsed kubeconfigs that were not used since its last call. Call it once per reconcile.
func (r *Resolver) ExpireCache() { r.kubeconfigs.expire() }

// SetDeletion sets the Deletion of the reconcile that is starting. Pass nil when it ends.
func (r *Resolver) SetDeletion(deletion Deletion) { r.deletion = deletion }
