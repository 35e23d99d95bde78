package manifestbundle

import (
	"context"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// resolveItems gives each rendered object its kind and its identity.
func (b *bundle) resolveItems(ctx context.Context) error {
	items := make([]item, len(b.desired.objects))
	seen := make(map[inventory.ID]*rendered, len(items))
	b.items = make([]*item, len(items))
	for i, source := range b.desired.objects {
		kind, id := b.view.Kind(ctx, source.gvk, false), source.id
		if breaksOff(kind.Err) && !errors.Is(kind.Err, context.DeadlineExceeded) {
			return kind.Err
		}
		clusterWide := id
		clusterWide.Namespace = ""
		if _, listed := b.ledger.Entries[clusterWide]; kind.Err == nil && !kind.Namespaced || kind.Err != nil && listed {
			id = clusterWide
		}
		if first := seen[id]; first != nil {
			return b.failRender(errors.Errorf("%s is defined twice: in %s and in %s", b.name(id), first.origin(), source.origin()))
		}
		seen[id] = source
		object := apply.Object{ID: id, JSON: source.JSON, Content: source.content, Keep: source.Keep, Ignore: ignoredPaths(b.spec.IgnoreFields, id)}
		items[i] = item{Object: object, source: source, digest: object.Digest(), kind: kind}
		b.items[i] = &items[i]
	}
	return nil
}

// look decides what each object needs: from the watches where they can tell, and else by asking.
func (b *bundle) look(ctx context.Context) {
	ran := sets.New(b.ledger.record.Ran...)
	var unclear []*item
	for _, it := range b.items {
		it.entry = b.ledger.Entries[it.ID]
		it.ran = it.source.vanishes && ran.Has(it.runKey())
		if !b.glance(ctx, it) {
			unclear = append(unclear, it)
		}
	}
	for _, it := range sideBySide(ctx, unclear, b.mayRead, func(it *item) { b.examine(ctx, it) }) {
		it.action, it.problem = it.guess(), waiting("waiting for the cluster to answer")
	}
	previews := map[inventory.ID]preview{}
	for _, it := range b.items {
		if it.preview != nil {
			previews[it.ID] = *it.preview
		}
		b.weighFight(ctx, it)
		if it.problem == nil && it.action != inSync && !b.scope.Can(it.action.policy()) {
			it.problem = heldByPolicy(it.action.policy())
		}
	}
	b.memory.pace.previews = previews
}

func (a action) policy() xpv2.ManagementAction {
	if a == create {
		return xpv2.ManagementActionCreate
	}
	return xpv2.ManagementActionUpdate
}

// guess says what an object that cannot be seen is likely to need.
func (it *item) guess() action {
	if it.entry.Instance == 0 {
		return create
	}
	return update
}

// glance decides without a request, and reports whether it could.
func (b *bundle) glance(ctx context.Context, it *item) bool {
	err := it.kind.Err
	if err == nil {
		err = it.kind.Sync(ctx, it.ID.Namespace)
	}
	if errors.Is(err, remote.ErrNotServed) {
		it.action, it.problem = create, waiting("waiting for the cluster to serve the kind %s in %s", it.ID.Kind, it.source.APIVersion)
		return true
	}
	if err != nil {
		it.action, it.problem = it.guess(), b.problemOf(it.ID, err, v1alpha1.ReasonApplyFailed)
		return true
	}
	var watched bool
	it.live, watched = it.kind.Cached(it.ID)
	last, failed := b.memory.pace.setbacks[it.ID]
	if failed && last.situation == situationOf(it, b.holder) && b.memory.pace.stands(last, b.now()) {
		it.action, it.problem = last.action, last.problem
		return true
	}
	// A create changes nothing that exists, so it is the cheapest way to look at what is most likely new.
	likelyNew := it.entry.Desired == 0 && it.entry.Instance == 0 && (!failed || last.absent) && b.scope.Can(xpv2.ManagementActionCreate)
	if it.live == nil && (!watched || !likelyNew && !it.ran) {
		return false
	}
	it.decide(b.holder, b.spec.Existing)
	return !b.needsComparing(it)
}

func (b *bundle) needsComparing(it *item) bool {
	return it.problem == nil && it.live != nil && it.action != inSync && (it.doubtful || !b.scope.Can(xpv2.ManagementActionUpdate))
}

// examine decides by reading the object, and by a dry run where that may show that it needs no write.
func (b *bundle) examine(ctx context.Context, it *item) {
	it.asked = true
	var err error
	if it.live == nil {
		err = b.reread(ctx, it)
	}
	for attempt := 1; err == nil && b.needsComparing(it); attempt++ {
		if err = b.compare(ctx, it); !errors.Is(err, apply.ErrChanged) || attempt == attempts {
			break
		}
		err = b.reread(ctx, it)
	}
	if err != nil {
		b.fail(it, err)
	}
}

func (b *bundle) reread(ctx context.Context, it *item) error {
	live, err := it.kind.Get(ctx, it.ID)
	if err != nil {
		it.action = it.guess()
		return err
	}
	it.live = live
	it.decide(b.holder, b.spec.Existing)
	return nil
}

func (b *bundle) compare(ctx context.Context, it *item) error {
	known, ok := b.memory.pace.previews[it.ID]
	if !ok || known.digest != it.digest || known.version != it.live.Version {
		difference, err := it.kind.Compare(ctx, it.Object, it.live, it.own)
		switch mayUpdate := b.scope.Can(xpv2.ManagementActionUpdate); {
		case err == nil:
		case errors.Is(err, apply.ErrChanged), remote.IsUnreachable(err), remote.IsRefused(err):
			return err
		case mayUpdate:
			// The real write fails likewise, and knows what to do about it.
			return nil
		default:
			it.problem = heldByPolicy(xpv2.ManagementActionUpdate)
			it.problem.message += ", and the cluster would refuse it: " + b.refusal(it, err).message
			return nil
		}
		known = preview{difference, it.digest, it.live.Version}
	}
	it.preview, it.paths = &known, known.Paths
	if len(known.Paths) == 0 && (!known.Loose || !b.scope.Can(xpv2.ManagementActionUpdate)) {
		it.action, it.unverified = inSync, known.Loose
	}
	return nil
}

func (b *bundle) refusal(it *item, err error) *problem {
	b.hideOwnData(it.Object)
	return b.problemOf(it.ID, err, v1alpha1.ReasonApplyFailed)
}

func (b *bundle) fail(it *item, err error) {
	b.round.fail(err)
	it.problem = b.refusal(it, err)
}

// weighFight holds back the repair of an object that is being fought over, and reports the fight until it has been calm.
func (b *bundle) weighFight(ctx context.Context, it *item) {
	f, now := b.memory.pace.fights[it.ID], b.now()
	switch {
	case f == nil || it.problem != nil:
	case it.drifted():
		if f.drift(now); f.raging() && f.cause == "" {
			f.cause = b.nameRival(ctx, it)
		}
		if now.Before(f.resume()) {
			it.problem = f.problem()
			b.scope.RequeueWithin(f.resume().Sub(now))
		}
	case it.action != inSync || now.Sub(f.repaired) > calmAfter:
		delete(b.memory.pace.fights, it.ID)
	default:
		b.reportFight(it, f)
	}
}

func (b *bundle) reportFight(it *item, f *fight) {
	if f.cause != "" {
		it.problem = f.problem()
		b.scope.RequeueWithin(f.repaired.Add(calmAfter).Sub(b.now()))
	}
}

func (b *bundle) nameRival(ctx context.Context, it *item) string {
	if it.live == nil {
		return "something keeps deleting it"
	}
	if rivals := it.kind.Rivals(ctx, it.Object, it.live, it.own); len(rivals) > 0 {
		return fmt.Sprintf("the field manager %q keeps changing %s", rivals[0].Manager, rivals[0].Field)
	}
	if difference, err := it.kind.Compare(ctx, it.Object, it.live, it.own); err == nil && len(difference.Paths) > 0 {
		return "something keeps removing " + difference.Paths[0]
	}
	return "something keeps changing it"
}
