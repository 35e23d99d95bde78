package manifestbundle

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

const (
	maxInventoryBytes = 1 << 20
	// maxResourceBytes is etcd's default limit, less room for the rest of the status.
	maxResourceBytes = 1400 << 10
)

// store is a bundle.Store that keeps the inventory in the resource's status, and the record in an annotation.
type store struct {
	scope    *reconciler.Scope
	resource *v1alpha1.ManifestBundle
	target   clusterref.ID
}

func (e *external) loadInventory() (*bundle.StoredInventory, error) {
	return bundle.LoadInventory(stateOf(e.resource), e.cache, e.scope)
}

func stateOf(resource *v1alpha1.ManifestBundle) bundle.State {
	return bundle.State{Inventory: resource.Status.AtProvider.Inventory, Record: resource.Annotations[bundle.AnnotationRecord]}
}

func (s store) Bind(ctx context.Context) error {
	return s.scope.Bind(ctx, ownership.Binding{Cluster: s.target.String()})
}

// Save saves the record first, so that it covers every kind in the inventory even if the second write fails.
func (s store) Save(ctx context.Context, state bundle.State, revision string) error {
	s.scope.NotReady(v1alpha1.ReasonApplying, "applying revision "+revision)
	s.scope.Annotate(bundle.AnnotationRecord, state.Record)
	status := &s.resource.Status.AtProvider
	if err := s.Bind(ctx); err != nil || status.Inventory == state.Inventory {
		return err
	}
	status.Inventory = state.Inventory
	return s.scope.SaveStatus(ctx)
}

func (s store) Set(state bundle.State) {
	s.resource.Status.AtProvider.Inventory = state.Inventory
	s.scope.Annotate(bundle.AnnotationRecord, state.Record)
}

func (s store) Capacity() (int, error) {
	rest, err := json.Marshal([]any{s.resource.ObjectMeta, s.resource.Spec})
	return min(maxInventoryBytes, maxResourceBytes-len(rest)), errors.Wrap(err, "cannot measure the resource")
}

func (s store) ClearApproval() { s.scope.Annotate(v1alpha1.AnnotationApprovePrune, "") }
