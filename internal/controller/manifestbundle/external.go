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
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/engines"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// reconcileTimeout leaves room for the slowest render, diff and batch of writes.
const reconcileTimeout = 4 * time.Minute

// Setup runs the ManifestBundle controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	renders, revisions, waitlist := bundle.NewRenders(engines.NewRenderer()), lru.New(maxCachedRevisions), &bundle.Waitlist{}
	fetches := bundlespec.FetchCache(ctx, env)
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ManifestBundle]{
		Name: v1alpha1.ManifestBundleKind, Timeout: reconcileTimeout,
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ManifestBundle) (reconciler.External, error) {
			return &external{scope: scope, renders: renders, fetches: fetches, revisions: revisions, waitlist: waitlist, cache: reconciler.State[bundle.Cache](scope), resource: resource}, nil
		},
	})
}

// external is one reconcile of a ManifestBundle.
type external struct {
	scope   *reconciler.Scope
	renders *bundle.Renders
	fetches *fetch.Cache
	// revisions maps the digest of a dependency's inputs to its revision. All bundles share it.
	revisions *lru.Cache
	waitlist  *bundle.Waitlist
	cache     *bundle.Cache
	resource  *v1alpha1.ManifestBundle

	// found, target and connection are set by connect, identity by awaitHealth, and connectErr and engine by Observe.
	found      clusterref.Target
	target     clusterref.ID
	connection *remote.Cluster
	connectErr error
	identity   remote.Identity
	engine     *bundle.Engine

	// These are set by render. inputDigest covers the templates, values and patches, without the downloads.
	sources     bundlespec.SourcesRecord
	fetched     *fetched
	secret      generatedSecret
	inputDigest string
	// valuesLost means that the objects were made with generated values that the Secret lacks.
	valuesLost, factsTracked bool
	// awaitsDependency means that a dependency is not Ready, and previewOnly that the engine is to write nothing.
	awaitsDependency, previewOnly bool

	// stored is set by observeDeletion.
	stored *bundle.StoredInventory
	// newRevision means that the stored conditions are about another render than this one.
	newRevision bool
	// newRequest means that a user has asked for this reconcile.
	newRequest bool
}

// Observe renders and diffs. A bundle exists until it is deleted: a missing object is drift, which Update repairs.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	e.cache.Attach(ctx, e.renders)
	e.noteReconcileRequest()
	e.setCluster()
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if err := e.observe(ctx); err != nil {
		e.resetHealthyIfUnreachable(err)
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
	if e.connectErr = e.connect(ctx); e.connectErr == nil {
		e.enterBacklog()
	}
	in, summary, err := e.render(ctx)
	if err != nil {
		e.repairHeld(ctx, err)
		return err
	}
	e.setRevision(summary)
	hold, err := e.cycleHold(ctx)
	if err != nil {
		return err
	}
	switch unreachable := e.awaitHealth(ctx); {
	case unreachable != nil && hold != nil:
		// A cycle is a mistake in the spec, so it too is reported while the cluster is missing.
		return e.classify(bundle.Error{Reason: hold.Reason, Err: errors.New(hold.Message)})
	case unreachable != nil:
		return e.markUnreachable(unreachable)
	case hold == nil:
		if hold, err = e.dependencyHold(ctx, change{e.resource.Generation, summary.Revision, e.identity}); err != nil {
			return err
		}
	}
	if e.refreshIfHeldBack(summary.Outcome) {
		e.scope.RequeueWithin(0)
		return condition.Pendingf(v1alpha1.ReasonApplying, "rendering the charts again, as the cluster may have changed while they waited")
	}
	return e.diff(ctx, in, hold)
}

// awaitHealth sets identity, unless the cluster cannot be reached. Once that is set it stays, so a render and its diff are for the same cluster.
func (e *external) awaitHealth(ctx context.Context) (err error) {
	if e.connectErr != nil || e.identity != (remote.Identity{}) {
		return e.connectErr
	}
	identity, err := e.connection.AwaitHealth(ctx)
	if err == nil {
		e.identity = identity
	}
	return err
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

func (e *external) diff(ctx context.Context, in source.Inputs, hold *bundle.Hold) error {
	desired, err := e.openRender(ctx, in)
	if err != nil {
		return err
	}
	stored, err := e.loadInventory()
	if err != nil {
		return err
	}
	if lost := e.generatedHold(desired); lost != nil && (hold == nil || !hold.Reason.IsFailure()) {
		// A bundle with nothing to repair can show what would change.
		hold, e.previewOnly = lost, stored.IsEmpty()
	}
	if err := e.storeOutcome(ctx, desired.Outcome, hold == nil && !e.scope.ObserveOnly()); err != nil {
		return err
	}
	e.engine = e.newEngine(ctx, stored, e.identity, hold)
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
	e.found, e.target = target, target.ID
	e.setCluster()
	// This starts the first probe, which then runs while the templates render.
	_, _ = e.connection.Health()
	return nil
}
