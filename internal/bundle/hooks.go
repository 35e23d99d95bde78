package bundle

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// AnnotationSkipHooks is the annotation in which a ManifestBundle is given Spec.SkipHooksOf.
const AnnotationSkipHooks = "clusters.m.crossplane.io/skip-hooks"

// A hook is an object of a chart that is created at an event, and is not kept applied.
type hook struct {
	*manifest
	render.Hook

	// json is always held, as hooks are few.
	json []byte
}

// A hookRunner runs the hooks of one event, one at a time, as Helm does. It never waits.
//
// A hook runs once, even across a crash. Its object names the run that made it, so one that is found
// is not made again. Only when the record says that it has ended may that object be deleted.
type hookRunner struct {
	config     *Config
	messages   *messages
	budget     *writeBudget
	checkpoint func(ctx context.Context) error
	// revision is the bundle's.
	revision string

	findings []finding
	// ranForDeletion means that this reconcile has worked on delete hooks, and has deleted no object.
	ranForDeletion bool
}

// run reports whether all hooks of the release's phase have succeeded. rendered are the bundle's other objects.
func (h *hookRunner) run(ctx context.Context, r *inventory.Release, c *chart, rendered []*object) bool {
	event := eventOf(*r, r.Phase)
	hooks := c.hooksAt(event)
	switch lacking := missingHookPermission(event, h.config.Spec.Allow); {
	case len(hooks) == 0:
		return true
	case h.isSkipped():
		h.skip(*r, string(event), "the annotation "+AnnotationSkipHooks+" says so")
		return true
	case lacking != nil:
		return h.report(r, inventory.ID{}, lacking)
	}
	r.Step = min(r.Step, len(hooks))
	objects, ok := h.resolve(ctx, r, hooks, rendered)
	if ok && r.Failure != "" && (r.Step == len(objects) || h.isRetryDue(ctx, r, objects[r.Step])) {
		r.Progress = inventory.Progress{Phase: r.Phase, Run: r.Run + 1, Cleared: r.Cleared}
		objects, ok = h.resolve(ctx, r, hooks, rendered)
	}
	if !ok {
		return h.skipsForGood(r)
	}
	for r.Step < len(objects) && r.Failure == "" {
		if !h.save(ctx, r) || !h.step(ctx, r, objects[r.Step]) {
			return h.skipsForGood(r)
		}
	}
	return h.save(ctx, r) && h.finish(ctx, r, objects)
}

func missingHookPermission(event render.HookEvent, allow Permissions) *problem {
	switch {
	case !allow.Create:
		return heldByPolicy("Create")
	case event == render.PreUpgrade && !allow.Update:
		return heldByPolicy("Update")
	}
	return nil
}

func (h *hookRunner) isSkipped() bool {
	return h.config.Spec.SkipHooksOf != "" && h.config.Spec.SkipHooksOf == h.revision
}

// resolve looks up the hooks' kinds, and lists them in the inventory. It stops at a kind that an earlier hook may have yet to define.
func (h *hookRunner) resolve(ctx context.Context, r *inventory.Release, hooks []*hook, rendered []*object) (objects []*hookObject, ok bool) {
	entries := h.config.Inventory.Entries
	for step, definition := range hooks {
		o := h.newObject(ctx, r, definition, rendered)
		if o.err = o.kind.sync(ctx, o.id.Namespace); o.err != nil && (step <= r.Step || !errors.Is(o.err, remote.ErrNotServed)) {
			return nil, h.reportError(r, o, o.err)
		}
		if entry := entries[o.id]; !o.alsoRendered && o.err == nil {
			entry.Version, entry.Wave, entry.Keep, entry.HookOf = o.kind.Version, o.Wave, o.kept(), r.Key()
			entries[o.id] = entry
		}
		objects = append(objects, o)
	}
	return objects, true
}

func (h *hookRunner) newObject(ctx context.Context, r *inventory.Release, definition *hook, rendered []*object) *hookObject {
	o := &hookObject{hook: definition, kind: h.config.Target.Cluster.Kind(ctx, definition.gvk, false), id: definition.id()}
	if o.kind.Err == nil && !o.kind.Namespaced {
		o.id = definition.clusterScopedID()
	}
	o.run = apply.HookRun(r.Key(), fmt.Sprintf("%s/%d/%s", eventOf(*r, r.Phase), r.Run, r.Output))
	o.alsoRendered = slices.ContainsFunc(rendered, func(other *object) bool { return other.ID == o.id })
	return o
}

// plannedID returns a hook's ID without a request, so a cluster-scoped one that has never run is shown in the bundle's namespace.
func (h *hookRunner) plannedID(definition *hook) inventory.ID {
	if _, listed := h.config.Inventory.Entries[definition.clusterScopedID()]; listed {
		return definition.clusterScopedID()
	}
	return definition.id()
}

