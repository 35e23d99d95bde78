package bundle

import (
	"context"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

func (p *previewer) previewHooks(ctx context.Context) (previews []ObjectPreview) {
	if p.hooks.isSkipped() {
		return nil
	}
	p.forEachPendingHook(func(c *chart, r inventory.Release, h *hook) {
		v := ObjectPreview{ID: p.hooks.plannedID(h), Action: ActionRunHook, Message: describeHook(r), Order: c.orderAt(r.Phase)}
		v.Order.hook = len(previews) + 1
		if blocked := p.whyHookWaits(ctx, r, h); blocked != nil {
			v.Held = blocked.reason == ReasonHeldByPolicy
			v.Failed, v.Message = !v.Held, v.Message+"; "+blocked.message
		}
		previews = append(previews, v)
	})
	return previews
}

// whyHookWaits returns what would keep a hook from starting, as far as a read can tell.
func (p *previewer) whyHookWaits(ctx context.Context, r inventory.Release, h *hook) *problem {
	if lacking := missingHookPermission(eventOf(r, r.Phase), p.allow); lacking != nil {
		return lacking
	}
	o := p.hooks.newObject(ctx, &r, h, p.objects)
	if o.kind.Err != nil || o.alsoRendered {
		return nil
	}
	old, err := o.kind.Reader.Get(ctx, o.id)
	if err != nil || old == nil || old.Terminating || old.HookRun == o.run {
		return nil
	}
	_, blocked := p.hooks.decideOnExisting(&r, o, old, p.allow)
	return blocked
}
