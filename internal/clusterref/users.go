package clusterref

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const maxListedUsers = 5

// userKinds are the kinds of resource that have something to remove from a cluster when they are deleted.
var userKinds = []string{v1alpha1.ClusterAccessKind, v1alpha1.ExternalClusterKind, v1alpha1.ManifestBundleKind, v1alpha1.VClusterKind}

// A User is a resource that needs another one in order to clean up.
type User struct {
	Kind   string
	Object resource.Managed
	// Namespace is set for a user of a ClusterAccess in another namespace than that.
	Namespace string
}

// String returns <kind>/<name>, or <kind>/<namespace>/<name>.
func (u User) String() string { return path.Join(u.Kind, u.Namespace, u.Object.GetName()) }

// Users are sorted by kind and name.
type Users []User

// String lists the first few users and counts the rest.
func (u Users) String() string { return abbreviate.ListFunc(u, maxListedUsers, User.String) }

// AnyInOtherNamespace reports whether one of the users is in another namespace than the cluster's resource.
func (u Users) AnyInOtherNamespace() bool {
	return slices.ContainsFunc(u, func(user User) bool { return user.Namespace != "" })
}

// Users returns the resources that are bound to a cluster's resource or connection secret, and have not finished a deletion.
func (r *Resolver) Users(ctx context.Context, cluster Cluster) (Users, error) {
	used := []ID{cluster.ID()}
	if ref := cluster.Object.GetWriteConnectionSecretToReference(); ref != nil {
		used = append(used, ID{Kind: SecretKind, Name: ref.Name})
	}
	var users Users
	for _, kind := range userKinds {
		// Unless it is Rancher's, deleting an ExternalCluster revokes nothing, so another that copies its credential need not go first.
		if external, ok := cluster.Object.(*v1alpha1.ExternalCluster); ok && kind == cluster.Kind && external.Spec.ForProvider.Rancher == nil {
			continue
		}
		found, err := r.usersOf(ctx, kind, used...)
		if err != nil {
			return nil, err
		}
		users = append(users, found...)
	}
	others, err := r.usersInOtherNamespaces(ctx, cluster)
	return slices.DeleteFunc(append(users, others...), func(user User) bool { return user.Object.GetUID() == cluster.Object.GetUID() }), err
}

// Dependents returns the bundles that name a bundle in dependsOn, or the sets that name a set, and have not finished a deletion.
func (r *Resolver) Dependents(ctx context.Context, kind, name string) (Users, error) {
	return r.usersOf(ctx, kind, ID{Kind: kind, Name: name})
}

// usersOf returns the resources of a kind that use one of the IDs and still have their finalizer.
// The caller must not change them. A step in the deletion of one triggers a reconcile.
func (r *Resolver) usersOf(ctx context.Context, kind string, used ...ID) (Users, error) {
	var users Users
	for _, id := range used {
		found, err := r.findKind(ctx, kind, termQuery(usesTerm(id)), cleanUpView)
		if err != nil {
			return nil, err
		}
		for _, user := range found {
			if meta.FinalizerExists(user, managed.FinalizerName) {
				users = append(users, User{Kind: kind, Object: user})
			}
		}
	}
	slices.SortFunc(users, func(a, b User) int { return strings.Compare(a.Object.GetName(), b.Object.GetName()) })
	return users, nil
}
