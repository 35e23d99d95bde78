package reconciler

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

const (
	// terminatingAbandonAfter is the default of abandonAfter in a namespace that is being deleted, which must come to an end.
	terminatingAbandonAfter = time.Minute

	// HowToOrphan is the step that ends any deletion, for use in messages.
	HowToOrphan = "to finish without cleaning up, remove Delete from spec.managementPolicies"
)

// WaitOrAbandon handles a deletion that cannot go on because of cause: its cluster does not answer, or refuses it.
// It returns an error, for Observe or Delete to return, until the cluster's resource or credential is gone for good
// or abandonAfter has passed. It then calls Abandon and returns nil. left describes what would stay on the cluster.
func (s *Scope) WaitOrAbandon(ctx context.Context, cause error, abandonAfter *metav1.Duration, left string) error {
	if errors.Is(cause, clusterref.ErrClusterGone) || errors.Is(cause, clusterref.ErrCredentialLost) {
		s.Abandon(ctx, fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, left))
		return nil
	}
	severity, reason := severityAndReason(cause)
	var response apierrors.APIStatus
	if severity == condition.Pending || reason == xpv2.ReasonReconcileError && !errors.As(cause, &response) {
		// The cluster has not answered yet, or the error is not the cluster's, so the timer does not start.
		return cause
	}
	since, why := s.startTimer(), "onDelete.abandonAfter"
	if abandonAfter == nil && s.NamespaceTerminating(ctx) {
		abandonAfter, why = &metav1.Duration{Duration: terminatingAbandonAfter}, "the default of onDelete.abandonAfter while the namespace is being deleted"
	}
	if abandonAfter == nil {
		return fmt.Errorf("%w; the deletion waits for the cluster: to let go of what is on it, set spec.forProvider.onDelete.abandonAfter", cause)
	}
	if remaining := abandonAfter.Duration - time.Since(since); remaining > 0 {
		s.RequeueWithin(remaining)
		return fmt.Errorf("%w; the deletion waits for the cluster, and lets go after %s (%s)", cause, abandonAfter.Duration, why)
	}
	s.Abandon(ctx, fmt.Sprintf("Let go after %s: %v. Left behind: %s", abandonAfter.Duration, cause, left))
	return nil
}

// startTimer returns when the deletion began to wait for its cluster, which is now unless it was waiting already.
func (s *Scope) startTimer() time.Time {
	s.waitingForCluster = true
	since, waiting := unreachableSince(s.object)
	if !waiting {
		since = time.Now()
		s.Annotate(inputs.AnnotationUnreachableSince, since.UTC().Format(time.RFC3339Nano))
	}
	return since
}

// unreachableSince reports whether a resource's deletion is waiting for its cluster, and since when.
func unreachableSince(object metav1.Object) (time.Time, bool) {
	since, err := time.Parse(time.RFC3339, object.GetAnnotations()[inputs.AnnotationUnreachableSince])
	deletedAt := object.GetDeletionTimestamp()
	// A time from well before the deletion is left over from an earlier one, as after a restore.
	return since, err == nil && deletedAt != nil && !since.Before(deletedAt.Add(-time.Minute))
}

// Abandon ends the deletion without cleaning up: no verb is called again. message says why, and what is left.
func (s *Scope) Abandon(ctx context.Context, message string) { s.Finish(ctx, "Abandoned", message) }

// Finish is Abandon with another reason for the event.
func (s *Scope) Finish(ctx context.Context, reason, message string) {
	s.WarnLeftBehind(ctx, reason, message)
	s.state.abandoned = true
	s.RequeueWithin(0)
}

// explainStalledDeletion adds the step that ends a deletion to an error that names none. It also keeps the abandonAfter
// timer running, because an error is no evidence that the cluster is back. A wait for a step of the deletion is.
func (s *Scope) explainStalledDeletion(err error) error {
	severity, reason := severityAndReason(err)
	if s.waitingForCluster || severity == condition.Pending || reason == xpv2.ReasonDeleting {
		return err
	}
	s.waitingForCluster = true
	return fmt.Errorf("%w; %s", err, HowToOrphan)
}

// pausedCondition is Synced for a paused resource. It tells a deletion, which is paused too, how to go on.
func (s *Scope) pausedCondition() xpv2.Condition {
	paused := xpv2.ReconcilePaused()
	switch {
	case !s.Deleting():
		return paused
	case meta.IsPaused(s.object):
		return paused.WithMessage("the deletion is paused; to go on, remove the annotation " + meta.AnnotationKeyReconciliationPaused)
	}
	return paused.WithMessage("the deletion is paused, as spec.managementPolicies is empty; set it to [Observe] to finish without cleaning up")
}
