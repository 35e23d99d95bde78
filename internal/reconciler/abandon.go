package reconciler

import (
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// annotationUnreachableSince holds, in RFC 3339, when a deletion began to wait for its cluster.
const annotationUnreachableSince = v1alpha1.Group + "/unreachable-since"

// WaitOrAbandon returns Observe's result for a deletion that cannot reach its cluster because of cause.
// The deletion waits until the cluster's resource is gone or abandonAfter has passed. It then completes,
// with a warning that quotes left, a description of what is abandoned on the cluster.
func (s *Scope) WaitOrAbandon(cause error, abandonAfter *metav1.Duration, left string) (Observation, error) {
	severity, reason := severityAndReason(cause)
	if errors.Is(cause, clusterref.ErrClusterGone) {
		s.Warn("Abandoned", fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, left))
		return Observation{}, nil
	}
	if severity == condition.Pending || reason == xpv2.ReasonReconcileError {
		// The cluster has not answered yet, or the error is not the cluster's, so the timer does not start.
		return Observation{}, cause
	}
	s.waitingForCluster = true
	since, err := time.Parse(time.RFC3339, s.object.GetAnnotations()[annotationUnreachableSince])
	// A time from well before the deletion is left over from an earlier one, as after a restore.
	if err != nil || since.Before(s.object.GetDeletionTimestamp().Add(-time.Minute)) {
		since = time.Now()
		s.Annotate(annotationUnreachableSince, since.UTC().Format(time.RFC3339Nano))
	}
	if abandonAfter == nil {
		return Observation{}, fmt.Errorf("%w; the deletion waits for the cluster: to let go of what is on it, set spec.forProvider.onDelete.abandonAfter", cause)
	}
	if remaining := abandonAfter.Duration - time.Since(since); remaining > 0 {
		s.RequeueWithin(remaining)
		return Observation{}, fmt.Errorf("%w; the deletion waits for the cluster, and lets go after %s (onDelete.abandonAfter)", cause, abandonAfter.Duration)
	}
	s.Warn("Abandoned", fmt.Sprintf("Let go after %s: %v. Left behind: %s", abandonAfter.Duration, cause, left))
	return Observation{}, nil
}
