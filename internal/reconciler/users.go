package reconciler

import (
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const (
	// userDeletionWindow is how long a deleted resource waits to see whether its users are deleted too.
	// kubectl and the garbage collector delete one object after another, so it may come first.
	userDeletionWindow = 5 * time.Second
	// setMemberDeletionWindow replaces it for the bundles of a set, which that must first see and remove.
	setMemberDeletionWindow = 15 * time.Second
	// stuckUserTimeout is how long a cluster that is to be destroyed waits for a user that cannot clean it up.
	// The user's objects go with the cluster, and a cluster that is asleep or broken must stay deletable.
	stuckUserTimeout = 30 * time.Second
)

// A UserServer is the External of a cluster kind that has its own way to keep the cluster usable during its deletion.
type UserServer interface {
	// ServeUsers is called instead of the verbs while the deletion waits for users. Scope.Abandon ends that wait.
	ServeUsers(ctx context.Context, users clusterref.Users) error
}

// WaitForUsers returns an error with the severity Waiting while any of the users is being deleted, and for
// the first few seconds in case the others are too. In a namespace that is being deleted, all of them will be.
func (s *Scope) WaitForUsers(ctx context.Context, users clusterref.Users) error {
	deleting, err := s.deletingUsers(ctx, users)
	if err != nil {
		return err
	}
	return waitErrorFor(deleting)
}

func (s *Scope) deletingUsers(ctx context.Context, users clusterref.Users) (clusterref.Users, error) {
	deleting := slices.DeleteFunc(slices.Clone(users), func(user clusterref.User) bool { return !meta.WasDeleted(user.Object) })
	if len(deleting) == len(users) && !users.AnyInOtherNamespace() {
		return users, nil
	}
	if s.NamespaceTerminating(ctx) {
		return s.usersThatEndWithNamespace(users), nil
	}
	if len(deleting) == len(users) {
		return users, nil
	}
	window := userDeletionWindow
	if slices.ContainsFunc(users, func(user clusterref.User) bool {
		return !meta.WasDeleted(user.Object) && isSetMember(user.Object)
	}) {
		window = setMemberDeletionWindow
	}
	if remaining := time.Until(s.object.GetDeletionTimestamp().Add(window)); remaining > 0 {
		s.RequeueWithin(remaining)
		return nil, condition.Waitf(xpv2.ReasonDeleting, "waiting a moment, in case the resources that need this one are being deleted too")
	}
	return deleting, nil
}

// usersThatEndWithNamespace returns whom a deletion waits for while its namespace is being deleted.
// That must come to an end, so users in other namespaces count only for a while, and only if they are being deleted too.
func (s *Scope) usersThatEndWithNamespace(users clusterref.Users) clusterref.Users {
	remaining := time.Until(s.object.GetDeletionTimestamp().Add(terminatingAbandonAfter))
	return slices.DeleteFunc(slices.Clone(users), func(user clusterref.User) bool {
		if user.Namespace == "" {
			return false
		}
		if remaining > 0 {
			s.RequeueWithin(remaining)
		}
		return remaining <= 0 || !meta.WasDeleted(user.Object)
	})
}

func waitErrorFor(users clusterref.Users) error {
	if len(users) == 0 {
		return nil
	}
	return condition.Waitf(xpv2.ReasonDeleting,
		"waiting for %s to clean up; if one is stuck, its own message says why, and removing Delete from its spec.managementPolicies ends it", users)
}

// awaitClusterUsers holds up the deletion of a resource of any cluster kind, under every management policy, until
// its users have cleaned up. They need the resource and its credential even if the cluster itself is to stay.
func (s *Scope) awaitClusterUsers(ctx context.Context) error {
	cluster := clusterref.Cluster{Kind: s.r.kind.Name, Object: s.object}
	if !cluster.ID().IsResource() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.r.timeout())
	defer cancel()
	users, err := s.Clusters.Users(ctx, cluster)
	if err == nil {
		users, err = s.deletingUsers(ctx, users)
	}
	if err == nil && len(users) > 0 && !s.state.abandoned {
		err = s.serveUsers(ctx, users)
	}
	if err != nil {
		return err
	}
	return s.Secret.DeleteTemporary(ctx)
}

// serveUsers keeps the cluster usable for its users, and returns an error for as long as the deletion must wait for them.
func (s *Scope) serveUsers(ctx context.Context, users clusterref.Users) error {
	external, connectErr := s.r.kind.Connect(ctx, s, s.object)
	if server, ok := external.(UserServer); ok && connectErr == nil {
		if err := server.ServeUsers(ctx, users); err != nil || s.state.abandoned {
			return err
		}
		return waitErrorFor(users)
	}
	if s.Can(xpv2.ManagementActionDelete) {
		users = slices.DeleteFunc(users, s.isStuckForTooLong)
	}
	anyStuck := slices.ContainsFunc(users, func(user clusterref.User) bool {
		_, stuck := unreachableSince(user.Object)
		return stuck
	})
	if anyStuck && connectErr == nil && !s.NamespaceTerminating(ctx) {
		s.republish(ctx, external)
	}
	return waitErrorFor(users)
}

func (s *Scope) isStuckForTooLong(user clusterref.User) bool {
	since, stuck := unreachableSince(user.Object)
	remaining := time.Until(since.Add(stuckUserTimeout))
	if stuck && remaining > 0 {
		s.RequeueWithin(remaining)
	}
	return stuck && remaining <= 0
}

// republish runs Observe as if the resource were not being deleted, so that it renews a credential that has expired,
// and writes a connection secret that a foreground deletion has removed. A failure shows in the users' own messages.
func (s *Scope) republish(ctx context.Context, external External) {
	s.AsIfNotDeleted(func() {
		if _, err := external.Observe(ctx); condition.IsFailure(Classify(err)) {
			s.Warn("CannotServeUsers", "The resources that are cleaning up this cluster may lack a credential: "+err.Error())
		}
	})
}

// AsIfNotDeleted lets a UserServer write its connection secret. What run reports about readiness is ignored.
func (s *Scope) AsIfNotDeleted(run func()) {
	s.republishing = true
	defer func() { s.republishing, s.reported = false, nil }()
	run()
}
