package manifestbundleset

import (
	"cmp"
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// noRevision is one that no bundle has. A plan for it lists every selected cluster among its changes, with its stage.
const noRevision = "none"

// A Member is one cluster of a set, as a command sees it.
type Member struct {
	rollout.Cluster

	// Stage is empty for a cluster that is leaving.
	Stage string
	// Stored is its bundle, or nil if it has none. Proposed is set by Preview, unless the cluster is held and stays.
	// For a cluster that is leaving, it is the bundle as it would be deleted.
	Stored, Proposed *v1alpha1.ManifestBundle
	// KeepsObjects and RemovalHeld are for a cluster that is leaving.
	KeepsObjects, RemovalHeld bool
	// Lacks is the management policy for want of which the set would not create, revise or delete the bundle. Preview sets it.
	Lacks xpv2.ManagementAction
}

// A setReading is a set's fleet and record, read once and outside any reconcile.
type setReading struct {
	*external

	fleet *fleet
	input rollout.Input
}

func readSet(ctx context.Context, clusters *clusterref.Resolver, set *v1alpha1.ManifestBundleSet) (s setReading, err error) {
	// Reading the fleet of a set that has written nothing needs no more of a Scope than this.
	s.external = &external{scope: &reconciler.Scope{Reader: clusters.Reader, Clusters: clusters}, set: set, state: &state{}}
	if s.fleet, err = s.readFleet(ctx); err != nil {
		return s, err
	}
	s.input = rollout.Input{Now: time.Now(), Policy: policyOf(set.Spec.ForProvider), Clusters: s.fleet.clusters(), Generation: set.Generation}
	s.input.Record, err = loadRecord(set, s.input.Clusters, s.input.Policy)
	s.input.Retry = s.input.Record.Retry
	return s, err
}

// members returns the fleet in the order of a plan's stages, with the leaving clusters last.
func (s setReading) members(plan rollout.Plan) []Member {
	stages := map[string]string{}
	for _, change := range plan.Changes {
		stages[change.Cluster] = change.Stage
	}
	position := func(m Member) uint {
		return uint(slices.IndexFunc(plan.Stages, func(stage rollout.StageSummary) bool { return stage.Name == m.Stage })) //nolint:gosec // -1 is meant to sort last.
	}
	members := make([]Member, len(s.fleet.members))
	for i, m := range s.fleet.members {
		members[i] = Member{Cluster: m.Cluster, Stage: stages[m.ID], Stored: m.bundle}
		if m.Leaving {
			renamed := slices.Contains(plan.Renamed, m.ID)
			members[i].KeepsObjects = renamed || m.record.KeepObjects && m.record.Removed || removalOf(s.set.Spec.ForProvider).KeepObjects || m.mustKeepObjects()
			members[i].RemovalHeld = plan.RemovalHeld && !renamed && !m.record.Removed
		}
	}
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(position(a), position(b)) })
	return members
}

// Inspect returns the stages of a set's current rollout, and its clusters. It writes nothing.
func Inspect(ctx context.Context, clusters *clusterref.Resolver, set *v1alpha1.ManifestBundleSet) ([]rollout.StageSummary, []Member, error) {
	s, err := readSet(ctx, clusters, set)
	if err != nil {
		return nil, nil, err
	}
	in := s.input
	in.Revision, in.Frozen = in.Record.Revision, true
	stages := rollout.Next(in).Stages
	// A rollback to noRevision leaves each cluster in its stage. A proven rollout fills its stages as if none had passed.
	if in.Record.Proven() {
		in.Record.Stages = nil
	}
	in.Record.Halt.RolledBack, in.Record.LastGood = true, rollout.Version{Revision: noRevision}
	return stages, s.members(rollout.Next(in)), nil
}

// Preview returns the clusters of a set that is about to be applied, each with the bundle that it would get. It writes nothing.
// set must have the status and annotations of the stored one, if there is one.
func Preview(ctx context.Context, clusters *clusterref.Resolver, set *v1alpha1.ManifestBundleSet) ([]Member, error) {
	defer clusters.ReleaseMemory()
	s, err := readSet(ctx, clusters, set)
	if err != nil {
		return nil, err
	}
	// Unlike a revision's spec, this one keeps refresh, so that the preview follows an origin as the set would.
	spec := bundlespec.Spec{Bundle: set.Spec.ForProvider.Bundle, Overrides: set.Spec.ForProvider.Overrides}
	if err := s.checkSpec(spec); err != nil {
		return nil, err
	}
	if _, err := readObjects(ctx, clusters.Reader, spec); err != nil {
		return nil, err
	}
	sources, err := bundlespec.LoadSources(set)
	if err != nil {
		return nil, err
	}
	s.input.Revision = noRevision
	members, byID := s.members(rollout.Next(s.input)), map[string]*member{}
	for _, m := range s.fleet.members {
		byID[m.ID] = m
	}
	for i, m := range members {
		if m.Stored != nil {
			if members[i].Stored, err = inputs.WithSpec(ctx, clusters.Reader, m.Stored); err != nil {
				return nil, err
			}
		}
		if members[i].Lacks = s.lackingPolicy(byID[m.ID]); m.Leaving {
			members[i].Proposed = s.leavingBundle(byID[m.ID], members[i].Stored)
		} else if m.Held == "" {
			members[i].Proposed = s.proposedBundle(byID[m.ID], spec, sources.Pins)
		}
	}
	return members, nil
}

// lackingPolicy returns the management policy without which the set cannot change a member's bundle, or "".
func (s setReading) lackingPolicy(m *member) xpv2.ManagementAction {
	needed := m.writeAction()
	if m.Leaving && m.bundle != nil {
		if m.is(rollout.Deleting) {
			return ""
		}
		needed = xpv2.ManagementActionDelete
	}
	if reconciler.Can(s.set, needed) {
		return ""
	}
	return needed
}

// leavingBundle has the policies that desiredSpec gives a bundle before its deletion. stored may be nil.
func (s setReading) leavingBundle(m *member, stored *v1alpha1.ManifestBundle) *v1alpha1.ManifestBundle {
	b := stored.DeepCopy()
	if b != nil && !m.is(rollout.Deleting) {
		b.Spec.ManagementPolicies = s.set.Spec.ManagementPolicies
	}
	return b
}

// proposedBundle has no snapshot, so it reads the inputs that the set would put into one.
func (s setReading) proposedBundle(m *member, spec bundlespec.Spec, pins []bundlespec.Pin) *v1alpha1.ManifestBundle {
	b := &v1alpha1.ManifestBundle{ObjectMeta: metav1.ObjectMeta{Namespace: s.set.Namespace, Name: bundlespec.BundleName(s.set.Name, m.id)}}
	if m.bundle != nil {
		b = m.bundle.DeepCopy()
	}
	var overrides []int
	for i, override := range spec.Overrides {
		if clusterref.Matches(s.set, override.Clusters, m.resource) {
			overrides = append(overrides, i)
		}
	}
	b.Spec.ForProvider, b.Spec.ManagementPolicies = parametersOf(s.set.Name, m.id, spec, overrides, nil), s.set.Spec.ManagementPolicies
	metav1.SetMetaDataLabel(&b.ObjectMeta, v1alpha1.LabelSet, s.set.Name)
	// A record that cannot be read stays, for the bundle to report.
	if sources, err := bundlespec.LoadSources(b); err == nil {
		sources.Pins = pins
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, bundlespec.AnnotationSources, sources.Encode())
	}
	return b
}
