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

// siblings implements bundle.Siblings for one reconcile.
type siblings struct {
	set, own, markPrefix string
	isGone               func(bundle string) bool

	mu    sync.Mutex
	state *siblingState
	gone  map[string]bool
}

// siblings returns nil for a bundle that is in no set. It also returns the count of departures.
func (e *external) siblings(ctx context.Context) (_ bundle.Siblings, departures int) {
	set := e.setName()
	if set == "" {
		return nil, 0
	}
	s := &siblings{
		set: set, own: e.resource.Name, markPrefix: e.siblingMarkPrefix(), isGone: func(name string) bool { return e.isGone(ctx, name) },
		state: reconciler.State[siblingState](e.scope), gone: map[string]bool{},
	}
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
