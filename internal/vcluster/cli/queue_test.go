package cli

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const granted, queued = true, false

type queueHarness struct {
	Queue

	t        *testing.T
	notified []string
}

// acquire takes an ID of the form <tenant>/<host>/<host namespace>[/<name>].
func (h *queueHarness) acquire(id string, want bool) func() {
	h.t.Helper()
	parts := strings.Split(id, "/")
	release, ok := h.TryAcquire(Waiter{
		ID: id, HostNamespace: parts[1] + "/" + parts[2], Flow: fair.Flow{Namespace: parts[0], Cluster: parts[1]},
		Notify: func() { h.notified = append(h.notified, id) },
	})
	if ok != want {
		h.t.Fatalf("%s got a slot: %t, want %t", id, ok, want)
	}
	return release
}

func (h *queueHarness) wantNotified(want ...string) {
	h.t.Helper()
	synctest.Wait()
	// The queue notifies under its lock.
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Equal(h.notified, want) {
		h.t.Fatalf("notified %q, want %q", h.notified, want)
	}
	h.notified = nil
}

func TestQueue(t *testing.T) {
	for name, steps := range map[string]func(*queueHarness){
		"OneInEachHostNamespace": func(h *queueHarness) {
			release := h.acquire("a/host/1/first", granted)
			h.acquire("a/host/1/second", queued)
			h.acquire("a/host/1/second", queued)
			h.acquire("a/host/2", granted)
			release()
			h.wantNotified("a/host/1/second")
			h.acquire("a/host/1/second", granted)
		},
		"ATenantLeavesASlot": func(h *queueHarness) {
			h.acquire("a/host/1", granted)
			h.acquire("a/host/2", granted)
			h.acquire("a/other/3", queued)
			release := h.acquire("b/host/4", granted)
			h.acquire("c/host/5", queued)
			release()
			h.wantNotified("c/host/5")
		},
		"ATenantWithoutASlotIsNext": func(h *queueHarness) {
			release := h.acquire("a/host/1", granted)
			h.acquire("a/host/2", granted)
			h.acquire("b/host/3", granted)
			h.acquire("a/host/4", queued)
			h.acquire("b/host/5", queued)
			h.acquire("c/host/6", queued)
			release()
			h.wantNotified("c/host/6")
			h.acquire("a/host/4", queued)
			h.acquire("c/host/6", granted)
		},
		"AHostWithoutASlotIsNext": func(h *queueHarness) {
			release := h.acquire("a/sick/1", granted)
			h.acquire("a/sick/2", granted)
			h.acquire("a/sick/3", queued)
			h.acquire("a/well/4", queued)
			release()
			h.wantNotified("a/well/4")
		},
		"AnUnusedReservationPassesOn": func(h *queueHarness) {
			release := h.acquire("a/host/1", granted)
			h.acquire("a/host/2", granted)
			h.acquire("a/host/3", queued)
			h.acquire("a/host/4", queued)
			h.acquire("a/host/5", queued)
			release()
			h.wantNotified("a/host/3")
			time.Sleep(reservationTime)
			h.wantNotified("a/host/4")
			release = h.acquire("a/host/4", granted)
			time.Sleep(10 * reservationTime)
			h.wantNotified()
			release()
			h.wantNotified("a/host/5")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { steps(&queueHarness{t: t}) })
		})
	}
}