// isRetryDue reports whether a user has asked for a failed hook to run again, with a reconcile request or by deleting its object.
func (h *hookRunner) isRetryDue(ctx context.Context, r *inventory.Release, failed *hookObject) bool {
	if r.FailedRequest != h.config.Spec.RetryRequest {
		return true
	}
	if failed.DeleteIfFailed {
		return false
	}
	live, err := failed.read(ctx)
	return err == nil && live == nil
}

func (h *hookRunner) save(ctx context.Context, r *inventory.Release) bool {
	if err := h.checkpoint(ctx); err != nil {
		h.budget.postponed = true
		return h.report(r, inventory.ID{}, waiting("%v", err))
	}
	return true
}

// step starts a hook unless it has been started. It reports whether the hook has ended, and notes how.
func (h *hookRunner) step(ctx context.Context, r *inventory.Release, o *hookObject) (ended bool) {
	if o.err != nil {
		return h.reportError(r, o, o.err)
	}
	if !h.budget.mayWrite(ctx) {
		return h.report(r, o.id, waiting("it waits for its turn"))
	}
	live, blocked, err := h.start(ctx, r, o)
	switch {
	case err != nil:
		return h.reportError(r, o, err)
	case blocked != nil:
		h.budget.postponed = true
		return h.report(r, o.id, blocked)
	case !o.isAwaited() || o.alsoRendered || live.Completed:
		r.Step++
	case live.Failed:
		r.Failure, r.FailedRequest = h.messages.shorten(live.NotReadyReason, maxDetailBytes/3), h.config.Spec.RetryRequest
	default:
		if o.kind.Reader.Polled(o.id.Namespace) {
			h.config.Recorder.RequeueWithin(unwatchedJobPoll)
		}
		return h.report(r, o.id, waiting("it has not completed"))
	}
	return true
}

// finish applies the delete policies, once the record says how the hooks have ended. It reports whether all have succeeded.
func (h *hookRunner) finish(ctx context.Context, r *inventory.Release, objects []*hookObject) bool {
	event := eventOf(*r, r.Phase)
	if r.Failure != "" {
		h.messages.redactor.Allow(h.revision)
		h.report(r, objects[r.Step].id, newProblem(ReasonFailed,
			"%s; to run the hooks again request a reconcile, or to go on without them annotate this bundle %s: %q", r.Failure, AnnotationSkipHooks, h.revision))
	}
	var ran []inventory.ID
	for step, o := range slices.Backward(objects[:min(r.Step+1, len(objects))]) {
		if err := h.cleanUp(ctx, o, step < r.Step); err != nil {
			return h.reportError(r, o, err)
		}
		ran = slices.Insert(ran, 0, o.id)
	}
	if r.Failure == "" {
		h.config.Recorder.Event("HooksSucceeded", fmt.Sprintf("Ran the %s hooks of the release %s: %s", event, r.Name, h.messages.list(ran)))
	}
	return r.Failure == ""
}

// report adds a finding about a hook, or with a zero id about all of the phase. It returns false.
func (h *hookRunner) report(r *inventory.Release, id inventory.ID, p *problem) bool {
	what := fmt.Sprintf("the %s hooks of the release %s", eventOf(*r, r.Phase), r.Name)
	if id != (inventory.ID{}) {
		what = fmt.Sprintf("the %s hook %s", eventOf(*r, r.Phase), h.messages.name(id))
	}
	h.messages.redactor.Allow(r.Name)
	p.message = what + ": " + p.message
	h.findings = append(h.findings, finding{problem: p})
	return false
}

func (h *hookRunner) reportError(r *inventory.Release, o *hookObject, err error) bool {
	if apply.IsSecret(o.id) {
		h.messages.redactSecretData(o.json)
	}
	return h.reportRequestError(r, o.id, err)
}

func (h *hookRunner) reportRequestError(r *inventory.Release, id inventory.ID, err error) bool {
	h.budget.noteError(err)
	h.budget.postponed = true
	p := h.messages.requestProblem(id, err, applyReasons)
	if p.reason == ReasonApplyFailed {
		h.messages.redactor.Allow(h.revision)
		p.message = fmt.Sprintf("%s; to go on without the hooks annotate this bundle %s: %q", h.messages.shorten(p.message, maxDetailBytes), AnnotationSkipHooks, h.revision)
	}
	p.namespaceOrKindMissing = apply.LacksNamespace(err) || errors.Is(err, remote.ErrNotServed)
	return h.report(r, id, p)
}

// skipsForGood gives up delete hooks whose namespace or kind is gone. The deletion itself may have removed it, and nothing will bring it back.
func (h *hookRunner) skipsForGood(r *inventory.Release) bool {
	last := len(h.findings) - 1
	if !h.ranForDeletion || !h.findings[last].namespaceOrKindMissing {
		return false
	}
	h.findings = h.findings[:last]
	h.skip(*r, string(eventOf(*r, r.Phase)), "their namespace or kind no longer exists")
	return true
}

func (h *hookRunner) skip(r inventory.Release, which, why string) {
	h.messages.redactor.Allow(r.Name)
	h.config.Recorder.Warn("HooksSkipped", fmt.Sprintf("Skipped the %s hooks of the release %s, as %s", which, r.Name, why))
}
