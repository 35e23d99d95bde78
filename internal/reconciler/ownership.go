package reconciler

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// annotationUnreachableSince holds, in RFC 3339, when a deletion began to wait for its cluster.
const annotationUnreachableSince = v1alpha1.Group + "/unreachable-since"

// Claim decides what the resource may do with the cluster that is described, whose stored owner mark
// is found. An import needs a config that trusts the namespace; requireTrust checks that.
func (p *Scope) Claim(described, found string, requireTrust func(action string) error) (ownership.Claim, error) {
	claim, err := p.Mark().Judge(found, p.object.GetAnnotations()[ownership.AnnotationAdopt], p.ObserveOnly())
	if err != nil {
		return 0, condition.Failf(v1alpha1.ReasonNotOwned, "cannot manage %s: %w", described, err)
	}
	if claim == ownership.Owned {
		return claim, nil
	}
	if p.Deleting() {
		return 0, condition.Failf(v1alpha1.ReasonNotOwned, "%s was never imported", described)
	}
	if err := requireTrust("import " + described); err != nil {
		return 0, err
	}
	return claim, nil
}

// Bound returns what the resource is bound to, which is empty before its first outside write.
// It fails if now, where the resource points today, is somewhere else.
func (p *Scope) Bound(now ownership.Binding) (ownership.Binding, error) {
	bound, err := ownership.ParseBinding(p.object.GetAnnotations()[ownership.AnnotationBoundTo])
	if err == nil {
		_, err = bound.Extend(now)
	}
	if err != nil {
		return bound, condition.Failf(v1alpha1.ReasonBoundElsewhere, "%w", err)
	}
	return bound, nil
}

// Bind saves the binding, the finalizer and any annotation that was set. It comes before every outside
// write, and sends nothing if all that is saved already.
func (p *Scope) Bind(ctx context.Context, now ownership.Binding) error {
	bound, err := p.Bound(now)
	if err != nil {
		return err
	}
	if extended, _ := bound.Extend(now); extended != bound {
		p.Annotate(ownership.AnnotationBoundTo, extended.String())
	}
	meta.AddFinalizer(p.object, managed.FinalizerName)
	return p.SaveMetadata(ctx)
}

// Unbind drops the binding, for when the backend has refused the very first write.
func (p *Scope) Unbind() { p.Annotate(ownership.AnnotationBoundTo, "") }

// WaitOrAbandon is Observe's result for a deletion that cannot reach its cluster because of cause. It lets
// the resource go if the cluster's resource is gone or abandonAfter has passed; left lists what stays behind.
func (p *Scope) WaitOrAbandon(cause error, abandonAfter *metav1.Duration, left string) (Observation, error) {
	severity, reason := judge(cause)
	if errors.Is(cause, clusterref.ErrClusterGone) {
		p.Warn("Abandoned", fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, left))
		return Observation{}, nil
	}
	if severity == condition.Pending || reason == xpv2.ReasonReconcileError {
		return Observation{}, cause
	}
	p.stranded = true
	since, err := time.Parse(time.RFC3339, p.object.GetAnnotations()[annotationUnreachableSince])
	if err != nil || since.Before(p.object.GetDeletionTimestamp().Add(-time.Minute)) {
		since = time.Now()
		p.Annotate(annotationUnreachableSince, since.UTC().Format(time.RFC3339Nano))
	}
	if abandonAfter == nil {
		return Observation{}, fmt.Errorf("%w; the deletion waits for the cluster: to let go of what is on it, set spec.forProvider.onDelete.abandonAfter", cause)
	}
	if remaining := abandonAfter.Duration - time.Since(since); remaining > 0 {
		p.RequeueWithin(remaining)
		return Observation{}, fmt.Errorf("%w; the deletion waits for the cluster, and lets go after %s (onDelete.abandonAfter)", cause, abandonAfter.Duration)
	}
	p.Warn("Abandoned", fmt.Sprintf("Let go after %s: %v. Left behind: %s", abandonAfter.Duration, cause, left))
	return Observation{}, nil
}
