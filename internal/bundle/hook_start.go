package bundle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// mayStartHooks reports whether the lower waves, and what the chart's pre hooks need, are ready.
func (e *Engine) mayStartHooks(c *chart, r inventory.Release) bool {
	if r.Step > 0 {
		return true
	}
	i := slices.IndexFunc(e.objects, func(o *object) bool {
		m := o.manifest
		return !o.healthy() && (m.Wave < c.firstWave || m.Wave == c.firstWave && c.hooksNeed(o))
	})
	awaited := "the hooks of a lower wave"
	if i >= 0 {
		awaited = e.messages.name(e.objects[i].ID)
	} else if c.firstWave <= e.lastOpenWave(c) {
		return true
	}
	p := waiting("the %s hooks of the release %s wait for %s", eventOf(r, r.Phase), r.Name, awaited)
	e.hooks.findings = append(e.hooks.findings, finding{problem: p})
	return false
}

// isClearForHooks checks, once before the hooks of an event, that the chart's objects can be the bundle's and that no earlier hook is at work.
func (e *Engine) isClearForHooks(ctx context.Context, c *chart, r *inventory.Release) bool {
	if !r.Cleared && len(c.hooksAt(eventOf(*r, r.Phase))) > 0 {
		r.Cleared = (r.Phase != inventory.PreHooks || e.isFreeOfConflicts(ctx, c)) && e.hooks.noneIsRunning(ctx, r)
		return r.Cleared
	}
	return true
}

// isFreeOfConflicts reads the chart's new objects, which are otherwise created unread. A migration must not run for objects that cannot follow it.
func (e *Engine) isFreeOfConflicts(ctx context.Context, c *chart) bool {
	inConflict := func(o *object) bool { return o.manifest.Release == c.index && o.problem.isOwnerConflict() }
	if slices.ContainsFunc(e.objects, inConflict) {
		return false
	}
	unread := slices.DeleteFunc(slices.Clone(e.objects), func(o *object) bool {
		return o.manifest.Release != c.index || o.action != create || o.problem != nil || o.requested
	})
	if left := forEachObject(ctx, unread, e.budget.mayRead, func(o *object) { e.differ.diffFromServer(ctx, o) }); len(left) > 0 {
		e.budget.postponed = true
		return false
	}
	return !slices.ContainsFunc(unread, inConflict)
}

// noneIsRunning makes a run wait for a Job or Pod of an earlier one, so that an edit neither kills a migration nor starts a second.
// One whose pod is not running, as with a wrong image, is not waited for.
func (h *hookRunner) noneIsRunning(ctx context.Context, r *inventory.Release) bool {
	if h.isSkipped() {
		return true
	}
	for id, entry := range h.config.Inventory.Entries {
		if entry.HookOf != r.Key() || !isAwaitedHook(id) {
			continue
		}
		kind := h.config.Target.Cluster.Kind(ctx, schema.GroupVersionKind{Group: id.Group, Version: entry.Version, Kind: id.Kind}, false)
		if err := kind.sync(ctx, id.Namespace); err != nil {
			return h.reportRequestError(r, id, err)
		}
		live, err := kind.Reader.Get(ctx, id)
		if err != nil {
			return h.reportRequestError(r, id, err)
		}
		if live != nil && live.Running && live.OwnerMark == h.config.Owner.Mark {
			h.config.Recorder.RequeueWithin(unwatchedJobPoll)
			return h.report(r, inventory.ID{}, waiting("they wait for %s, a hook of an earlier revision that is still running; delete it to go on at once", h.messages.name(id)))
		}
	}
	return true
}
