package manifestbundle

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// inputDigestLength is that of a revision.
const inputDigestLength = 12

// render reads the inputs and sums up their render. Whether or not it fails, the known secret values are redacted from then on.
func (e *external) render(ctx context.Context) (source.Inputs, bundle.Summary, error) {
	defer e.cache.AddSecrets(e.scope.Redactor())
	defer e.scope.Reader.ReleaseMemory()
	in, err := e.prepareInput(ctx)
	if errors.Is(err, fetch.ErrPending) {
		e.scope.AwaitRequeue()
	}
	if err != nil {
		return in, bundle.Summary{}, e.recordDownloads(err)
	}
	summary, err := e.cache.Render(ctx, in.Input, e.scope.RequeueFunc())
	if state := reconciler.State[renderState](e.scope); !e.factsTracked && e.connectErr == nil && state.answered.facts.Load() != nil {
		// Only the next reconcile watches the facts that this render turns out to use.
		e.scope.RequeueWithin(0)
	}
	return in, summary, e.recordDownloads(e.classifyRenderError(err))
}

func (e *external) prepareInput(ctx context.Context) (source.Inputs, error) {
	if err := e.loadSources(); err != nil {
		return source.Inputs{}, err
	}
	in, err := e.readInputs(ctx)
	if err != nil {
		return in, err
	}
	e.inputDigest = in.Digest()
	if err := e.fetch(ctx, &in); err != nil {
		return in, err
	}
	if hasCharts(in.Input) {
		if err := e.awaitHealth(ctx); err != nil {
			return in, e.markUnreachable(err)
		}
	}
	return in, e.addContext(ctx, &in.Input)
}

// openRender returns the objects of the inputs that render has just succeeded with.
func (e *external) openRender(ctx context.Context, in source.Inputs) (*bundle.Desired, error) {
	defer e.cache.AddSecrets(e.scope.Redactor())
	desired, err := e.cache.Open(ctx, in.Input)
	return desired, e.classifyRenderError(err)
}

func (e *external) classifyRenderError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bundle.ErrQueued):
		e.scope.AwaitRequeue()
		return condition.Pendingf(v1alpha1.ReasonApplying, "%w", err)
	case !errors.As(err, new(render.ClusterError)):
		return e.classify(bundle.Error{Reason: bundle.ReasonRenderFailed, Err: err})
	case e.connectErr != nil:
		return e.markUnreachable(e.connectErr)
	}
	if _, unhealthy := e.connection.Health(); unhealthy != nil {
		return e.markUnreachable(unhealthy)
	}
	return unavailableError{e.classify(bundle.Error{Reason: bundle.ReasonRenderFailed, Err: err})}
}

// setRevision reports a render. One that no other bundle could repeat from the spec gets the digest of its inputs too.
func (e *external) setRevision(summary bundle.Summary) {
	status, answered := &e.resource.Status.AtProvider, reconciler.State[renderState](e.scope).answered
	e.newRevision = status.Revision != summary.Revision
	status.Revision, status.Objects, status.InputDigest = summary.Revision, summary.Objects, ""
	if summary.Outcome != nil || answered.facts.Load() != nil || slices.ContainsFunc(e.resource.Spec.ForProvider.Templates, bundlespec.IsRemote) {
		status.InputDigest = e.inputDigest[:inputDigestLength]
	}
}

// repairHeld undoes drift from the render that is held, while cause keeps a new one from being made. It applies and prunes nothing.
func (e *external) repairHeld(ctx context.Context, cause error) {
	if !errors.As(cause, new(unavailableError)) || e.scope.ObserveOnly() {
		return
	}
	desired := e.cache.OpenHeld(e.scope.Redactor())
	if desired == nil || e.awaitHealth(ctx) != nil {
		return
	}
	stored, err := e.loadInventory()
	if err != nil || stored.IsEmpty() || stored.IsAboutAnother(e.identity) {
		return
	}
	// The bundle reports cause, so what goes wrong here is only retried.
	engine := e.newEngine(ctx, stored, e.identity, &bundle.Hold{Reason: bundle.ReasonApplying, Message: cause.Error()})
	if engine.Diff(ctx, desired, source.Optional{}) == nil {
		_, _ = engine.Sync(ctx)
	}
}
