package access

import (
	"fmt"
	"strings"
	"time"
)

// An AbsenceReason says why Rancher does not show a cluster.
type AbsenceReason string

// The reasons that Search returns.
const (
	// CreatePending means that a create had an unknown outcome, and its cluster may still appear.
	CreatePending AbsenceReason = "CreatePending"
	// CreatedByOtherUser means that another user sent that create, so its cluster may exist and be invisible.
	CreatedByOtherUser AbsenceReason = "CreatedByOtherUser"
)

// The reasons that Get returns. Only Gone allows the caller to finish a deletion or to create a replacement.
const (
	// AccessPending means that the cluster is new, and Rancher has not given its creator access yet.
	AccessPending AbsenceReason = "AccessPending"
	// Missing means that Rancher answers 404 for a cluster that the caller created. If that lasts, it becomes Gone.
	Missing AbsenceReason = "Missing"
	// Gone means that the cluster has been deleted.
	Gone AbsenceReason = "Gone"
	// NotFound means that Rancher answers 404 for a cluster that the caller must not replace. The ID may be wrong.
	NotFound AbsenceReason = "NotFound"
	// Forbidden means that Rancher answers 403: the cluster is gone, or the user has no access to it.
	Forbidden AbsenceReason = "Forbidden"
	// ForbiddenToOtherUser means that, during a deletion, Rancher answers 403 to another user than the one who last read the cluster.
	ForbiddenToOtherUser AbsenceReason = "ForbiddenToOtherUser"
	// Undetermined means that a further request was needed to tell the reason, and it failed.
	Undetermined AbsenceReason = "Undetermined"
)

// An AbsentError means that Rancher does not show the cluster. Callers
// write the message for the user, because the remedy depends on the resource.
type AbsentError struct {
	Reason AbsenceReason
	// RetryAfter is set if waiting may change the reason: for CreatePending, AccessPending and Missing.
	RetryAfter time.Duration
	// User is the current Rancher user, for CreatedByOtherUser and ForbiddenToOtherUser.
	User string
	// Err is the error of the further request, for Undetermined.
	Err error
}

func (e *AbsentError) Error() string {
	if e.Err != nil {
		return e.Err.Error()
	}
	return fmt.Sprintf("cannot find the cluster in Rancher: %s", e.Reason)
}

func (e *AbsentError) Unwrap() error { return e.Err }

// An AmbiguousError means that several clusters have the same owner mark, or the same name.
type AmbiguousError struct{ IDs []string }

func (e *AmbiguousError) Error() string {
	return "cannot choose among the clusters " + strings.Join(e.IDs, ", ")
}

// An AbsenceTimer measures how long a cluster has been absent for the same reason without interruption.
// An outage resets it, because Rancher grants access to a new cluster only once it is running again.
// The zero value is ready to use. Losing a timer only makes a wait longer.
type AbsenceTimer struct {
	reason AbsenceReason
	since  time.Time
}

// Reset restarts the timer. Callers do that before they send a create.
func (t *AbsenceTimer) Reset() { *t = AbsenceTimer{} }

// remaining returns what is left of timeout. A reason other than the last one restarts the timer.
func (t *AbsenceTimer) remaining(reason AbsenceReason, timeout time.Duration) time.Duration {
	if t.reason != reason {
		*t = AbsenceTimer{reason: reason, since: time.Now()}
	}
	return timeout - time.Since(t.since)
}
