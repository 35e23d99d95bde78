package bundle

import (
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Reason says why a bundle is not ready. Each has the name of the condition reason that users see.
type Reason string

// Reasons that someone must act on.
const (
	ReasonRenderFailed      Reason = "RenderFailed"
	ReasonTooLarge          Reason = "TooLarge"
	ReasonLimitExceeded     Reason = "LimitExceeded"
	ReasonCredentialRefused Reason = "CredentialRefused"
	ReasonApplyFailed       Reason = "ApplyFailed"
	ReasonConflict          Reason = "Conflict"
	ReasonPruneFailed       Reason = "PruneFailed"
	ReasonPruneHeld         Reason = "PruneHeld"
	ReasonDependencyCycle   Reason = "DependencyCycle"
	ReasonFailed            Reason = "Failed"

	ReasonGeneratedValuesLost Reason = "GeneratedValuesLost"
)

// Reasons that stand for ordinary waiting.
const (
	ReasonWaitingForCluster    Reason = "WaitingForCluster"
	ReasonConnecting           Reason = "Connecting"
	ReasonHeldByPolicy         Reason = "HeldByPolicy"
	ReasonWaitingForDependency Reason = "WaitingForDependency"
	ReasonDuplicateCluster     Reason = "DuplicateCluster"
	ReasonApplying             Reason = "Applying"
	ReasonPruning              Reason = "Pruning"
	ReasonUnhealthy            Reason = "Unhealthy"
)

// Both lists are in order of precedence: a bundle with several problems reports the first reason that it has.
var (
	failureReasons = []Reason{
		ReasonRenderFailed, ReasonTooLarge, ReasonLimitExceeded, ReasonCredentialRefused, ReasonDependencyCycle, ReasonGeneratedValuesLost,
		ReasonApplyFailed, ReasonConflict, ReasonPruneFailed, ReasonPruneHeld, ReasonFailed,
	}
	waitingReasons = []Reason{
		ReasonWaitingForCluster, ReasonConnecting, ReasonHeldByPolicy, ReasonWaitingForDependency, ReasonDuplicateCluster,
		ReasonApplying, ReasonPruning, ReasonUnhealthy,
	}
)

// Reasons returns every Reason, in order of precedence.
func Reasons() []Reason { return slices.Concat(failureReasons, waitingReasons) }

// IsFailure reports whether someone must act.
func (r Reason) IsFailure() bool { return slices.Contains(failureReasons, r) }

// An Error stops a whole reconcile for a known reason.
type Error struct {
	Reason Reason
	Err    error
}

func (e Error) Error() string { return e.Err.Error() }

func (e Error) Unwrap() error { return e.Err }

// A problem is why one object is not as it should be.
type problem struct {
	reason  Reason
	message string
	// repeatedDrift means that another controller keeps undoing the object's repairs.
	repeatedDrift bool
	// namespaceOrKindMissing is set for hooks only.
	namespaceOrKindMissing bool
	// retryAfter, if set, is how long the problem is known to last.
	retryAfter time.Duration
}

func newProblem(reason Reason, format string, args ...any) *problem {
	return &problem{reason: reason, message: fmt.Sprintf(format, args...)}
}

func waiting(format string, args ...any) *problem { return newProblem(ReasonApplying, format, args...) }

func conflict(format string, args ...any) *problem {
	return newProblem(ReasonConflict, format, args...)
}

func heldByPolicy(permission string) *problem {
	return newProblem(ReasonHeldByPolicy, "managementPolicies lacks %s", permission)
}

func missingNamespace(namespace string) *problem {
	return waiting("waiting for its namespace %s, which does not exist or is being deleted", namespace)
}

// isOwnerConflict reports whether the object, or a field of it, belongs to someone else. p may be nil.
func (p *problem) isOwnerConflict() bool {
	return p != nil && (p.reason == ReasonConflict && !p.repeatedDrift || p.reason == ReasonDuplicateCluster)
}

// isConnectionFailure reports whether every further request in this reconcile would fail in the same way.
// A 429 or 503 is not one: the server responded, and may accept another object.
func isConnectionFailure(err error) bool {
	var response apierrors.APIStatus
	return remote.IsRefused(err) || remote.IsUnreachable(err) && !errors.As(err, &response)
}
