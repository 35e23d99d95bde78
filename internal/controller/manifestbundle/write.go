package manifestbundle

import (
	"cmp"
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// write takes an object's action. If the object is not what the action was decided on, it decides again.
func (b *bundle) write(ctx context.Context, it *item) {
	it.tried = true
	if _, missing := b.round.missingNamespaces.Load(it.ID.Namespace); missing && it.action == create {
		it.problem = lacksNamespace(it.ID.Namespace)
		return
	}
	it.asked = true
	err := b.act(ctx, it)
	for attempt := 1; errors.Is(err, apply.ErrChanged) && attempt < attempts; attempt++ {
		if err = b.reread(ctx, it); err == nil && b.needsComparing(it) {
			err = b.compare(ctx, it)
		}
		if err != nil || it.problem != nil || it.action == inSync {
			continue
		}
		if !b.scope.Can(it.action.policy()) {
			it.problem = heldByPolicy(it.action.policy())
			return
		}
		err = b.act(ctx, it)
	}
	if apply.LacksNamespace(err) {
		b.round.missingNamespaces.Store(it.ID.Namespace, true)
	}
	if err != nil {
		b.fail(it, err)
	}
}

func (b *bundle) act(ctx context.Context, it *item) error {
	var (
		live *apply.Live
		err  error
	)
	switch it.action {
	case create:
		live, err = it.kind.Create(ctx, it.Object)
	case takeOver:
		live, err = it.kind.TakeOver(ctx, it.Object, it.live)
	default:
		live, err = it.kind.Update(ctx, it.Object, it.live, it.own)
	}
	if it.action != create && apply.IsImmutable(err) {
		refused, obstacle := err, b.obstacleToReplacing(ctx, it)
		if obstacle == "" {
			if live, err = it.kind.Replace(ctx, it.Object, it.live, it.source.allowsDataLoss()); errors.Is(err, apply.ErrHoldsClaims) {
				obstacle = obstacleDataLoss
			}
		}
		if obstacle != "" {
			it.problem = b.refusal(it, refused)
			it.problem.message += "; " + obstacle
			return nil
		}
	}
	if err != nil {
		return err
	}
	if it.live = live; live.Terminating {
		it.decide(b.holder, b.spec.Existing)
		return nil
	}
	it.done, it.action, it.paths = it.action, inSync, nil
	return nil
}

const obstacleDataLoss = "replacing it destroys what it holds, so that also needs the annotation " + v1alpha1.AnnotationAllowDataLoss + `: "true"`

// obstacleToReplacing says why an object may not be deleted and made anew, or nothing if it may.
func (b *bundle) obstacleToReplacing(ctx context.Context, it *item) string {
	switch {
	case !it.source.Recreate:
		return "to have it deleted and made anew, annotate it " + render.AnnotationRecreate + `: "true"`
	case it.Keep || it.live.Keep:
		return "it is not replaced, as it is marked keep"
	case it.live.Owner != b.holder.Mark:
		return "it is not replaced, as it is not this bundle's own"
	case !b.scope.Can(xpv2.ManagementActionCreate) || !b.scope.Can(xpv2.ManagementActionDelete):
		return "it is not replaced, as that needs both Create and Delete in managementPolicies"
	case (apply.IsStorage(it.ID) || apply.IsContainer(it.ID)) && !it.source.allowsDataLoss():
		return obstacleDataLoss
	case !apply.IsContainer(it.ID):
		return ""
	}
	contents, err := it.kind.Contents(ctx, it.ID)
	if err != nil {
		return "it is not replaced, as it cannot be searched: " + apply.Explain(err, true)
	}
	if i := slices.IndexFunc(contents, func(live *apply.Live) bool { return live.Keep || live.Owner != b.holder.Mark }); i >= 0 {
		return "it is not replaced, as it holds " + b.name(contents[i].ID)
	}
	return ""
}

// ensureNamespace does what createNamespace asks. A failure shows on the objects that need the namespace.
func (b *bundle) ensureNamespace(ctx context.Context) {
	if !b.spec.CreateNamespace || !b.scope.Can(xpv2.ManagementActionCreate) {
		return
	}
	name, needed := cmp.Or(b.spec.Namespace, defaultNamespace), !b.memory.pace.namespaceSeen
	for _, it := range b.items {
		if apply.IsNamespace(it.ID) && it.ID.Name == name {
			return
		}
		needed = needed || it.action == create && it.problem == nil && it.ID.Namespace == name
	}
	if !needed {
		return
	}
	created, err := b.view.EnsureNamespace(ctx, name)
	b.memory.pace.namespaceSeen = true
	if err != nil {
		b.scope.Warn("CannotCreateNamespace", "Cannot create the namespace "+name+": "+apply.Explain(err, false))
	} else if created {
		b.scope.Event("Applied", "Created the namespace "+name)
	}
}
