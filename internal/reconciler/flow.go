package reconciler

import (
	"crypto/sha256"
	"encoding/json"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/fair"
)

// flowOf returns the flow that a resource's work belongs to. It tells clusters apart by how the spec
// names them, because the work queue needs the answer before any reference is resolved.
func flowOf(object client.Object) fair.Flow {
	var cluster any = object.GetName()
	switch typed := object.(type) {
	case *v1alpha1.ManifestBundle:
		cluster = typed.Spec.ForProvider.Cluster
	case *v1alpha1.ClusterAccess:
		cluster = typed.Spec.ForProvider.Cluster
	case *v1alpha1.VCluster:
		cluster = []any{typed.Spec.ForProvider.Host, typed.GetProviderConfigReference()}
	case *v1alpha1.ExternalCluster, *v1alpha1.KubeconfigMerge, *v1alpha1.ManifestBundleSet:
	case resource.ModernManaged:
		cluster = typed.GetProviderConfigReference()
	}
	encoded, _ := json.Marshal(cluster) //nolint:errchkjson // A spec holds only what came from JSON.
	// Flows are kept for long, and a spec's strings may have any length.
	digest := sha256.Sum256(encoded)
	return fair.Flow{Namespace: object.GetNamespace(), Cluster: string(digest[:16])}
}

// A flowIndex knows the flow of each resource of one kind. The work queue cannot ask the cache, whose reads may block.
type flowIndex struct{ flows sync.Map }

// A flowEntry describes a resource as the watch last reported it.
type flowEntry struct {
	flow       fair.Flow
	uid        types.UID
	generation int64
	deleting   bool
}

// hasReported reports whether the watch has delivered the object's generation and, if it is being deleted, its deletion.
func (i *flowIndex) hasReported(object client.Object) bool {
	entry, known := i.lookUp(client.ObjectKeyFromObject(object))
	return known && entry.uid == object.GetUID() && entry.generation >= object.GetGeneration() && (entry.deleting || object.GetDeletionTimestamp() == nil)
}

func (i *flowIndex) lookUp(name client.ObjectKey) (entry flowEntry, known bool) {
	stored, _ := i.flows.Load(name)
	entry, known = stored.(flowEntry)
	return entry, known
}

func (i *flowIndex) flowOf(request reconcile.Request) fair.Flow {
	if entry, known := i.lookUp(request.NamespacedName); known {
		return entry.flow
	}
	return fair.Flow{Namespace: request.Namespace}
}

// recorder returns a predicate that keeps the index current, and accepts every event.
func (i *flowIndex) recorder() predicate.Predicate {
	recorder := predicate.NewPredicateFuncs(func(object client.Object) bool {
		i.flows.Store(client.ObjectKeyFromObject(object), flowEntry{flowOf(object), object.GetUID(), object.GetGeneration(), object.GetDeletionTimestamp() != nil})
		return true
	})
	recorder.DeleteFunc = func(e event.DeleteEvent) bool {
		i.flows.Delete(client.ObjectKeyFromObject(e.Object))
		return true
	}
	return recorder
}
