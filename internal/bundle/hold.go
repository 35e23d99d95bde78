package bundle

import (
	"context"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// chooseRender returns the render to keep on the cluster. While a Hold stops a new one, that is the last that was
// applied in full, so that the objects which the new one changes are repaired too. It notes the new one as waiting.
func (e *Engine) chooseRender(ctx context.Context, latest *Desired) (_ *Desired, err error) {
	cache := e.config.Cache
	if cache.applied == nil || cache.applied.Revision == latest.Revision {
		return latest, nil
	}
	if e.config.Spec.Hold == nil {
		cache.applied = nil
		return latest, nil
	}
	e.waiting = latest
	e.waitingObjects, err = e.differ.resolve(ctx, latest)
	return cache.applied, err
}

// dropMovedObjects stops an earlier render from being repaired where the bundle has handed its objects over since.
func (e *Engine) dropMovedObjects() {
	if e.waiting != nil {
		e.objects = slices.DeleteFunc(e.objects, func(o *object) bool {
			_, listed := e.config.Inventory.Entries[o.ID]
			return !listed
		})
	}
}

// latestObjects returns the objects of the latest render, whether or not that has to wait.
func (e *Engine) latestObjects() []*object {
	if e.waiting != nil {
		return e.waitingObjects
	}
	return e.objects
}

// latestPruner returns a pruner with candidates of its own: the objects that the latest render lacks.
func (e *Engine) latestPruner() *pruner {
	p := *e.pruner
	p.candidates, p.deletes = nil, nil
	p.findCandidates(e.latestObjects())
	return &p
}

// hasNewWork reports whether a render is left to apply, or an object to prune.
func (e *Engine) hasNewWork() bool {
	return e.waiting != nil || e.hasUnappliedRelease() || slices.ContainsFunc(e.objects, func(o *object) bool { return o.action != inSync && !o.drifted() }) ||
		slices.ContainsFunc(e.pruner.candidates, (*pruneCandidate).pending)
}

// describeWaitingRender makes the result's plan and count those of the render that waits. It compares only the two renders.
func (e *Engine) describeWaitingRender(r *Result) {
	applied := make(map[inventory.ID]*object, len(e.objects))
	for _, o := range e.objects {
		applied[o.ID] = o
	}
	r.Healthy, r.Unapplied = 0, true
	for _, o := range e.waitingObjects {
		switch same := applied[o.ID]; {
		case same == nil:
			o.action = create
		case same.digest != o.digest:
			o.action = update
		case same.healthy():
			r.Healthy++
		}
	}
	r.Plan = newPlan(e.waitingObjects, e.latestPruner().candidates, e.messages)
}
