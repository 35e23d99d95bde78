package reconciler

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
)

// Ready reports that the current generation is in effect. The report is ignored if the reconcile
// then fails, or if Observe made it and also found something to create or update.
func (s *Scope) Ready() { s.ReadyWith("") }

// ReadyWith is Ready with a message.
func (s *Scope) ReadyWith(message string) {
	s.reported = &xpv2.Condition{Status: corev1.ConditionTrue, Reason: xpv2.ReasonAvailable, Message: message}
}

// NotReady reports why the resource is not ready, or what its deletion is waiting for.
func (s *Scope) NotReady(reason xpv2.ConditionReason, message string) {
	s.reported = new(falseCondition(reason, message))
}

func (s *Scope) reportedReady() bool {
	return s.reported != nil && s.reported.Status == corev1.ConditionTrue
}

func (s *Scope) reportedNotReady() bool { return s.reported != nil && !s.reportedReady() }

// saveOutcome ends a reconcile: it sets the conditions, saves what has changed, and records an event for a new reason.
func (s *Scope) saveOutcome(ctx context.Context) error {
	if s.conflicted || s.finalizerRemoved() || errors.Is(ctx.Err(), context.Canceled) || s.startsQuietly() {
		return nil
	}
	next := s.nextConditions()
	s.setConditions(next.ready, next.synced)
	if next.ready.Reason != s.previous.ready.Reason {
		s.state.retries = nil
	}
	if !s.paused() {
		s.markHandled()
		s.setGauges(next)
		// A Pending error does not yet say whether the cluster is reachable, so the abandonAfter timer keeps running.
		if severity, _ := severityAndReason(s.err); !s.waitingForCluster && severity != condition.Pending {
			s.Annotate(inputs.AnnotationUnreachableSince, "")
		}
	}
	err := s.SaveMetadata(ctx)
	if err == nil {
		err = s.saveStatus(ctx)
	}
	if err != nil {
		s.reportRefusal(ctx, err)
		return err
	}
	s.recordConditionChange(next)
	s.keepSaved()
	return nil
}

// setGauges runs before the save, so that an alert fires even for a resource whose status cannot be written.
func (s *Scope) setGauges(next conditions) {
	// Prometheus sees no increase in a counter's first sample, so the series must exist before the first repair.
	s.CountDriftRepairs(0)
	metrics.SetResourceState(s.r.kind.Name, s.object.GetNamespace(), s.object.GetName(), metrics.ResourceState{
		Ready: next.ready.Status == corev1.ConditionTrue, ReadyReason: string(next.ready.Reason),
		// A resource that was just resumed keeps the Synced condition of its pause until its cluster answers.
		Failed: next.synced.Status == corev1.ConditionFalse && next.synced.Reason != xpv2.ReasonReconcilePaused, SyncedReason: string(next.synced.Reason),
	})
}

// nextConditions returns the conditions to save. outcome.decide makes the decision, unless the resource is paused.
func (s *Scope) nextConditions() conditions {
	if s.paused() {
		return conditions{s.previous.ready, s.completeCondition(xpv2.TypeSynced, s.pausedCondition(), s.previous.synced)}
	}
	decided, replace := outcome{
		previousReady: s.previous.ready, generation: s.object.GetGeneration(),
		reported: s.reported, err: s.err, observed: s.observed, deleting: s.Deleting(),
		otherFinalizers: slices.DeleteFunc(slices.Clone(meta.NonGCFinalizers(s.object)), func(name string) bool { return name == managed.FinalizerName }),
	}.decide()
	if !replace {
		return s.previous
	}
	return conditions{
		ready:  s.completeCondition(xpv2.TypeReady, decided.ready, s.previous.ready),
		synced: s.completeCondition(xpv2.TypeSynced, decided.synced, s.previous.synced),
	}
}

// completeCondition sets a condition's type and generation, and sanitizes a new message.
// The transition time changes only when the status does.
func (s *Scope) completeCondition(conditionType xpv2.ConditionType, c, previous xpv2.Condition) xpv2.Condition {
	c.Type, c.ObservedGeneration, c.LastTransitionTime = conditionType, s.object.GetGeneration(), previous.LastTransitionTime
	if c.Message != previous.Message {
		c.Message = s.sanitize(c.Message)
	}
	if c.Status != previous.Status || c.LastTransitionTime.IsZero() {
		c.LastTransitionTime = metav1.Now()
	}
	return c
}

// setConditions replaces conditions, and skips any that was never set. It blanks each one first,
// because SetConditions keeps the old transition time of a condition that is otherwise equal.
func (s *Scope) setConditions(replacements ...xpv2.Condition) {
	for _, c := range replacements {
		if c.Reason != "" {
			s.object.SetConditions(xpv2.Condition{Type: c.Type}, c)
		}
	}
}

// markHandled records in the status which generation, and which reconcile-requested-at annotation, this reconcile saw.
func (s *Scope) markHandled() {
	status, ok := statusOf(s.object).(interface {
		SetObservedGeneration(generation int64)
		SetLastHandledReconcileAt(token string)
	})
	if !ok {
		return
	}
	status.SetObservedGeneration(s.object.GetGeneration())
	if token, requested := meta.GetReconcileRequest(s.object); requested {
		status.SetLastHandledReconcileAt(token)
	}
}
