package bundle

import (
	"context"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// An Order says what a previewed action comes after. The zero value waits for nothing, like the repair of drift.
type Order struct {
	// LacksPrerequisite means that the object's namespace or kind is missing, and the bundle does not bring it.
	LacksPrerequisite bool

	id            inventory.ID
	wave, release int
	isConflict    bool
	// hook numbers the hooks from 1, in the order in which they run. It is 0 for anything else.
	hook int

	afterLowerWaves, afterAll bool
	// afterRelease is for what follows a chart's objects. afterPreHooks is for those hooks and what follows them, which a conflict stops.
	afterRelease, afterPreHooks bool
	// successor is the object that this one makes way for.
	successor *inventory.ID
}

// WaitsFor reports whether the action is not taken for as long as the blocker cannot be applied or run.
func (o Order) WaitsFor(blocker Order) bool {
	isPostHook := blocker.hook > 0 && blocker.afterRelease
	switch {
	case blocker.hook == 0 && blocker.id == inventory.ID{}:
		return false // Nothing comes after a prune.
	case o.afterAll:
		return !isPostHook
	case o.afterLowerWaves && blocker.wave < o.wave, o.successor != nil && *o.successor == blocker.id:
		return true
	case o.release != blocker.release:
		return false
	case blocker.hook == 0:
		return o.afterRelease || o.afterPreHooks && blocker.isConflict
	case o.hook > 0:
		return o.hook > blocker.hook
	}
	return !isPostHook && (o.afterPreHooks || o.afterRelease)
}

func (p *previewer) orderOf(o *object) Order {
	awaitsPreHooks := false
	for i, c := range p.desired.charts {
		if c.index == o.manifest.Release {
			awaitsPreHooks = p.config.Inventory.record.Releases[i].Phase == inventory.PreHooks && !c.hooksNeed(o)
		}
	}
	return Order{
		id: o.ID, wave: o.manifest.Wave, release: o.manifest.Release, isConflict: o.problem.isOwnerConflict(),
		afterLowerWaves: !o.drifted(), afterPreHooks: awaitsPreHooks && !o.drifted(),
	}
}

// orderAt is for the hooks of a phase, and for whatever else happens then.
func (c *chart) orderAt(phase inventory.Phase) Order {
	if phase == inventory.PreHooks {
		return Order{wave: c.firstWave, release: c.index, afterLowerWaves: true, afterPreHooks: true}
	}
	return Order{wave: c.lastWave, release: c.index, afterLowerWaves: true, afterRelease: true}
}

// previewMakeWay corrects the previews of a rename that makeWay would carry out, although the cluster refuses the new object now.
func (p *previewer) previewMakeWay(ctx context.Context, written map[*object]*ObjectPreview, pruned []ObjectPreview) {
	if !p.allow.Delete || p.config.Spec.Prune.Disabled {
		return
	}
	for _, o := range p.objects {
		if o.refusal == nil || o.load() != nil {
			continue
		}
		old := p.findDisplaced(ctx, o, p.suspects(o))
		o.unload()
		if old == nil {
			continue
		}
		// It makes way for one object only, so it is no suspect for the next.
		old.action = dropEntry
		successor := written[o]
		prune := &pruned[slices.IndexFunc(pruned, func(v ObjectPreview) bool { return v.ID == old.id })]
		prune.Order = Order{wave: o.manifest.Wave, afterLowerWaves: true, successor: &o.ID}
		successor.Failed, successor.Message = false, p.messages.name(old.id)+" is deleted first, to make way for it"
		if lacking := o.missingPermission(p.allow); lacking != nil {
			successor.Held, successor.Message = true, lacking.message
		} else if prune.Held {
			successor.Held, successor.Message = true, p.messages.name(old.id)+" has to make way for it, but "+prune.Message
		}
	}
}
