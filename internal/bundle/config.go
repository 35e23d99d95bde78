package bundle

import (
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Config is all that one reconcile of one bundle depends on.
type Config struct {
	Spec      Spec
	Owner     apply.Owner
	Target    Target
	Inventory *StoredInventory
	Cache     *Cache
	// ResetKey is any comparable value. When it changes, objects that failed are retried without their backoff.
	ResetKey any
	// Rollout is that of the last Result.
	Rollout Rollout

	// Store is not called, and may be nil, if Spec.Allow allows nothing.
	Store Store
	// Inputs is not called, and may be nil, if Spec.Allow allows nothing or the bundle is being deleted.
	Inputs   Inputs
	Recorder Recorder
	Peers    Peers
	// Waitlist is shared by all bundles. It may be nil. Otherwise it calls Requeue, from any goroutine, to ask for a reconcile.
	Waitlist *Waitlist
	Requeue  func()
	// Redactor is given the secret values that the Engine comes across, and the names that are public.
	Redactor *redact.Set
	// Now defaults to time.Now.
	Now func() time.Time
}

// A Target is the cluster that answers for a bundle now.
type Target struct {
	Cluster Cluster
	// Name is what messages call it.
	Name     string
	Identity remote.Identity
}

// A Store saves a bundle's State.
type Store interface {
	// Bind ties the bundle to its target cluster. Sync calls Bind or Save before it writes to the cluster.
	Bind(ctx context.Context) error
	// Save binds the bundle and saves state at once, because the objects of revision are about to be written.
	Save(ctx context.Context, state State, revision string) error
	// Set replaces the state that is saved when the reconcile ends.
	Set(state State)
	// Capacity returns how many bytes State.Inventory may take.
	Capacity() (int, error)
	// ClearApproval removes Spec.ApprovedRevision at its source, so that it approves no later prune.
	ClearApproval()
}

// Inputs are the bundle's spec, templates and values at their source.
type Inputs interface {
	// Unchanged reads them again, past any cache, and reports whether they are still those of this reconcile.
	Unchanged(ctx context.Context) (bool, error)
}

// A Recorder is told what a reconcile has done, and when the next one is due.
type Recorder interface {
	Event(reason, message string)
	Warn(reason, message string)
	CountDriftRepairs(count int)
	RequeueWithin(limit time.Duration)
}

// Peers looks up the other bundles that may have objects on the same cluster.
type Peers interface {
	// DeletingSince reports whether the bundle with an owner mark is being deleted, and since when.
	DeletingSince(ctx context.Context, ownerMark string) (since time.Time, deleting bool)
	// PendingFlows returns, by name, the flows of the namespace's other bundles that changed before a time, and have not entered the backlog since.
	PendingFlows(before time.Time) map[string]fair.Flow
	// WatchIsBehind reports whether PendingFlows may lack changes that were made before this bundle's own.
	WatchIsBehind() bool
}

// A Spec holds the user's choices, apart from the templates and their values.
type Spec struct {
	// Namespace is the one that CreateNamespace creates. It defaults to "default".
	Namespace       string
	CreateNamespace bool
	Existing        ExistingPolicy
	// Siblings is nil for a bundle that is in no set.
	Siblings Siblings
	Ignore   []IgnoreRule
	Prune    PrunePolicy
	// ApprovedRevision lets the held prune of that revision go ahead.
	ApprovedRevision string
	// DeletionRevision is what ApprovedRevision must be for a held deletion to go ahead.
	DeletionRevision string
	// SkipHooksOf is the revision whose hooks are left out.
	SkipHooksOf string
	// RetryRequest is any short text. When it changes, hooks that have failed run again.
	RetryRequest string
	// IgnoreHealth makes the bundle ready once its objects are applied. Waves still wait for health.
	IgnoreHealth bool
	// Timeout is how long a revision may take to become healthy, or zero for no limit.
	Timeout time.Duration
	// TimeoutForPrune makes it count too while pruned objects wait for their finalizers, which would hold up a set's rollout for ever.
	TimeoutForPrune bool
	Allow           Permissions
	// Hold is set while the bundle may not apply a new render or prune. Drift is still repaired.
	Hold *Hold
}

// A Hold says why a bundle must wait. One whose Reason is a failure is reported even if the bundle has nothing to do.
type Hold struct {
	Reason  Reason
	Message string
}

// An ExistingPolicy says what to do with an object that exists and is not the bundle's.
type ExistingPolicy string

// The policies. The empty one is ExistingShare.
const (
	ExistingShare    ExistingPolicy = "Share"
	ExistingTakeOver ExistingPolicy = "TakeOver"
	ExistingRefuse   ExistingPolicy = "Refuse"
)

// These take the place of the user's policy for the objects of a sibling.
const (
	// existingAwaitSibling leaves the object alone for now.
	existingAwaitSibling ExistingPolicy = "AwaitSibling"
	// existingInherit is ExistingTakeOver, even of an object that was once taken from this bundle.
	existingInherit ExistingPolicy = "Inherit"
)

// policyFor returns the policy for an object, which may be nil.
func (s Spec) policyFor(live *apply.Live) ExistingPolicy {
	if s.Siblings == nil || live == nil || !s.Siblings.Has(live.OwnerMark) {
		return s.Existing
	}
	if s.Siblings.IsGone(live.OwnerMark) {
		return existingInherit
	}
	return existingAwaitSibling
}

// Siblings are the other bundles of a bundle's set, by their owner marks. Its methods must be safe for concurrent use.
type Siblings interface {
	Has(ownerMark string) bool
	IsGone(ownerMark string) bool
}

// A PrunePolicy limits the deletion of objects that have left the render.
type PrunePolicy struct {
	Disabled, AllowEmpty bool
	// MaxPercent is nil for no limit.
	MaxPercent *int32
}

// Permissions say which writes the Engine may send. With none, it only reports what it would do.
type Permissions struct {
	Create, Update, Delete bool
	// AwaitApproval means that all are withheld because of a Hold, and not by the management policies.
	AwaitApproval bool
}

func (p Permissions) readOnly() bool { return !p.Create && !p.Update && !p.Delete }

// lacks returns the problem of a write that needs a permission.
func (p Permissions) lacks(permission string) *problem {
	if p.AwaitApproval {
		return newProblem(ReasonHeldByPolicy, "it waits for the approval")
	}
	return heldByPolicy(permission)
}

// An IgnoreRule names fields, as JSON pointers, that are set at creation and then keep their live value.
type IgnoreRule struct {
	// Match selects objects. An empty field matches any value.
	Match inventory.ID
	Paths []string
}

// ignoredPaths returns the paths of every rule that matches an object.
func (s Spec) ignoredPaths(id inventory.ID) []string {
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	var paths []string
	for _, rule := range s.Ignore {
		if m := rule.Match; matches(m.Group, id.Group) && matches(m.Kind, id.Kind) && matches(m.Namespace, id.Namespace) && matches(m.Name, id.Name) {
			paths = append(paths, rule.Paths...)
		}
	}
	return paths
}
