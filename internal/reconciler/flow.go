package reconciler

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// flowOf returns the flow that a resource's work belongs to.
func flowOf(object resource.ModernManaged) fair.Flow {
	return fair.Flow{Namespace: object.GetNamespace(), Cluster: object.GetName()}
}
