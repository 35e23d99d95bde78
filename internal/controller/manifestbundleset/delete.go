package manifestbundleset

import (
	"context"
	"maps"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// Delete removes the bundles, and then what they needed. Without the Delete policy, the bundles leave their objects.
// It returns an error until nothing is left.
func (e *external) Delete(ctx context.Context) error {
	if err := e.waitForDependents(ctx); err != nil {
		return err
	}
	members, err := e.readBundles(ctx)
	if err != nil {
		return err
	}
	if len(members) > 0 {
		return e.removeBundles(ctx, &fleet{slices.SortedFunc(maps.Values(members), func(a, b *member) int { return a.id.Compare(b.id) })})
	}
	switch left, err := e.liveBundles(ctx); {
	case err != nil:
		return err
	case len(left) > 0:
		return condition.Waitf(xpv2.ReasonDeleting, "waiting for the watch of the control plane to show its %d remaining bundles", len(left))
	}
	switch inUse, err := e.removeLeftLeases(ctx); {
	case err != nil:
		return err
	case inUse:
		e.scope.RequeueWithin(0)
		return condition.Waitf(xpv2.ReasonDeleting, "removing the bundles that have lost the label %s", v1alpha1.LabelSet)
	}
	snapshots, err := e.liveSnapshotSecrets(ctx)
	if err != nil {
		return err
	}
	if err := e.deleteSnapshotSecrets(ctx, e.snapshotsAmong(snapshots, nil)); err != nil {
		return err
	}
	e.state.cleanedUp = true
	e.scope.RequeueWithin(0)
	return nil
}

func (e *external) removeBundles(ctx context.Context, f *fleet) error {
	var (
		plan  rollout.Plan
		notes []rollout.Note
	)
	for _, m := range f.members {
		cluster, err := e.scope.Clusters.ClusterView(ctx, m.id, clusterView)
		if err != nil && !errors.Is(err, clusterref.ErrClusterGone) {
			return err
		}
		m.resource, m.Leaving, m.Deleted = cluster.Object, true, cluster.Object == nil
		plan.Remove, notes = append(plan.Remove, m.ID), append(notes, rollout.Note{Cluster: m.ID, Message: m.Held})
		if m.bundle.DeletionTimestamp != nil {
			notes[len(notes)-1].Message = m.Bundle.Message
		}
	}
	if err := e.verifyBundles(ctx, f); err != nil {
		return err
	}
	if err := e.writeBundles(ctx, f, plan); err != nil {
		return err
	}
	e.scope.AwaitRequeue()
	return condition.Waitf(xpv2.ReasonDeleting, "%s", fit("waiting for its bundles to clean up, and "+reconciler.HowToOrphan+": "+abbreviate.ClausesFunc(notes, maxNamed, describeNote)))
}

// waitForDependents lets the sets that depend on this one, and are deleted with it, go first. The members of a cycle do not wait for each other.
func (e *external) waitForDependents(ctx context.Context) error {
	if !e.scope.Can(xpv2.ManagementActionDelete) {
		return nil
	}
	reached, err := e.dependencyPaths(ctx)
	if err != nil {
		return err
	}
	dependents, err := e.scope.Clusters.Dependents(ctx, v1alpha1.ManifestBundleSetKind, e.set.Name)
	if err != nil {
		return err
	}
	return e.scope.WaitForUsers(ctx, slices.DeleteFunc(dependents, func(other clusterref.User) bool { return reached[other.Object.GetName()] != "" }))
}
