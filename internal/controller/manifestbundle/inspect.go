package manifestbundle

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// inspect replaces each forecast by a judgement of the live object.
func (b *bundle) inspect(ctx context.Context) {
	var inspected, unseen []*leftover
	for _, l := range b.leftovers {
		if l.why != whyDisabled {
			l.kind = b.view.Kind(ctx, schema.GroupVersionKind{Group: l.id.Group, Version: l.entry.Version, Kind: l.id.Kind}, true)
			inspected = append(inspected, l)
		}
	}
	for _, l := range inspected {
		// Objects go with their kind, also where a kind of that name has since come with the other scope.
		if errors.Is(l.kind.Err, remote.ErrNotServed) || l.kind.Err == nil && l.kind.Namespaced != (l.id.Namespace != "") {
			l.fate = forget
			continue
		}
		if err := syncAll(ctx, l.kind, []string{l.id.Namespace}); err != nil {
			b.failRemoval(l, err)
		} else if l.live, _ = l.kind.Cached(l.id); l.live == nil || l.live.Terminating {
			unseen = append(unseen, l)
		} else {
			b.sentence(l)
		}
	}
	unseen = dropNeverCreated(ctx, unseen)
	for _, l := range sideBySide(ctx, unseen, b.mayRead, func(l *leftover) { b.failRemoval(l, b.reinspect(ctx, l)) }) {
		l.problem = newProblem(v1alpha1.ReasonPruning, "waiting for the cluster to answer")
	}
}

// dropNeverCreated settles with one list the many entries that a failed apply may leave, and returns the rest.
func dropNeverCreated(ctx context.Context, unseen []*leftover) []*leftover {
	const worthAList = 20
	type place struct {
		kind      *apply.Kind
		namespace string
	}
	intended := map[place][]*leftover{}
	for _, l := range unseen {
		if at := (place{l.kind, l.id.Namespace}); l.entry.Instance == 0 {
			intended[at] = append(intended[at], l)
		}
	}
	settled := map[*leftover]bool{}
	for at, candidates := range intended {
		if len(candidates) < worthAList {
			continue
		}
		// Where the list fails, each is read by itself.
		if names, err := at.kind.LabelledNames(ctx, at.namespace); err == nil {
			for _, l := range candidates {
				if !names[l.id.Name] {
					l.fate, settled[l] = forget, true
				}
			}
		}
	}
	return slices.DeleteFunc(unseen, func(l *leftover) bool { return settled[l] })
}

func (b *bundle) sentence(l *leftover) {
	l.judge(b.holder)
	b.shelter(l)
}

func (b *bundle) reinspect(ctx context.Context, l *leftover) (err error) {
	if l.live, err = l.kind.Get(ctx, l.id); err == nil {
		b.sentence(l)
	}
	return err
}

func (b *bundle) failRemoval(l *leftover, err error) {
	if err != nil {
		b.round.fail(err)
		l.problem = b.problemOf(l.id, err, v1alpha1.ReasonPruneFailed)
	}
}
