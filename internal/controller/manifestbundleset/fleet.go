package manifestbundleset

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// clusterView is all that a set reads of a cluster's resource.
var clusterView = &inputs.View{Of: func(object client.Object) any {
	cluster := clusterref.Cluster{Object: object.(resource.ModernManaged)} //nolint:forcetypeassert // It is used for clusters only.
	return []any{
		object.GetLabels(), metav1.GetControllerOfNoCopy(object), meta.WasDeleted(object), bundlespec.IsHeld(object), whyAbsent(cluster), clusterref.Endpoint(object),
	}
}}

// A member is a cluster that is selected or still has a bundle.
type member struct {
	rollout.Cluster

	id clusterref.ID
	// resource is nil if it is gone, and bundle if there is none. Both belong to the cache.
	resource resource.ModernManaged
	bundle   *v1alpha1.ManifestBundle
	// record is the set's record in that bundle.
	record bundlespec.Member
	// outdated means that the bundle differs from what its assignment and the set's settings give.
	outdated bool
	// renamed means that its cluster stays under another name.
	renamed bool
}

// writeAction returns the management policy that a write of the member's bundle needs.
func (m *member) writeAction() xpv2.ManagementAction {
	if m.bundle == nil {
		return xpv2.ManagementActionCreate
	}
	return xpv2.ManagementActionUpdate
}

// A fleet is all members, sorted by ID.
type fleet struct{ members []*member }

func (f *fleet) clusters() []rollout.Cluster {
	clusters := make([]rollout.Cluster, len(f.members))
	for i, m := range f.members {
		clusters[i] = m.Cluster
	}
	return clusters
}

// revisionsInUse includes those of bundles that are being deleted, which may have hooks to run.
func (f *fleet) revisionsInUse(record rollout.Record) sets.Set[string] {
	inUse := sets.New(record.Revision, record.LastGood.Revision)
	for _, m := range f.members {
		if inUse.Insert(m.record.Revision); m.Former != nil {
			inUse.Insert(m.Former.Revision)
		}
	}
	return inUse
}

// readFleet fails rather than return fewer clusters than are selected.
func (e *external) readFleet(ctx context.Context) (*fleet, error) {
	spec := e.set.Spec.ForProvider
	if err := checkSelectors(spec); err != nil {
		return nil, err
	}
	members, err := e.readBundles(ctx)
	if err != nil {
		return nil, err
	}
	selected, err := e.scope.Clusters.Select(ctx, e.set, spec.Clusters, clusterView)
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot select the clusters")
	}
	stages := rolloutOf(spec).Stages
	matchers := map[int]func(metav1.Object) bool{}
	for i, stage := range stages {
		if stage.Clusters != nil {
			matchers[i] = clusterref.Matcher(e.set, *stage.Clusters)
		}
	}
	for _, cluster := range selected {
		if id := cluster.ID(); members[id] != nil {
			members[id].setResource(cluster)
		} else if !meta.WasDeleted(cluster.Object) {
			members[id] = &member{id: id, Cluster: rollout.Cluster{ID: id.String()}}
			members[id].setResource(cluster)
		}
	}
	f := &fleet{slices.SortedFunc(maps.Values(members), func(a, b *member) int { return a.id.Compare(b.id) })}
	for _, m := range f.members {
		if m.resource == nil {
			if err := e.readUnselected(ctx, m); err != nil {
				return nil, err
			}
		}
		for i := range stages {
			if !m.Leaving && matchers[i] != nil && matchers[i](m.resource) {
				m.Matches = append(m.Matches, i)
			}
		}
	}
	e.state.recall(f)
	return f, nil
}

// recall gives the members what only the process remembers of them, and forgets the clusters that have gone.
func (s *state) recall(f *fleet) {
	refusals, held := s.refusals, s.held
	s.refusals, s.held = nil, nil
	for _, m := range f.members {
		if m.Refusal = refusals[m.id]; m.Refusal != nil {
			put(&s.refusals, m.id, m.Refusal)
		}
		if m.Held == "" {
			continue
		}
		if m.Former = held[m.id]; m.bundle != nil {
			m.Former = new(m.record.Assignment)
		}
		put(&s.held, m.id, m.Former)
	}
}

// checkSelectors refuses labels that no resource can have. The schema takes them, as it did before there were sets.
func checkSelectors(spec v1alpha1.ManifestBundleSetParameters) error {
	selectors := []v1alpha1.ClusterSelector{spec.Clusters}
	for _, stage := range rolloutOf(spec).Stages {
		if stage.Clusters != nil {
			selectors = append(selectors, *stage.Clusters)
		}
	}
	for _, override := range spec.Overrides {
		selectors = append(selectors, override.Clusters)
	}
	for _, selector := range selectors {
		for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
			if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: selector.MatchLabels[key]}); err != nil {
				return condition.Failf(v1alpha1.ReasonInvalidReference, "cannot use the label %q of a selector: %w", key, err)
			}
		}
	}
	return nil
}

// readUnselected finds out why the cluster of a bundle was not selected. Only the API server can say that it is gone.
func (e *external) readUnselected(ctx context.Context, m *member) error {
	m.Leaving, m.Deleted = true, true
	if m.record.Removed && m.is(rollout.Deleting) {
		// If it is selected again, that shows without this read.
		return nil
	}
	cluster, err := e.scope.Clusters.ClusterView(ctx, m.id, clusterView)
	if errors.Is(err, clusterref.ErrClusterGone) {
		return nil
	}
	if err == nil && inputs.MayLackLabels(cluster.Object) {
		err = e.scope.Reader.Live().Get(ctx, m.id.Name, cluster.Object)
	}
	if err != nil {
		return errors.Wrapf(err, "cannot tell whether %s is still selected", m.id)
	}
	m.setResource(cluster)
	m.Leaving = m.Leaving || !clusterref.Matches(e.set, e.set.Spec.ForProvider.Clusters, cluster.Object)
	return nil
}

func (m *member) is(state rollout.State) bool { return m.Bundle != nil && m.Bundle.State == state }

func (m *member) setResource(cluster clusterref.Cluster) {
	m.resource, m.Address = cluster.Object, clusterref.Endpoint(cluster.Object)
	m.Deleted = meta.WasDeleted(cluster.Object)
	if m.Leaving = m.Deleted; bundlespec.IsHeld(cluster.Object) {
		m.Held = "it has the annotation " + v1alpha1.AnnotationHold
	}
	// Without a bundle, only the resource can say so. With one, a reason that the resource has from its own probe adds nothing.
	if why := whyAbsent(cluster); m.bundle == nil || cluster.Asleep() != "" {
		m.Absent = why
	}
}

// whyAbsent does not go by Ready alone, because a cluster may need its add-ons to become Ready.
func whyAbsent(cluster clusterref.Cluster) string {
	switch ready := cluster.Object.GetCondition(xpv2.TypeReady); {
	case ready.Reason == v1alpha1.ReasonClusterUnreachable:
		return describe(ready)
	case ready.Status != corev1.ConditionTrue && clusterref.Endpoint(cluster.Object) == "" && !inputs.IsStub(cluster.Object):
		// A bundle that it got now would be applied much later, when the rollout may have halted.
		return cmp.Or(cluster.Asleep(), "it has published no kubeconfig yet")
	}
	return cluster.Asleep()
}
