// Package manifestbundleset keeps a ManifestBundle for each cluster that a ManifestBundleSet selects. It takes a snapshot
// of each revision, lets package rollout decide which cluster gets which, and writes the bundles. It talks to no target cluster.
package manifestbundleset

import (
	"cmp"
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// Setup runs the ManifestBundleSet controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	fetches, shardKeys := bundlespec.FetchCache(ctx, env), keysOf(env.Options.Shard)
	newExternal := func(scope *reconciler.Scope, set *v1alpha1.ManifestBundleSet) *external {
		return &external{scope: scope, set: set, fetches: fetches, shardKeys: shardKeys, state: reconciler.State[state](scope), revisions: map[string]*storedRevision{}}
	}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ManifestBundleSet]{
		Name: v1alpha1.ManifestBundleSetKind, Needs: []string{v1alpha1.ManifestBundleKind},
		Connect: func(_ context.Context, scope *reconciler.Scope, set *v1alpha1.ManifestBundleSet) (reconciler.External, error) {
			return newExternal(scope, set), nil
		},
		Orphan: func(ctx context.Context, scope *reconciler.Scope, set *v1alpha1.ManifestBundleSet) error {
			return newExternal(scope, set).Delete(ctx)
		},
	})
}

// external is one reconcile of a ManifestBundleSet.
type external struct {
	scope   *reconciler.Scope
	set     *v1alpha1.ManifestBundleSet
	fetches *fetch.Cache
	// shardKeys are the labels by which this replica selects its resources.
	shardKeys []string
	state     *state

	// revisions holds the snapshots that this reconcile has opened.
	revisions map[string]*storedRevision
	// wanted is the revision of the spec and its inputs, even if its snapshot could be taken only in part.
	wanted string
}

// Observe does all the work, because even a set that may only observe must pass that policy on to its bundles.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		return reconciler.Observation{Exists: !e.state.cleanedUp}, nil
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, e.reconcile(ctx)
}

// Create is never called, as the set always exists.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }

func (e *external) reconcile(ctx context.Context) error {
	if _, err := e.scope.Config(ctx); condition.IsFailure(err) {
		return err
	}
	policy := policyOf(e.set.Spec.ForProvider)
	fleet, err := e.readFleet(ctx)
	if err != nil {
		return err
	}
	record, err := loadRecord(e.set, fleet.clusters(), policy)
	if err != nil {
		return err
	}
	// While the inputs cannot be read, the set looks after the revisions that it has, and moves no further cluster to the latest of them.
	revision, inputErr := e.currentRevision(ctx, record)
	if revision = cmp.Or(revision, record.Revision); revision == "" {
		return e.reportInputs(inputErr)
	}
	settling := inputErr == nil && revision != record.Revision && !e.scope.ObserveOnly() && !e.state.revisionIsSettled
	if err := e.addDependencies(ctx, fleet); err != nil && !isCycle(err) {
		return err
	} else if err != nil {
		inputErr = cmp.Or(inputErr, err)
	}
	if err := e.verifyBundles(ctx, fleet); err != nil {
		return err
	}
	in, err := e.plannerInput(ctx, fleet, revision, policy, record)
	if err != nil {
		return err
	}
	in.Frozen = inputErr != nil || settling
	plan := rollout.Next(in)
	if !plan.WakeAt.IsZero() {
		e.scope.RequeueWithin(time.Until(plan.WakeAt))
	}
	forbidden := e.dropForbidden(&plan, fleet)
	if !settling {
		err = e.act(ctx, fleet, record, plan)
	}
	return cmp.Or(e.report(plan, forbidden, inputErr), err)
}

// act saves the plan's record before any bundle is written, so that the record is never behind them.
func (e *external) act(ctx context.Context, f *fleet, before rollout.Record, plan rollout.Plan) error {
	if e.scope.ObserveOnly() {
		return e.writeBundles(ctx, f, plan)
	}
	e.scope.Annotate(annotationRollout, recordFormat.Encode(plan.Record))
	if plan.RemovalsLeft == 0 {
		// An approval that stayed would let the next mistake through.
		e.scope.Annotate(v1alpha1.AnnotationApprovePrune, "")
	}
	if err := e.scope.Bind(ctx, ownership.Binding{}); err != nil {
		return err
	}
	e.recordProgress(before, plan)
	if err := e.writeBundles(ctx, f, plan); err != nil {
		return err
	}
	return e.removeUnusedSnapshots(ctx, f.revisionsInUse(plan.Record).Insert(e.wanted))
}
