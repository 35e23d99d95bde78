package clusteraccess

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// ServeUsers goes on renewing the token and following the spec, so that a namespace can still be taken out of shareWith.
func (e *external) ServeUsers(ctx context.Context, users clusterref.Users) error {
	e.noteUnsharing()
	if err := e.connect(ctx); err != nil {
		return e.waitOrAbandon(ctx, err)
	}
	e.scope.AsIfNotDeleted(func() {
		if err := reconciler.Classify(e.sync(ctx)); condition.IsFailure(err) {
			e.scope.Warn("CannotServeUsers", "The resources that are cleaning up may lack a credential: "+err.Error())
		}
	})
	if users.AnyInOtherNamespace() {
		return condition.Waitf(xpv2.ReasonDeleting, "waiting for %s to clean up; to end a namespace's access now, take it out of shareWith", users)
	}
	return nil
}

// observeDeletion also deletes, and so never leaves work for Delete. The reconciler calls it only with the Delete policy.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	if e.resource.Annotations[ownership.AnnotationBoundTo] == "" {
		return reconciler.Observation{}, nil // Nothing was ever written.
	}
	if err := e.connect(ctx); err != nil {
		return reconciler.Observation{}, e.waitOrAbandon(ctx, err)
	}
	in := e.input()
	// Emptying a binding is a part of deleting it.
	in.Policy.Update, in.Namespaces = true, map[string]bool{}
	w := e.newWriter(&in)
	w.includeUnlabelled = true
	plan, err := w.run(ctx, func(in grant.Input) (grant.Plan, error) { return grant.Removal(in), nil })
	if err != nil {
		return reconciler.Observation{}, e.waitOrAbandon(ctx, err)
	}
	return reconciler.Observation{Exists: len(plan.Steps) > 0}, nil
}

// Delete leaves what is left to the next reconcile.
func (e *external) Delete(context.Context) error { return nil }

func (e *external) waitOrAbandon(ctx context.Context, cause error) error {
	abandonAfter := ptr.Deref(e.resource.Spec.ForProvider.OnDelete, v1alpha1.AbandonPolicy{}).AbandonAfter
	return e.scope.WaitOrAbandon(ctx, cause, abandonAfter, grant.AccountOf(e.scope.Mark()).String()+" and its bindings; its tokens work until they expire")
}
