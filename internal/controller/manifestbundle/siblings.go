package manifestbundle

import (
	"context"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// A sibling is another bundle of the same set. Two meet on one cluster when that gets a resource of another name.
// The set then removes the old bundle without its objects, and the new one inherits them.

// siblingState is what a bundle keeps about the siblings whose objects it renders.
type siblingState struct {
	present sets.Set[string]
	// departures counts those that have gone since. Each one ends the backoff of the objects that it had.
	departures int
}

// SetOf returns the name of a bundle's set, or "" if it is in none.
func SetOf(resource *v1alpha1.ManifestBundle) string {
	if set := resource.Labels[v1alpha1.LabelSet]; bundlespec.IsBundleOf(set, resource.Name) {
		return set
	}
	return ""
}

// siblingMarkPrefix returns how the owner marks of a bundle's siblings begin, or "". mark is its own.
func siblingMarkPrefix(resource *v1alpha1.ManifestBundle, mark ownership.Mark) string {
	if mark.Name = SetOf(resource); mark.Name == "" {
		return ""
	}
	return mark.String() + "-"
}

// siblings implements bundle.Siblings for one reconcile.
type siblings struct {
	set, own, markPrefix string
	isGone               func(bundle string) bool

	mu    sync.Mutex
	state *siblingState
	gone  map[string]bool
}

func newSiblings(ctx context.Context, reader *inputs.Reader, resource *v1alpha1.ManifestBundle, mark ownership.Mark, state *siblingState) *siblings {
	isGone := func(bundle string) bool {
		name := client.ObjectKey{Namespace: resource.Namespace, Name: bundle}
		return apierrors.IsNotFound(reader.GetConfirmed(ctx, v1alpha1.ManifestBundleKind, name, deletionView, &v1alpha1.ManifestBundle{}))
	}
	return &siblings{set: SetOf(resource), own: resource.Name, markPrefix: siblingMarkPrefix(resource, mark), isGone: isGone, state: state, gone: map[string]bool{}}
}

// siblings returns nil for a bundle that is in no set. It also returns the count of departures.
func (e *external) siblings(ctx context.Context) (_ bundle.Siblings, departures int) {
	if SetOf(e.resource) == "" {
		return nil, 0
	}
	s := newSiblings(ctx, e.scope.Reader, e.resource, e.scope.Mark(), reconciler.State[siblingState](e.scope))
	for name := range s.state.present {
		if s.isGone(name) {
			delete(s.state.present, name)
			s.state.departures++
		}
	}
	return s, s.state.departures
}

func (s *siblings) nameOf(ownerMark string) string {
	return s.set + "-" + strings.TrimPrefix(ownerMark, s.markPrefix)
}

func (s *siblings) Has(ownerMark string) bool {
	return strings.HasPrefix(ownerMark, s.markPrefix) && s.nameOf(ownerMark) != s.own && bundlespec.IsBundleOf(s.set, s.nameOf(ownerMark))
}

func (s *siblings) IsGone(ownerMark string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := s.nameOf(ownerMark)
	if _, asked := s.gone[name]; !asked {
		if s.gone[name] = s.isGone(name); !s.gone[name] {
			s.state.present = s.state.present.Union(sets.New(name))
		}
	}
	return s.gone[name]
}
