// Package manifestbundle runs the engine of package bundle for each ManifestBundle. It turns the resource
// into the engine's plain values and the engine's result into status, and decides nothing about objects itself.
package manifestbundle

import (
	"context"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/utils/lru"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// reconcileTimeout leaves room for the slowest render, diff and batch of writes.
const reconcileTimeout = 4 * time.Minute

// Setup runs the ManifestBundle controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	renders, revisions, waitlist := bundle.NewRenders(render.NewRenderer()), lru.New(maxCachedRevisions), &bundle.Waitlist{}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ManifestBundle]{
		Name: v1alpha1.ManifestBundleKind, Timeout: reconcileTimeout,
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ManifestBundle) (reconciler.External, error) {
			return &external{scope: scope, renders: renders, revisions: revisions, waitlist: waitlist, cache: reconciler.State[bundle.Cache](scope), resource: resource}, nil
		},
	})
}

// external is one reconcile of a ManifestBundle.
type external struct {
	scope   *reconciler.Scope
	renders *bundle.Renders
	// revisions maps the digest of a dependency's inputs to its revision. All bundles share it.
	revisions *lru.Cache
	waitlist  *bundle.Waitlist
	cache     *bundle.Cache
	resource  *v1alpha1.ManifestBundle

	// target and connection are set by connect, and engine by Observe.
	target     clusterref.ID
	connection *remote.Cluster
	engine     *bundle.Engine
	// stored is set by observeDeletion.
	stored *bundle.StoredInventory
	// newRevision means that the stored conditions are about another render than this one.
	newRevision bool
}

// Observe renders and diffs. A bundle exists until it is deleted: a missing object is drift, which Update repairs.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	e.cache.Attach(ctx, e.renders)
	e.noteReconcileRequest()
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if err := e.observe(ctx); err != nil {
		if _, reason := condition.SeverityAndReason(reconciler.Classify(err)); e.newRevision {
			// Editing a ConfigMap or Secret does not change the generation, so the old Ready would otherwise stay.
			e.scope.NotReady(reason, err.Error())
		}
		return reconciler.Observation{}, err
	}
	if e.scope.Can(xpv2.ManagementActionUpdate) && e.engine.HasWork() {
		return reconciler.Observation{Exists: true}, nil
	}
	// Update will not be called, but the status must be set. Without the Update policy the bundle may also still create and prune.
	return reconciler.Observation{Exists: true, UpToDate: true}, e.Update(ctx)
}

// Create is never called, as the bundle always exists.
func (e *external) Create(ctx context.Context) error { return e.Update(ctx) }

// Update creates, changes and prunes, each as far as the management policies allow.
func (e *external) Update(ctx context.Context) error {
	result, err := e.engine.Sync(ctx)
	if result == nil {
		return e.classify(err)
	}
	e.setObservation(result)
	if notReady := e.setReady(result); err == nil {
		return notReady
	}
	return e.classify(err)
}

func (e *external) observe(ctx context.Context) error {
	if _, err := e.scope.Config(ctx); condition.IsFailure(err) {
		return err
	}
	// The render comes before this error, so that a broken template is reported even while the cluster is missing.
	connectErr := e.connect(ctx)
	if connectErr == nil {
		e.enterBacklog()
	}
	in, summary, err := e.render(ctx)
	if err != nil {
		return err
	}
	status := &e.resource.Status.AtProvider
	e.newRevision = status.Revision != summary.Revision
	status.Revision, status.Objects = summary.Revision, summary.Objects
	hold, err := e.cycleHold(ctx)
	if err != nil {
		return err
	}
	var identity remote.Identity
	if connectErr == nil {
		identity, connectErr = e.connection.AwaitHealth(ctx)
	}
	switch {
	case connectErr != nil && hold != nil:
		// A cycle is a mistake in the spec, so it too is reported while the cluster is missing.
		return e.classify(bundle.Error{Reason: hold.Reason, Err: errors.New(hold.Message)})
	case connectErr != nil:
		return e.markUnreachable(connectErr)
	case hold == nil:
		if hold, err = e.dependencyHold(ctx, change{e.resource.Generation, summary.Revision, identity}); err != nil {
			return err
		}
	}
	return e.diff(ctx, in, identity, hold)
}

// enterBacklog makes other bundles wait for this one itself, and no longer for its pending change.
func (e *external) enterBacklog() {
	item := bundle.BacklogItem{Name: e.resource.Name, ChangedAt: e.scope.ChangedAt()}
	if known, err := e.connection.Health(); !errors.Is(err, remote.ErrConnecting) {
		item.Cluster = &remote.Identity{Address: e.connection.Address(), UID: known.UID}
	}
	e.cache.EnterBacklog(item)
	e.scope.AcknowledgeChange()
}

func (e *external) diff(ctx context.Context, in source.Inputs, identity remote.Identity, hold *bundle.Hold) error {
	desired, err := e.openRender(ctx, in)
	if err != nil {
		return err
	}
	stored, err := e.loadInventory()
	if err != nil {
		return err
	}
	e.engine = e.newEngine(stored, identity, hold)
	return e.classify(e.engine.Diff(ctx, desired, in.Optional))
}

func (e *external) connect(ctx context.Context) error {
	target, err := e.scope.Clusters.Target(ctx, e.resource, e.resource.Spec.ForProvider.Cluster)
	if err != nil {
		return err
	}
	if e.connection, err = e.scope.Remote.Connect(target.Access); err != nil {
		return err
	}
	e.target = target.ID
	// This starts the first probe, which then runs while the templates render.
	_, _ = e.connection.Health()
	return nil
}

// render reads the inputs and sums up their render. Whether or not it fails, the known secret values are redacted from then on.
func (e *external) render(ctx context.Context) (source.Inputs, bundle.Summary, error) {
	defer e.cache.AddSecrets(e.scope.Redactor())
	defer e.scope.Reader.ReleaseMemory()
	in, err := e.readInputs(ctx)
	if err != nil {
		return in, bundle.Summary{}, err
	}
	summary, err := e.cache.Render(ctx, in.Input, e.scope.RequeueFunc())
	return in, summary, e.classifyRenderError(err)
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
	}
	return e.classify(bundle.Error{Reason: bundle.ReasonRenderFailed, Err: err})
}
