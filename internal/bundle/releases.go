package bundle

import (
	"context"
	"math"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// A chart is one release of a render, with its hooks.
type chart struct {
	render.Release

	// index is the traits.Release of its objects, which are in the waves from firstWave to lastWave.
	index, firstWave, lastWave int
	// hooks are in the order in which they run.
	hooks []*hook
}

// hooksAt returns the hooks of an event. c may be nil.
func (c *chart) hooksAt(event render.HookEvent) []*hook {
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.hooks), func(h *hook) bool { return !slices.Contains(h.Events, event) })
}

// hooksNeed reports whether an object comes before the chart's pre hooks: a CRD of crds/, or the namespace of a hook.
func (c *chart) hooksNeed(o *object) bool {
	isNamespace := o.ID.Group == "" && o.ID.Kind == "Namespace"
	return o.manifest.FromCRDs || isNamespace && o.manifest.Release == c.index && slices.ContainsFunc(c.hooks, func(h *hook) bool { return h.namespace == o.ID.Name })
}

// chartOf returns the chart of a release, or nil. d may be nil.
func (d *Desired) chartOf(release inventory.Release) *chart {
	if d != nil {
		if i := slices.IndexFunc(d.charts, func(c *chart) bool { return c.Key() == release.Key() }); i >= 0 {
			return d.charts[i]
		}
	}
	return nil
}

// eventOf returns the event of a phase that has hooks, for a release that is installed or upgraded as r is.
func eventOf(r inventory.Release, phase inventory.Phase) render.HookEvent {
	switch {
	case phase == inventory.PreDeleteHooks:
		return render.PreDelete
	case phase == inventory.PostDeleteHooks:
		return render.PostDelete
	case phase == inventory.PreHooks && r.Install:
		return render.PreInstall
	case phase == inventory.PreHooks:
		return render.PreUpgrade
	case r.Install:
		return render.PostInstall
	}
	return render.PostUpgrade
}

// nextRelease returns a chart's record. Its hooks start again only if its objects or hooks have changed.
func nextRelease(c *chart, recorded []inventory.Release) inventory.Release {
	next := c.Release.Release
	i := slices.IndexFunc(recorded, func(r inventory.Release) bool { return r.Key() == next.Key() })
	if i >= 0 {
		// The render may be older than the end of the take-over.
		if next.Run = recorded[i].Run; recorded[i].TakeOver == inventory.Retired {
			next.TakeOver = inventory.Retired
		}
	}
	switch {
	case c.Continued && (i < 0 || recorded[i].TakeOver != inventory.Retiring && recorded[i].TakeOver != inventory.Retired):
	case i >= 0 && recorded[i].Output == next.Output:
		next.Progress = recorded[i].Progress
	case len(c.hooksAt(eventOf(next, inventory.PreHooks))) > 0:
		next.Progress = inventory.Progress{Phase: inventory.PreHooks, Run: next.Run + 1}
	default:
		next.Progress = inventory.Progress{Phase: inventory.Applying, Run: next.Run + 1}
	}
	return next
}

// beginReleases makes the record's releases those of the render, unless a Hold keeps that waiting.
func (e *Engine) beginReleases(ctx context.Context) error {
	record := &e.config.Inventory.record
	if e.config.Spec.Hold != nil && !e.config.Spec.Allow.readOnly() {
		return nil
	}
	for _, r := range record.Releases {
		if r.DeleteHooks && e.desired.chartOf(r) == nil && !e.config.Spec.Allow.readOnly() {
			e.hooks.skip(r, "delete", "its chart is no longer in the bundle")
		}
	}
	var next []inventory.Release
	for _, c := range e.desired.charts {
		next = append(next, nextRelease(c, record.Releases))
	}
	record.Releases = next
	e.gateObjects()
	return e.addLeftovers(ctx)
}

// hasUnappliedRelease reports whether the latest render has a chart whose hooks have yet to run.
func (e *Engine) hasUnappliedRelease() bool {
	return slices.ContainsFunc(e.desired.charts, func(c *chart) bool {
		return len(c.hooks) > 0 && nextRelease(c, e.config.Inventory.record.Releases).Phase != inventory.Done
	})
}

// gateObjects marks the objects that wait for hooks: those of a chart for its pre hooks, and higher waves for all of them.
func (e *Engine) gateObjects() {
	if len(e.desired.charts) == 0 {
		return
	}
	lastOpenWave, waiting := e.lastOpenWave(nil), map[int]*chart{}
	for i, r := range e.config.Inventory.record.Releases {
		if c := e.desired.charts[i]; r.Phase == inventory.PreHooks {
			waiting[c.index] = c
		}
	}
	for _, o := range e.objects {
		c := waiting[o.manifest.Release]
		o.gated = o.manifest.Wave > lastOpenWave || c != nil && !c.hooksNeed(o)
	}
}

