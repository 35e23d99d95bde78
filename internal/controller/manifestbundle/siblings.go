package manifestbundle

import (
	"context"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// A sibling is another bundle of the same set. Two meet on one cluster when that gets a resource of another name.
// The set then removes the old bundle without its objects, and the new one inherits them.

// siblings is the state that a bundle keeps about the siblings whose objects it renders.
type siblings struct {
	mu      sync.Mutex
	present sets.Set[string]
	// departures counts those that have gone since. Each one ends the backoff of the objects in conflict.
	departures int
}

// setName returns "" for a bundle that is in no set.
func (e *external) setName() string {
	if set := e.resource.Labels[v1alpha1.LabelSet]; bundlespec.IsBundleOf(set, e.resource.Name) {
		return set
	}
	return ""
}

// siblingMarkPrefix returns how the owner marks of the bundle's siblings begin, or "".
func (e *external) siblingMarkPrefix() string {
	mark := e.scope.Mark()
	if mark.Name = e.setName(); mark.Name == "" {
		return ""
	}
	return mark.String() + "-"
}

func (e *external) isGone(ctx context.Context, bundle string) bool {
	name := client.ObjectKey{Namespace: e.resource.Namespace, Name: bundle}
	return apierrors.IsNotFound(e.scope.Reader.GetConfirmed(ctx, v1alpha1.ManifestBundleKind, name, deletionView, &v1alpha1.ManifestBundle{}))
}

// inheritance returns bundle.Spec.Inherits, which is nil for a bundle that is in no set, and the count of departures.
func (e *external) inheritance(ctx context.Context) (inherits func(ownerMark string) bool, departures int) {
	set, prefix := e.setName(), e.siblingMarkPrefix()
	if set == "" {
		return nil, 0
	}
	state, gone := reconciler.State[siblings](e.scope), map[string]bool{}
	for name := range state.present {
		if e.isGone(ctx, name) {
			delete(state.present, name)
			state.departures++
		}
	}
	return func(ownerMark string) bool {
		rest, found := strings.CutPrefix(ownerMark, prefix)
		name := set + "-" + rest
		if !found || name == e.resource.Name || !bundlespec.IsBundleOf(set, name) {
			return false
		}
		state.mu.Lock()
		defer state.mu.Unlock()
		if _, asked := gone[name]; !asked {
			if gone[name] = e.isGone(ctx, name); !gone[name] {
				state.present = state.present.Union(sets.New(name))
			}
		}
		return gone[name]
	}, state.departures
}
