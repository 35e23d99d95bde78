package clusterref

import (
	"context"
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
var userKinds = []string{v1alpha1.ExternalClusterKind, v1alpha1.ManifestBundleKind, v1alpha1.VClusterKind}

// A User is a resource that needs another one in order to clean up.
type User struct {
	Kind   string
	Object resource.Managed
}

// String returns <kind>/<name>.
func (u User) String() string { return u.Kind + "/" + u.Object.GetName() }

// Users are sorted by kind and name.
type Users []User

// String lists the first few users and counts the rest.
func (u Users) String() string { return abbreviate.ListFunc(u, maxListedUsers, User.String) }

// Users returns the resources that are bound to a cluster's resource or connection secret, and have not finished a deletion.
func (r *Resolver) Users(ctx context.Context, cluster Cluster) (Users, error) {
	used := []ID{cluster.ID()}
	if ref := cluster.Object.GetWriteConnectionSecretToReference(); ref != nil {
		used = append(used, ID{SecretKind, ref.Name})
	}
	var users Users
	for _, kind := range userKinds {
		// Deleting an ExternalCluster revokes nothing, so another that copies its credential need not go first.
		if kind == v1alpha1.ExternalClusterKind && cluster.Kind == kind {
			continue
		}
		found, err := r.usersOf(ctx, kind, used...)
		if err != nil {
			return nil, err
		}
		users = append(users, found...)
	}
	return slices.DeleteFunc(users, func(user User) bool { return user.Object.GetUID() == cluster.Object.GetUID() }), nil
}

// Dependents returns the bundles that name a bundle in dependsOn, or the sets that name a set, and have not finished a deletion.
func (r *Resolver) Dependents(ctx context.Context, kind, name string) (Users, error) {
	return r.usersOf(ctx, kind, ID{kind, name})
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
				users = append(users, User{kind, user})
			}
		}
	}
	slices.SortFunc(users, func(a, b User) int { return strings.Compare(a.Object.GetName(), b.Object.GetName()) })
	return users, nil
}
