package reconciler

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// externalAdapter makes a kind's External a managed.ExternalClient, and records each verb's result in the Scope.
// The resource that its methods are passed is the managed reconciler's copy; the kind works on the Scope's.
type externalAdapter struct {
	scope    *Scope
	external External
}

func connect(ctx context.Context, _ resource.Managed) (managed.ExternalClient, error) {
	s := scopeOf(ctx)
	if err := s.trackUsage(ctx); err != nil {
		return nil, s.recordError(err)
	}
	external, err := s.r.kind.Connect(ctx, s, s.object)
	if err != nil {
		return nil, s.recordError(err)
	}
	return externalAdapter{s, external}, nil
}

// recordError keeps err in the Scope, and returns only its redacted text for the managed reconciler.
// That reconciler logs errors, and would silently retry a backend's 409 as if it were its own.
func (s *Scope) recordError(err error) error {
	if err == nil {
		return nil
	}
	if s.Deleting() {
		err = s.explainStalledDeletion(err)
	}
	s.err = err
	return errors.New(s.sanitize(err.Error()))
}

func (a externalAdapter) Observe(ctx context.Context, runtimeCopy resource.Managed) (managed.ExternalObservation, error) {
	s := a.scope
	if s.state.abandoned {
		s.observed = true
		return managed.ExternalObservation{}, nil
	}
	observation, err := a.external.Observe(ctx)
	if _, reason := severityAndReason(err); reason == v1alpha1.ReasonNotOwned && s.Deleting() {
		// What exists is someone else's, so the resource can go without deleting it.
		return managed.ExternalObservation{}, nil
	}
	if err == nil && !s.Deleting() {
		err = s.Secret.PruneOldSecrets(ctx)
	}
	if err != nil {
		return managed.ExternalObservation{}, s.recordError(err)
	}
	s.observed = true
	upToDate := observation.Exists && observation.UpToDate
	if !s.Deleting() {
		s.reportPendingWork(observation)
		if upToDate && s.reportedReady() {
			// The managed reconciler reads this for its metric of the time to first readiness.
			runtimeCopy.SetConditions(xpv2.Available())
		}
	}
	return managed.ExternalObservation{ResourceExists: observation.Exists, ResourceUpToDate: upToDate}, nil
}

// reportPendingWork keeps a resource from being Ready while it has something to create or update.
// If the kind has already reported why it is not ready, that reason stays.
func (s *Scope) reportPendingWork(observation Observation) {
	nothingToDo := observation.Exists && (observation.UpToDate || s.ObserveOnly())
	switch {
	case nothingToDo, s.reportedNotReady():
	case !observation.Exists && s.Can(xpv2.ManagementActionCreate):
		s.NotReady(xpv2.ReasonCreating, "")
	case !observation.Exists:
		s.NotReady(v1alpha1.ReasonHeldByPolicy, "it does not exist, and managementPolicies lacks Create")
	case s.Can(xpv2.ManagementActionUpdate):
		s.NotReady(v1alpha1.ReasonUpdating, "")
	default:
		s.NotReady(v1alpha1.ReasonHeldByPolicy, "it differs from the spec, and managementPolicies lacks Update")
	}
}

func (a externalAdapter) Create(ctx context.Context, _ resource.Managed) (managed.ExternalCreation, error) {
	a.scope.wrote = true
	return managed.ExternalCreation{}, a.scope.recordError(a.external.Create(ctx))
}

func (a externalAdapter) Update(ctx context.Context, _ resource.Managed) (managed.ExternalUpdate, error) {
	a.scope.wrote = true
	return managed.ExternalUpdate{}, a.scope.recordError(a.external.Update(ctx))
}

func (a externalAdapter) Delete(ctx context.Context, _ resource.Managed) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, a.scope.recordError(a.external.Delete(ctx))
}

// Disconnect closes nothing, because connections are reused by later reconciles.
func (externalAdapter) Disconnect(context.Context) error { return nil }
