package bundle

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// nextBatch returns the objects to write in parallel now: those of the first wave and stage that has any.
// waitsForCRD means that it skipped an object because the cluster may not serve its new CRD yet.
func nextBatch(objects []*object, crdOfKind map[schema.GroupVersionKind]inventory.ID, held bool) (batch []*object, waitsForCRD bool) {
	blocker, crds := firstUnhealthy(objects), map[inventory.ID]*object{}
	if len(crdOfKind) > 0 {
		for _, o := range objects {
			if apply.IsCRD(o.ID) {
				crds[o.ID] = o
			}
		}
	}
	for _, o := range objects {
		if len(batch) > 0 && (o.manifest.Wave != batch[0].manifest.Wave || apply.StageOf(o.ID) != apply.StageOf(batch[0].ID)) {
			break
		}
		// A hold, hooks and lower waves stop new renders only. Drift is repaired regardless.
		waitsForLowerWave := blocker != nil && o.manifest.Wave > blocker.manifest.Wave
		if o.action == inSync || o.attempted || (held || o.gated || waitsForLowerWave) && !o.drifted() {
			continue
		}
		crd := crds[crdOfKind[o.manifest.gvk]]
		switch {
		case crd != nil && crd.applied() && (crd.written || o.kind.Err != nil):
			// The API server needs a moment to serve a CRD that was just written.
			waitsForCRD = true
		case o.problem != nil:
		case waitsForCRD && apply.StageOf(o.ID) == apply.Admission && o.action == create:
			// A new webhook's server is not running yet, so it would reject the objects that wait for their CRD.
		default:
			batch = append(batch, o)
		}
	}
	return batch, waitsForCRD
}

// firstUnhealthy returns the object that blocks all waves above its own, or nil.
func firstUnhealthy(objects []*object) *object {
	if i := slices.IndexFunc(objects, func(o *object) bool { return !o.healthy() }); i >= 0 {
		return objects[i]
	}
	return nil
}
