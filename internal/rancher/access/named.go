package access

import "context"

// NeverSeen means that, as far as the caller knows, a cluster has never existed. It may be created, as a repeated name is refused.
const NeverSeen AbsenceReason = "NeverSeen"

// NamedHistory is History for a cluster whose name the caller chooses. It is saved as JSON too.
type NamedHistory struct {
	History
	// Created is true once Rancher has confirmed the create.
	Created bool `json:"created,omitempty"`
	// Removing is true once User has asked for the cluster's deletion, or has seen it under way.
	Removing bool `json:"removing,omitempty"`
}

// ExplainHidden interprets a 404 for a named cluster or, if notFound is false, a 403. A standard user gets 403 for
// a name that is free, and for a cluster that is new, gone or no longer theirs. It means gone only after a deletion.
func ExplainHidden(ctx context.Context, api ClusterAPI, history NamedHistory, timer *AbsenceTimer, notFound bool, intent Intent) *AbsentError {
	f := Finder{API: api, History: history.History, Timer: timer}
	switch {
	case !history.Seen && !history.Created:
		if !intent.Deleting || !history.createSent() {
			return &AbsentError{Reason: NeverSeen}
		}
		switch err := f.checkCreateFailed(ctx).(type) { //nolint:errorlint // It wraps nothing.
		case nil:
			return &AbsentError{Reason: NeverSeen}
		case *AbsentError:
			return err
		default:
			return &AbsentError{Reason: Undetermined, Err: err}
		}
	case !notFound && !history.Removing:
		return f.explainAbsence(ctx, false, Intent{})
	case !notFound:
		if absent := f.explainForbiddenWhileDeleting(ctx); absent.Reason != Gone {
			return absent
		}
	}
	f.History.Seen = true
	return f.explainAbsence(ctx, true, intent)
}
