package bundle

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// unreadUID is the UID digest of an object that is known to have been created, and has not been read.
const unreadUID = 1

// addLeftovers lists the objects that only a Helm release has, so that they are pruned like any that left the render.
func (e *Engine) addLeftovers(ctx context.Context) error {
	stored := e.config.Inventory
	for i, c := range e.desired.charts {
		if stored.record.Releases[i].TakeOver != inventory.Retiring {
			continue
		}
		for _, ref := range c.Leftovers {
			gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
			kind, id := e.config.Target.Cluster.Kind(ctx, gvk, true), inventory.ID{Group: gvk.Group, Kind: gvk.Kind, Name: ref.Name}
			if errors.Is(kind.Err, remote.ErrNotServed) {
				continue
			}
			if kind.Err != nil {
				return Error{ReasonApplyFailed, errors.Wrapf(kind.Err, "cannot take over the Helm release %s", c.Name)}
			}
			if kind.Namespaced {
				id.Namespace = ref.Namespace
			}
			if _, listed := stored.Entries[id]; !listed && !slices.ContainsFunc(e.objects, func(o *object) bool { return o.ID == id }) {
				stored.Entries[id] = inventory.Entry{Fingerprint: inventory.Fingerprint{UIDDigest: unreadUID}, Version: kind.Version, Wave: c.firstWave, Owned: true}
			}
		}
	}
	return nil
}

// previewLeftovers reads the objects of a Helm release for a plan, as no inventory has ever said which are marked keep, or are gone.
func (e *Engine) previewLeftovers(ctx context.Context) {
	if e.config.Spec.Allow.readOnly() && slices.ContainsFunc(e.desired.charts, func(c *chart) bool { return len(c.Leftovers) > 0 }) {
		e.pruner.resolvePrunes(ctx)
	}
}

// wasTakenFromHelm reports whether an object that no bundle owns has the marks of a Helm release that this one has retired.
// A preview counts those that it would retire.
func (s *StoredInventory) wasTakenFromHelm(live *apply.Live, preview bool) bool {
	return live.OwnerMark == "" && slices.ContainsFunc(s.record.Releases, func(r inventory.Release) bool {
		return live.HelmRelease == r.Namespace+"/"+r.Name && (r.TakeOver == inventory.Retired || preview && r.TakeOver == inventory.Retiring)
	})
}

// retire deletes Helm's record of a release whose objects are all the bundle's now. It reports whether that is gone.
func (e *Engine) retire(ctx context.Context, r *inventory.Release) bool {
	spec, stored := e.config.Spec, e.config.Inventory
	fail := func(p *problem) bool {
		p.message = "cannot delete Helm's record of the release " + r.Name + ": " + p.message
		e.hooks.findings, e.budget.postponed = append(e.hooks.findings, finding{problem: p}), true
		return false
	}
	if !spec.Allow.Delete {
		return fail(heldByPolicy("Delete"))
	}
	// The record is the only list of the leftovers until the inventory is saved.
	stored.update(e.objects, e.config.Owner)
	if len(e.pruner.candidates) > 0 {
		stored.record.ObjectsBeforePrune = stored.CountExisting()
	}
	if err := e.checkpoint(ctx); err != nil {
		return fail(waiting("%v", err))
	}
	deleted, err := e.config.Target.Cluster.DeleteHelmRelease(ctx, r.Namespace, r.Name)
	if err != nil {
		return fail(e.messages.requestProblem(inventory.ID{Kind: "Secret"}, err, applyReasons))
	}
	if r.TakeOver = inventory.Retired; deleted {
		e.config.Recorder.Event("TakenOver", "Took over the Helm release "+r.Name+", and deleted Helm's record of it")
	}
	return true
}
