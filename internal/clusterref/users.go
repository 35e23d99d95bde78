package clusterref

import (
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	// userDeletionWindow is how long a deleted cluster waits to see whether its users are deleted too.
	// kubectl and the garbage collector delete one object after another, so the cluster may come first.
	userDeletionWindow = 5 * time.Second
	maxListedUsers     = 5
)

// userKinds are the kinds of resource that put objects on a cluster and remove them when deleted.
var userKinds = []string{v1alpha1.ManifestBundleKind, v1alpha1.VClusterKind}

// Users are resources that have objects on a cluster, each as <kind>/<name>, sorted.
type Users []string

// String lists the first few users and counts the rest.
func (u Users) String() string { return abbreviate.List(u, maxListedUsers) }

// WaitError returns the error that holds up a cluster's deletion until these users are gone, or nil if there are none.
func (u Users) WaitError() error {
	if len(u) == 0 {
		return nil
	}
	return condition.Waitf(xpv2.ReasonDeleting, "waiting for %s to clean up", u)
}

// A Requeuer schedules another reconcile of the cluster resource.
type Requeuer interface {
	RequeueWithin(limit time.Duration)
}

// DeletingUsers returns the users of a cluster that are being deleted and have not finished cleaning up.
// To wait for them, as ExternalCluster does, call it before deleting anything and return Users.WaitError
// for as long as the cluster can be reached. A change to a user triggers a reconcile.
//
// Users that are not being deleted hold up the cluster's deletion only for its first few seconds.
// During that time DeletingUsers requeues the resource and returns an error with the severity Waiting.
func (r *Resolver) DeletingUsers(ctx context.Context, cluster Cluster, requeuer Requeuer) (Users, error) {
	var deleting Users
	var hasOtherUsers bool
	for _, kind := range userKinds {
		candidates, err := r.listKind(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			switch {
			case !cluster.isUsedBy(candidate):
			case meta.WasDeleted(candidate):
				deleting = append(deleting, kind+"/"+candidate.GetName())
			default:
				hasOtherUsers = true
			}
		}
	}
	if deletedAt := cluster.Object.GetDeletionTimestamp(); hasOtherUsers && deletedAt != nil {
		if remaining := time.Until(deletedAt.Add(userDeletionWindow)); remaining > 0 {
			requeuer.RequeueWithin(remaining)
			return nil, condition.Waitf(xpv2.ReasonDeleting, "waiting a moment, in case the resources that use this cluster are being deleted too")
		}
	}
	slices.Sort(deleting)
	return deleting, nil
}

// isUsedBy reports whether user still has its finalizer and is bound to the cluster's resource or connection secret.
func (c Cluster) isUsedBy(user resource.Managed) bool {
	// A resource whose binding is damaged deletes nothing, so there is no need to wait for it.
	binding, _ := ownership.ParseBinding(user.GetAnnotations()[ownership.AnnotationBoundTo])
	bound, ok := ParseID(binding.Cluster)
	if !ok || !meta.FinalizerExists(user, managed.FinalizerName) {
		return false
	}
	secret := c.Object.GetWriteConnectionSecretToReference()
	return bound == c.ID() || (secret != nil && bound == ID{SecretKind, secret.Name})
}