// lastOpenWave returns the highest wave that does not wait for the hooks of a chart other than except.
func (e *Engine) lastOpenWave(except *chart) int {
	last := math.MaxInt
	for i, r := range e.config.Inventory.record.Releases {
		switch c := e.desired.charts[i]; {
		case c == except || r.Phase == inventory.Done:
		case r.Phase == inventory.PreHooks:
			last = min(last, c.firstWave)
		case len(c.hooksAt(eventOf(r, inventory.PostHooks))) > 0:
			last = min(last, c.lastWave)
		}
	}
	return last
}

// advanceReleases takes each release as far as it can go without waiting. It reports whether more objects may be applied now.
func (e *Engine) advanceReleases(ctx context.Context) (opened bool) {
	if e.config.Spec.Hold != nil {
		return false
	}
	e.hooks.findings = nil
	for i, c := range e.desired.charts {
		r := &e.config.Inventory.record.Releases[i]
		for before := r.Phase; e.advance(ctx, c, r); before = r.Phase {
			opened = opened || r.Phase != before
		}
	}
	e.gateObjects()
	return opened
}

// advance reports whether the release has gone on to its next phase.
func (e *Engine) advance(ctx context.Context, c *chart, r *inventory.Release) bool {
	allApplied := !slices.ContainsFunc(e.objects, func(o *object) bool { return o.manifest.Release == c.index && !o.applied() })
	if r.TakeOver == inventory.Retiring && r.Phase != inventory.PreHooks && (!allApplied || !e.retire(ctx, r)) {
		return false
	}
	next := inventory.Done
	switch r.Phase { //nolint:exhaustive // The rest are Done, and those of a deletion.
	case inventory.PreHooks:
		if next = inventory.Applying; !e.mayStartHooks(c, *r) || !e.isClearForHooks(ctx, c, r) || !e.hooks.run(ctx, r, c, e.objects) {
			return false
		}
	case inventory.Applying:
		// As with helm install, post hooks do not wait for health. Many charts' pods need them to become healthy.
		if next = inventory.PostHooks; !allApplied || c.lastWave > e.lastOpenWave(c) && len(c.hooks) > 0 {
			return false
		}
	case inventory.PostHooks:
		if !e.isClearForHooks(ctx, c, r) || !e.hooks.run(ctx, r, c, e.objects) {
			return false
		}
	default:
		return false
	}
	r.Progress = inventory.Progress{Phase: next, Run: r.Run}
	return true
}

// releasesAllowPrune reports whether every upgrade is past its pre hooks, and Helm can no longer act on any release.
func (e *Engine) releasesAllowPrune() bool {
	return e.config.Spec.Allow.readOnly() || !slices.ContainsFunc(e.config.Inventory.record.Releases, func(r inventory.Release) bool {
		return r.Phase == inventory.PreHooks || r.TakeOver == inventory.Retiring
	})
}

// planHooks adds the hooks that have yet to run to a plan.
func (e *Engine) planHooks(r *Result) {
	if e.pruner.rules.deletingBundle || e.config.Spec.Hold != nil && !e.config.Spec.Allow.readOnly() {
		return
	}
	e.forEachPendingHook(func(_ *chart, release inventory.Release, h *hook) {
		r.Plan.add(Change{Action: "Create", ID: e.hooks.plannedID(h), Message: describeHook(release)}, nil, e.messages)
	})
}

func describeHook(r inventory.Release) string {
	return "it is a " + string(eventOf(r, r.Phase)) + " hook"
}

// forEachPendingHook gives each hook its release in the phase in which the hook runs.
func (e *Engine) forEachPendingHook(visit func(*chart, inventory.Release, *hook)) {
	for i, release := range e.config.Inventory.record.Releases {
		phases := map[inventory.Phase][]inventory.Phase{
			inventory.PreHooks: {inventory.PreHooks, inventory.PostHooks}, inventory.Applying: {inventory.PostHooks}, inventory.PostHooks: {inventory.PostHooks},
		}[release.Phase]
		for _, phase := range phases {
			c, inPhase := e.desired.charts[i], release
			inPhase.Phase = phase
			for step, h := range c.hooksAt(eventOf(release, phase)) {
				if phase != release.Phase || step >= release.Step {
					visit(c, inPhase, h)
				}
			}
		}
	}
}
