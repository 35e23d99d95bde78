package reconciler

import (
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// conditions are the two conditions of a managed resource.
type conditions struct{ ready, synced xpv2.Condition }

// An outcome holds all the facts that decide Ready and Synced after a reconcile.
type outcome struct {
	// previousReady is the Ready condition from before the reconcile.
	previousReady xpv2.Condition
	generation    int64
	// reported is what was last passed to Ready or NotReady, or nil if neither was called.
	reported *xpv2.Condition
	// err is the error that ended the reconcile, if any.
	err error
	// observed means that Observe succeeded.
	observed bool
	deleting bool
	// otherFinalizers are those of other controllers, which delay the call of Delete.
	otherFinalizers []string
}

// decide returns the status, reason and message of both conditions, or false if the previous conditions stay.
// It is a pure function.
func (o outcome) decide() (conditions, bool) {
	severity, reason := severityAndReason(o.err)
	// Fetching says no more than the next wait does, and would blame a source that has answered.
	awaitingFirstAnswer := severity == condition.Pending && o.reported == nil && o.previousReady.Reason != v1alpha1.ReasonFetching
	endedBeforeObserve := o.err == nil && !o.observed && !o.deleting
	if o.sameGeneration() && (awaitingFirstAnswer || endedBeforeObserve || o.reconnectingWhileFailed()) {
		return conditions{}, false
	}
	decided := conditions{ready: o.ready(), synced: xpv2.Condition{Status: corev1.ConditionTrue, Reason: xpv2.ReasonReconcileSuccess}}
	if o.err != nil && severity == condition.Failed {
		decided.synced = falseCondition(reason, o.err.Error())
	}
	if o.deleting {
		decided.ready = falseCondition(xpv2.ReasonDeleting, o.deletionMessage())
	}
	return decided, true
}

// reconnectingWhileFailed reports whether a failure would otherwise end only because the watches are filling again,
// as after a restart. It would come back at once, with a second warning.
func (o outcome) reconnectingWhileFailed() bool {
	return o.previousReady.Reason == v1alpha1.ReasonFailed && o.reported != nil && o.reported.Reason == v1alpha1.ReasonConnecting && o.err == nil && !o.deleting
}

// sameGeneration reports whether the previous conditions describe the current spec.
func (o outcome) sameGeneration() bool { return o.previousReady.ObservedGeneration == o.generation }

// ready decides Ready for a resource that is not being deleted.
func (o outcome) ready() xpv2.Condition {
	if o.err == nil {
		if o.reported == nil {
			return falseCondition(xpv2.ReasonUnavailable, "")
		}
		return *o.reported
	}
	severity, reason := severityAndReason(o.err)
	reportedNotReady := o.reported != nil && o.reported.Status != corev1.ConditionTrue
	kindExplainedWhy := reportedNotReady && o.reported.Message != ""
	wasReady := o.sameGeneration() && o.previousReady.Status == corev1.ConditionTrue
	knownNotReady := reportedNotReady || severity == condition.Waiting
	switch {
	case severity == condition.Failed && kindExplainedWhy:
		// Synced shows the error, so Ready can show the kind's own explanation.
		return *o.reported
	case wasReady && !knownNotReady:
		// A failed reconcile is no evidence that what was working has stopped.
		return o.previousReady
	}
	return falseCondition(reason, o.err.Error())
}

// deletionMessage says what a deletion is waiting for.
func (o outcome) deletionMessage() string {
	switch {
	case o.err != nil:
		return o.err.Error()
	case len(o.otherFinalizers) > 0:
		return "waiting for other finalizers to be removed: " + strings.Join(o.otherFinalizers, ", ")
	case o.reported != nil:
		return o.reported.Message
	}
	return ""
}

func falseCondition(reason xpv2.ConditionReason, message string) xpv2.Condition {
	return xpv2.Condition{Status: corev1.ConditionFalse, Reason: reason, Message: message}
}
