package manifestbundleset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/graph"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// setView is all that a set reads of another.
var setView = &inputs.View{Of: func(object client.Object) any {
	set := object.(*v1alpha1.ManifestBundleSet) //nolint:forcetypeassert // It is used for sets only.
	return []any{set.Spec.ForProvider.Bundle.DependsOn, meta.WasDeleted(set), reportedRevision(set), isRolledBack(set)}
}}

// inputReasons are those with which a set's revision is older than its spec and inputs.
var inputReasons = []xpv2.ConditionReason{
	v1alpha1.ReasonWaitingForInput, v1alpha1.ReasonFetching, v1alpha1.ReasonFetchFailed, v1alpha1.ReasonRenderFailed, v1alpha1.ReasonLimitExceeded,
}

// reportedRevision returns a set's current revision, or "" if it has not said which that is.
func reportedRevision(set *v1alpha1.ManifestBundleSet) string {
	if ready := set.GetCondition(xpv2.TypeReady); ready.ObservedGeneration != set.Generation || slices.Contains(inputReasons, ready.Reason) {
		return ""
	}
	return set.Status.AtProvider.Revision
}

func isRolledBack(set *v1alpha1.ManifestBundleSet) bool {
	return set.GetCondition(xpv2.TypeReady).Reason == v1alpha1.ReasonRolledBack
}

// find reads a set or a bundle of this namespace, and reports whether it exists.
func (e *external) find(ctx context.Context, kind, name string, view *inputs.View, into client.Object) (bool, error) {
	e.scope.Redactor().Allow(name)
	err := e.scope.Reader.GetView(ctx, kind, client.ObjectKey{Namespace: e.set.Namespace, Name: name}, view, into)
	if err != nil && !apierrors.IsNotFound(err) {
		return false, condition.ControlPlanef(err, "cannot read %s %s", kind, name)
	}
	return err == nil, nil
}

// A dependency is what a name in dependsOn stands for. Both are nil if nothing has that name.
type dependency struct {
	set    *v1alpha1.ManifestBundleSet
	bundle *v1alpha1.ManifestBundle
}

func (e *external) dependencyNamed(ctx context.Context, name string) (dependency, error) {
	set, bundle := &v1alpha1.ManifestBundleSet{}, &v1alpha1.ManifestBundle{}
	if found, err := e.find(ctx, v1alpha1.ManifestBundleSetKind, name, setView, set); found || err != nil {
		return dependency{set: set}, err
	}
	if found, err := e.find(ctx, v1alpha1.ManifestBundleKind, name, bundleView, bundle); found || err != nil {
		return dependency{bundle: bundle}, err
	}
	return dependency{}, nil
}

// openWithDependencies is openRevision, and also finds out what the revision's dependencies are.
func (e *external) openWithDependencies(ctx context.Context, revision string) (*storedRevision, error) {
	stored, err := e.openRevision(ctx, revision)
	if stored == nil || stored.bundleDependencies != nil {
		return stored, err
	}
	bundles := []string{}
	for _, ref := range stored.spec.Bundle.DependsOn {
		found, err := e.dependencyNamed(ctx, ref.Name)
		if err != nil {
			return nil, err
		}
		if found.bundle != nil {
			bundles = append(bundles, ref.Name)
		}
	}
	stored.bundleDependencies = bundles
	return stored, nil
}

// dependencyPaths returns the shortest paths from this set to all that it depends on, directly or not.
func (e *external) dependencyPaths(ctx context.Context) (graph.Paths, error) {
	return graph.FindPaths(e.set.Name, func(name string) (names []string, err error) {
		set := e.set
		if name != set.Name {
			set = &v1alpha1.ManifestBundleSet{}
			_, err = e.find(ctx, v1alpha1.ManifestBundleSetKind, name, setView, set)
		}
		for _, ref := range set.Spec.ForProvider.Bundle.DependsOn {
			names = append(names, ref.Name)
		}
		return names, err
	})
}

func isCycle(err error) bool {
	_, reason := condition.SeverityAndReason(err)
	return reason == v1alpha1.ReasonDependencyCycle
}

// addDependencies says of each cluster what it must wait for. Its bundle would wait too, but it would take a slot
// meanwhile, and it cannot know that a dependency which is Ready has a later revision on its way.
func (e *external) addDependencies(ctx context.Context, f *fleet) error {
	reached, err := e.dependencyPaths(ctx)
	if cycle := reached.Cycle(e.set.Name); cycle != nil {
		return condition.Failf(v1alpha1.ReasonDependencyCycle, "dependsOn forms a cycle, so remove one of its entries: %s", strings.Join(cycle, " -> "))
	}
	for _, ref := range e.set.Spec.ForProvider.Bundle.DependsOn {
		var (
			found   dependency
			bundles map[clusterref.ID]*v1alpha1.ManifestBundle
		)
		if err == nil {
			found, err = e.dependencyNamed(ctx, ref.Name)
		}
		if err == nil && found.set != nil {
			bundles, err = e.bundlesOf(ctx, ref.Name)
		}
		for _, m := range f.members {
			why, down := found.whyNotReady(ref.Name, bundles[m.id])
			m.Dependency, m.DependencyDown = cmp.Or(m.Dependency, why), m.DependencyDown || down
		}
	}
	return err
}

// whyNotReady says what a cluster waits for, or returns "". own is the bundle that a set has for that cluster.
func (d dependency) whyNotReady(name string, own *v1alpha1.ManifestBundle) (why string, down bool) {
	switch {
	case d.bundle != nil && !isReady(d.bundle):
		return fmt.Sprintf("waiting for the bundle %s, which is not Ready", name), true
	case d.bundle != nil:
		return "", false
	case d.set == nil:
		return fmt.Sprintf("waiting for the set %s, which does not exist", name), true
	case meta.WasDeleted(d.set):
		return fmt.Sprintf("waiting for the set %s, which is being deleted", name), true
	case own == nil:
		return fmt.Sprintf("waiting for the set %s, which has no bundle for this cluster", name), true
	case !isReady(own):
		return fmt.Sprintf("waiting for the set %s, which is not Ready on this cluster", name), true
	case isRolledBack(d.set):
		return fmt.Sprintf("waiting for the set %s, whose latest revision is rolled back and must be mended or reverted", name), false
	case own.Labels[v1alpha1.LabelSetRevision] != reportedRevision(d.set):
		return fmt.Sprintf("waiting for the set %s, whose latest revision has not reached this cluster", name), false
	}
	return "", false
}

// isReady goes by Ready alone where Synced is false, as a bundle's own dependsOn does.
func isReady(b *v1alpha1.ManifestBundle) bool {
	ready := b.GetCondition(xpv2.TypeReady)
	return reportOf(b).state != rollout.Deleting && ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == b.Generation
}
