package reconciler

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// verbs presents a kind's External to the managed reconciler, and notes each outcome in the Scope.
type verbs struct {
	scope    *Scope
	external External
}

func connect(ctx context.Context, _ resource.Managed) (managed.ExternalClient, error) {
	p := scopeOf(ctx)
	if err := p.trackUsage(ctx); err != nil {
		return nil, p.fail(err)
	}
	external, err := p.r.kind.Connect(ctx, p, p.object)
	if err != nil {
		return nil, p.fail(err)
	}
	return verbs{p, external}, nil
}

// fail hands the managed reconciler only the redacted text: it logs errors, and would swallow a backend's 409.
func (p *Scope) fail(err error) error {
	if err == nil {
		return nil
	}
	p.err = err
	return errors.New(p.printable(err.Error()))
}

func (v verbs) Observe(ctx context.Context, _ resource.Managed) (managed.ExternalObservation, error) {
	p := v.scope
	seen, err := v.external.Observe(ctx)
	if _, reason := judge(err); reason == v1alpha1.ReasonNotOwned && p.Deleting() {
		return managed.ExternalObservation{}, nil
	}
	if err == nil && !p.Deleting() {
		err = p.Secret.Tidy(ctx)
	}
	if err != nil {
		return managed.ExternalObservation{}, p.fail(err)
	}
	p.observed = true
	if !p.Deleting() {
		p.expect(seen)
	}
	if seen.Exists && seen.UpToDate && p.isReady() && !p.Deleting() {
		// The managed reconciler times the first readiness before the pass concludes.
		p.setConditions(p.stamp(xpv2.TypeReady, *p.ready, p.before.ready))
	}
	return managed.ExternalObservation{ResourceExists: seen.Exists, ResourceUpToDate: seen.Exists && seen.UpToDate}, nil
}

// expect keeps a resource from being Ready while it has something to create or update.
func (p *Scope) expect(seen Observation) {
	explained := p.ready != nil && !p.isReady()
	switch {
	case explained, seen.Exists && (seen.UpToDate || p.ObserveOnly()):
	case !seen.Exists && p.Can(xpv2.ManagementActionCreate):
		p.NotReady(xpv2.ReasonCreating, "")
	case !seen.Exists:
		p.NotReady(v1alpha1.ReasonHeldByPolicy, "it does not exist, and managementPolicies lacks Create")
	case p.Can(xpv2.ManagementActionUpdate):
		p.NotReady(v1alpha1.ReasonUpdating, "")
	default:
		p.NotReady(v1alpha1.ReasonHeldByPolicy, "it differs from the spec, and managementPolicies lacks Update")
	}
}

func (v verbs) Create(ctx context.Context, _ resource.Managed) (managed.ExternalCreation, error) {
	v.scope.wrote = true
	return managed.ExternalCreation{}, v.scope.fail(v.external.Create(ctx))
}

func (v verbs) Update(ctx context.Context, _ resource.Managed) (managed.ExternalUpdate, error) {
	v.scope.wrote = true
	return managed.ExternalUpdate{}, v.scope.fail(v.external.Update(ctx))
}

func (v verbs) Delete(ctx context.Context, _ resource.Managed) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, v.scope.fail(v.external.Delete(ctx))
}

// Disconnect closes nothing: connections outlive a pass.
func (verbs) Disconnect(context.Context) error { return nil }
