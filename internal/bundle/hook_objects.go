package bundle

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// A hookObject is a hook on one cluster, in one run.
type hookObject struct {
	*hook

	kind *Kind
	id   inventory.ID
	// err says why its kind cannot be used yet.
	err error
	// run is the apply.Live.HookRun of an object that this run has made.
	run string
	// alsoRendered means that the bundle keeps an object of this name applied, which a hook must not replace or delete.
	alsoRendered bool
}

// isAwaitedHook reports whether Helm waits for a hook of this kind to complete.
func isAwaitedHook(id inventory.ID) bool { return apply.IsJob(id) || apply.IsPod(id) }

func (o *hookObject) isAwaited() bool { return isAwaitedHook(o.id) }

// read trusts the watch only if that shows the object of this run.
func (o *hookObject) read(ctx context.Context) (*apply.Live, error) {
	if live, _ := o.kind.Reader.Cached(o.id); live != nil && live.HookRun == o.run && !o.kind.Reader.Polled(o.id.Namespace) {
		return live, nil
	}
	return o.kind.Reader.Get(ctx, o.id)
}

// toApply leaves out a Job's TTL while it runs. The cluster could otherwise delete it before its end is recorded.
func (o *hookObject) toApply(running bool) apply.Object {
	object := apply.Object{ID: o.id, JSON: o.json, ContentDigest: o.contentDigest, Keep: o.Keep, HookRun: o.run}
	if fields, err := jsontree.Decode(o.json); err == nil && running && o.jobWithTTL {
		jsontree.Remove(fields, "spec", "ttlSecondsAfterFinished")
		object.JSON, _ = json.Marshal(fields) //nolint:errchkjson // It came from JSON.
	}
	return object
}

// isDeletable is false for what is kept, and for what takes others' objects with it.
// A chart's own keep mark does not count on a Job or Pod, which could then never run again.
func (o *hookObject) isDeletable(live *apply.Live) bool {
	kept := o.Keep || (live.Keep || o.KeptByOtherTool) && (!o.isAwaited() || !o.KeptByOtherTool)
	return !o.alsoRendered && !kept && !apply.IsCascading(o.id)
}

// start makes the hook's object unless this run has done so. It returns that object, or else why it cannot be made yet.
func (h *hookRunner) start(ctx context.Context, r *inventory.Release, o *hookObject) (live *apply.Live, blocked *problem, err error) {
	for range maxAttempts {
		if live, err = o.read(ctx); err != nil {
			return nil, nil, err
		}
		switch {
		case live == nil:
			live, err = o.kind.Writer.Create(ctx, o.toApply(true))
		case live.HookRun == o.run && (!live.Terminating || live.Completed || live.Failed), o.alsoRendered:
		case live.Terminating:
			return nil, waiting("its former object is still being deleted"), nil
		default:
			live, blocked, err = h.replaceExisting(ctx, r, o, live)
		}
		if !errors.Is(err, apply.ErrChanged) {
			break
		}
	}
	return live, blocked, err
}

// replaceExisting puts the hook in the place of an object that this run has not made.
func (h *hookRunner) replaceExisting(ctx context.Context, r *inventory.Release, o *hookObject, old *apply.Live) (live *apply.Live, blocked *problem, err error) {
	replace, blocked := h.decideOnExisting(r, o, old, h.config.Spec.Allow)
	switch own := h.owns(old); {
	case blocked != nil:
	case replace:
		if _, err = o.kind.Remover.Delete(ctx, old); err == nil {
			err = apply.ErrChanged
		}
	case !own && h.config.Spec.Existing == ExistingTakeOver:
		live, err = o.kind.Writer.TakeOver(ctx, o.toApply(true), old)
	default:
		live, err = o.kind.Writer.Update(ctx, o.toApply(true), old, own)
	}
	return live, blocked, err
}

func (h *hookRunner) owns(live *apply.Live) bool {
	return live.OwnerMark == h.config.Owner.Mark && len(live.Labels) > 0
}

// decideOnExisting says whether old is to be replaced instead of updated, or why neither may be done. Only the
// bundle's own objects are replaced, and the hooks that Helm has left of a release which the bundle takes over.
func (h *hookRunner) decideOnExisting(r *inventory.Release, o *hookObject, old *apply.Live, allow Permissions) (replace bool, blocked *problem) {
	existing, own := h.config.Spec.Existing, h.owns(old)
	fromHelm := old.OwnerMark == "" && old.HelmHook && (existing == ExistingTakeOver || r.TakeOver == inventory.Retired)
	// A claim keeps its data, although Helm would delete it.
	replace = (own || fromHelm) && o.isDeletable(old) && (o.isAwaited() || o.DeleteBefore && !apply.IsStorage(o.id))
	switch {
	case replace && !allow.Delete:
		blocked = heldByPolicy("Delete")
	case replace:
	case !own && old.OwnerMark != "":
		blocked = conflict("it belongs to %s", ownership.Describe(old.OwnerMark))
	case o.isAwaited() && (own || fromHelm):
		blocked = conflict("its former object is marked keep; delete that to let it run again")
	case o.isAwaited(), !own && existing == ExistingRefuse:
		blocked = conflict("it exists already, and is not this bundle's; delete it, or if Helm has left it set existing: TakeOver")
	case !allow.Update:
		blocked = heldByPolicy("Update")
	}
	return replace, blocked
}

// cleanUp deletes the object of a hook that has ended, if its policy says so. A Job that stays gets its TTL back.
func (h *hookRunner) cleanUp(ctx context.Context, o *hookObject, succeeded bool) error {
	allow := h.config.Spec.Allow
	remove := allow.Delete && (succeeded && o.DeleteIfSucceeded || !succeeded && o.DeleteIfFailed)
	if !remove && (!succeeded || !o.jobWithTTL || !allow.Update) {
		return nil
	}
	live, err := o.read(ctx)
	for attempt := 1; err == nil && live != nil && live.HookRun == o.run && live.OwnerMark == h.config.Owner.Mark && !live.Terminating; attempt++ {
		if remove && o.isDeletable(live) {
			_, err = o.kind.Remover.Delete(ctx, live)
		} else if o.jobWithTTL && succeeded && !o.alsoRendered {
			_, err = o.kind.Writer.Update(ctx, o.toApply(false), live, true)
		}
		if !errors.Is(err, apply.ErrChanged) || attempt == maxAttempts {
			break
		}
		live, err = o.kind.Reader.Get(ctx, o.id)
	}
	return err
}

// keepsHook reports whether a hook's object stays although it is not rendered. It does for as long as its chart does, because
// a hook that only an install renders often makes what the chart needs for good. Only Jobs and Pods of former names go.
func (d *Desired) keepsHook(id inventory.ID, entry inventory.Entry) bool {
	if d == nil || entry.HookOf == "" {
		return false
	}
	return slices.ContainsFunc(d.charts, func(c *chart) bool {
		return c.Key() == entry.HookOf && (!isAwaitedHook(id) || slices.ContainsFunc(c.hooks, func(h *hook) bool { return h.id() == id }))
	})
}
