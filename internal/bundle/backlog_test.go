package bundle

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var otherCluster = remote.Identity{Address: "https://other.example.org", UID: "other"}

// newGiver returns a bundle whose next reconcile deletes the object second.
func newGiver(t *testing.T) *renderFixture {
	f := newRenderFixture(t, first, second)
	f.reconcile()
	f.setResult(render.Result{Objects: []render.Object{first}})
	f.reconcile()
	f.now = f.now.Add(settleTime)
	return f
}

func TestAPruneWaitsForAQueuedBundleOfItsCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, receiver := newGiver(t), newRenderFixture(t, second)
		f.renderer.delay, receiver.renders = time.Minute, f.renders
		if _, err := receiver.tryReconcile(); !errors.Is(err, ErrQueued) {
			t.Fatalf("got %v", err)
		}
		f.expect(f.reconcile(), ReasonPruning)
		receiver.probed = otherCluster
		if _, err := receiver.tryReconcile(); !errors.Is(err, ErrQueued) {
			t.Fatalf("got %v", err)
		}
		f.expect(f.reconcile(), "", "delete second")
		receiver.cache.Close()
	})
}

func TestAPruneWaitsForAPendingChangeUnlessItIsForAnotherCluster(t *testing.T) {
	f, flow := newGiver(t), fair.Flow{Cluster: "another name"}
	var receiver Cache
	reconcileOn := func(cluster remote.Identity) {
		receiver.EnterBacklog(fair.WithFlow(t.Context(), flow), f.renders, cluster, true)
		receiver.EndReconcile()
	}
	f.store.pendingFlows = []fair.Flow{flow}
	f.expect(f.reconcile(), ReasonPruning)
	reconcileOn(f.probed)
	f.expect(f.reconcile(), ReasonPruning)
	reconcileOn(otherCluster)
	f.expect(f.reconcile(), "", "delete second")

	receiver.Close()
	if _, known := f.renders.backlog.clusters[flow]; known {
		t.Error("the flow of a bundle that has gone is still held")
	}
}

func TestAPruneWaitsWhileAnotherBundleReadsItsInputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newGiver(t)
		var receiver Cache
		receiver.EnterBacklog(t.Context(), f.renders, f.probed, true)
		f.expect(f.reconcile(), ReasonPruning)

		// It has found no memory for them, and starts again.
		receiver.NoteInputsQueued()
		receiver.EndReconcile()
		f.expect(f.reconcile(), ReasonPruning)
		receiver.EnterBacklog(t.Context(), f.renders, f.probed, false)
		f.expect(f.reconcile(), ReasonPruning)
		receiver.EndReconcile()

		// A poll holds up nothing, unless it is slow.
		receiver.EnterBacklog(t.Context(), f.renders, f.probed, false)
		time.Sleep(backlogAfter)
		f.expect(f.reconcile(), ReasonPruning)
		receiver.EndReconcile()
		receiver.EnterBacklog(t.Context(), f.renders, f.probed, false)
		f.expect(f.reconcile(), "", "delete second")
	})
}
