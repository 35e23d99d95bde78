package manifestbundle

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// The parts of another bundle that a bundle reads. A change to any other part triggers no reconcile.
var (
	// dependsOnView is for the search for cycles, which follows dependencies of dependencies.
	dependsOnView = bundleView(func(b *v1alpha1.ManifestBundle) any { return dependencyNames(b) })
	// readinessView is for a direct dependency. The steps of its rollout all look the same.
	readinessView = bundleView(func(b *v1alpha1.ManifestBundle) any {
		if ready := b.GetCondition(xpv2.TypeReady); meta.WasDeleted(b) || ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != b.Generation {
			return meta.WasDeleted(b)
		}
		return []any{b.Generation, b.Status.AtProvider.Revision, b.Status.AtProvider.InputDigest, b.GetCondition(xpv2.TypeSynced).Status}
	})
	// deletionView is for the owner of an object that this bundle renders too.
	deletionView = bundleView(func(b *v1alpha1.ManifestBundle) any { return meta.WasDeleted(b) })
)

func bundleView(of func(*v1alpha1.ManifestBundle) any) *inputs.View {
	return &inputs.View{Of: func(object client.Object) any {
		return of(object.(*v1alpha1.ManifestBundle)) //nolint:forcetypeassert // These views are used for bundles only.
	}}
}
