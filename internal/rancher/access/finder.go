// Package access finds a cluster in Rancher and manages the token and the kubeconfig through which it
// is reached. It works for a cluster of any type, and knows nothing about the resource that asks.
//
// It does not take one 403 or 404 as proof that a cluster should be created again. Every token that it mints is
// scoped to one cluster and carries the owner mark, so tokens that a crash or a lost response left behind are
// found and revoked. It revokes no token of another owner.
package access

import (
	"context"
	"slices"
	"time"

	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const (
	// CreateTimeout is how long Search looks for the cluster of a create with an unknown outcome, before that create counts as failed.
	CreateTimeout = 30 * time.Second
	// grantTimeout is how long Rancher may take to give a standard user access to the cluster that the user created.
	grantTimeout = 2 * time.Minute
	// notFoundTimeout is how long a 404 must last before a cluster may be replaced. A standard user
	// gets 404 for a moment before the answer becomes 403, and must not get a replacement.
	notFoundTimeout = 10 * time.Second
	// retryInterval is the pause between attempts to see a new cluster.
	retryInterval = 2 * time.Second
)

// ClusterAPI is the part of the Rancher client that a Finder uses.
type ClusterAPI interface {
	Cluster(ctx context.Context, id string) (*rancher.Cluster, error)
	Clusters(ctx context.Context) ([]rancher.Object, error)
	User(ctx context.Context) (string, error)
}

// History is what the caller knows about its cluster. It must survive a restart, so callers save it as JSON.
type History struct {
	// CreateSentAt is when the caller asked Rancher to create the cluster. It is zero for a cluster that someone else created.
	CreateSentAt time.Time `json:"createSentAt,omitzero"`
	// User is the Rancher user who sent that create, or who last read the cluster.
	User string `json:"user,omitempty"`
	// Seen is true once a read of the cluster has succeeded.
	Seen bool `json:"seen,omitempty"`
}

func (h History) createSent() bool { return !h.CreateSentAt.IsZero() }

// RecentlyCreated reports whether Rancher may still be granting access to the cluster's pools and registration tokens.
func (h History) RecentlyCreated() bool { return time.Since(h.CreateSentAt) < grantTimeout }

// A Finder looks up one owner's cluster, and decides what it means when Rancher does not show it.
type Finder struct {
	API ClusterAPI
	// Owner is the owner mark.
	Owner   string
	History History
	// Timer must be the same in every reconcile of the owner.
	Timer *AbsenceTimer
}

// SearchResult is the outcome of a Search. If ID is empty, the owner has no cluster.
type SearchResult struct {
	// ID identifies the cluster that has the owner mark.
	ID string
	// CreateFailed is true if the create in the History produced no cluster. The caller should clear its History.
	CreateFailed bool
	// SameNameID identifies a cluster that has the name but not the owner mark. It is set only if ID is empty.
	SameNameID string
}

// Search looks for the owner's cluster when its ID is not known. It lists all clusters, because Rancher
// cannot filter by annotation and names can change. It returns an AmbiguousError if several clusters have
// the owner mark, and an AbsentError while a create may still turn out to have succeeded.
func (f Finder) Search(ctx context.Context, name string) (SearchResult, error) {
	clusters, err := f.API.Clusters(ctx)
	if err != nil {
		f.Timer.Reset()
		return SearchResult{}, err
	}
	clusters = slices.DeleteFunc(clusters, rancher.Object.Removing)
	var marked []string
	for _, cluster := range clusters {
		if cluster.Annotations[ownership.AnnotationOwner] == f.Owner {
			marked = append(marked, cluster.ID)
		}
	}
	var result SearchResult
	switch {
	case len(marked) == 1:
		return SearchResult{ID: marked[0]}, nil
	case len(marked) > 1:
		return SearchResult{}, &AmbiguousError{IDs: marked}
	case f.History.createSent():
		if err := f.checkCreateFailed(ctx); err != nil {
			return SearchResult{}, err
		}
		result.CreateFailed = true
	}
	if i := slices.IndexFunc(clusters, func(c rancher.Object) bool { return c.Name == name }); i >= 0 {
		result.SameNameID = clusters[i].ID
	}
	return result, nil
}

// checkCreateFailed returns nil once the user who sent the create has not seen its cluster for CreateTimeout.
func (f Finder) checkCreateFailed(ctx context.Context) error {
	user, err := f.API.User(ctx)
	if err != nil {
		return err
	}
	if user != f.History.User {
		f.Timer.Reset()
		return &AbsentError{Reason: CreatedByOtherUser, User: user}
	}
	if remaining := f.Timer.remaining(CreatePending, CreateTimeout); remaining > 0 {
		return &AbsentError{Reason: CreatePending, RetryAfter: min(remaining, retryInterval)}
	}
	f.Timer.Reset()
	return nil
}

// Intent says what the caller of Get would do if the cluster were gone, and so how much proof of that is needed.
type Intent struct {
	// Deleting is true if the caller is waiting for the cluster to go.
	Deleting bool
	// MayCreate is true if the caller would replace a cluster that it created.
	MayCreate bool
}

// Get reads a cluster by its ID. If Rancher answers 403 or 404, the error is an AbsentError.
func (f Finder) Get(ctx context.Context, id string, intent Intent) (*rancher.Cluster, error) {
	cluster, err := f.API.Cluster(ctx, id)
	if rancher.IsNotFound(err) || rancher.IsForbidden(err) {
		return nil, f.explainAbsence(ctx, rancher.IsNotFound(err), intent)
	}
	f.Timer.Reset()
	return cluster, err
}

// explainAbsence interprets a 404 or, if notFound is false, a 403. A standard user gets
// 403 for a cluster that is gone, that is very new, or that the user may no longer read.
func (f Finder) explainAbsence(ctx context.Context, notFound bool, intent Intent) *AbsentError {
	createdByCaller := f.History.createSent()
	switch {
	case createdByCaller && !f.History.Seen && f.Timer.remaining(AccessPending, grantTimeout) > 0:
		return &AbsentError{Reason: AccessPending, RetryAfter: retryInterval}
	case intent.Deleting && notFound:
		return &AbsentError{Reason: Gone}
	case intent.Deleting:
		return f.explainForbiddenWhileDeleting(ctx)
	case notFound && createdByCaller && f.History.Seen && intent.MayCreate:
		if remaining := f.Timer.remaining(Missing, notFoundTimeout); remaining > 0 {
			return &AbsentError{Reason: Missing, RetryAfter: remaining}
		}
		f.Timer.Reset()
		return &AbsentError{Reason: Gone}
	case notFound:
		return &AbsentError{Reason: NotFound}
	}
	return &AbsentError{Reason: Forbidden}
}

// explainForbiddenWhileDeleting accepts a 403 as the end of a deletion only from the user who could read the cluster before.
func (f Finder) explainForbiddenWhileDeleting(ctx context.Context) *AbsentError {
	switch user, err := f.API.User(ctx); {
	case err != nil:
		return &AbsentError{Reason: Undetermined, Err: err}
	case user != f.History.User:
		return &AbsentError{Reason: ForbiddenToOtherUser, User: user}
	}
	return &AbsentError{Reason: Gone}
}
