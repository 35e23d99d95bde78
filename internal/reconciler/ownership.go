package reconciler

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// Claim decides what the resource may do with an existing cluster. described names the cluster in messages,
// and found is its stored owner mark, if any. To import or observe a cluster that the resource does not own,
// the config must trust the namespace, which requireTrust checks.
func (s *Scope) Claim(described, found string, requireTrust func(action string) error) (ownership.Claim, error) {
	claim, err := s.Mark().DecideClaim(found, s.object.GetAnnotations()[ownership.AnnotationAdopt], s.ObserveOnly())
	if err != nil {
		return 0, condition.Failf(v1alpha1.ReasonNotOwned, "cannot manage %s: %w", described, err)
	}
	if claim == ownership.Owned {
		return claim, nil
	}
	if s.Deleting() {
		return 0, condition.Failf(v1alpha1.ReasonNotOwned, "%s was never imported", described)
	}
	if err := requireTrust("import " + described); err != nil {
		return 0, err
	}
	return claim, nil
}

// CheckBinding returns the resource's saved binding, which is empty before its first external write.
// It fails if that contradicts now, the backend, name and cluster that the resource currently points at.
func (s *Scope) CheckBinding(now ownership.Binding) (ownership.Binding, error) {
	bound, err := ownership.ParseBinding(s.object.GetAnnotations()[ownership.AnnotationBoundTo])
	if err == nil {
		_, err = bound.Extend(now)
	}
	if err != nil {
		return bound, condition.Failf(v1alpha1.ReasonBoundElsewhere, "%w", err)
	}
	return bound, nil
}

// Bind saves the binding, the finalizer and any changed annotation. Call it before every external
// write. It sends nothing if they are already saved.
func (s *Scope) Bind(ctx context.Context, now ownership.Binding) error {
	bound, err := s.CheckBinding(now)
	if err != nil {
		return err
	}
	if err := s.ConfirmSpecIfShared(ctx); err != nil {
		return err
	}
	if extended, _ := bound.Extend(now); extended != bound {
		s.Annotate(ownership.AnnotationBoundTo, extended.String())
	}
	meta.AddFinalizer(s.object, managed.FinalizerName)
	return s.SaveMetadata(ctx)
}

// Unbind removes the binding. Call it when the backend has refused the very first write, so that the user can correct the spec.
func (s *Scope) Unbind() { s.Annotate(ownership.AnnotationBoundTo, "") }
