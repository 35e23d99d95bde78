package bundle

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// An ObjectState sums up one object of a bundle. Each has the name that users see.
type ObjectState string

// The states.
const (
	StateHealthy   ObjectState = "Healthy"
	StateUnhealthy ObjectState = "Unhealthy"
	StateFailed    ObjectState = "Failed"
	StateMissing   ObjectState = "Missing"
	StateOutOfSync ObjectState = "OutOfSync"
	StateConflict  ObjectState = "Conflict"
	// StatePruning and StateKept are for objects that have left the render.
	StatePruning ObjectState = "Pruning"
	StateKept    ObjectState = "Kept"
	StateUnknown ObjectState = "Unknown"
)

// An ObjectHealth is the state of one object, with a redacted message.
type ObjectHealth struct {
	ID      inventory.ID
	Wave    int
	State   ObjectState
	Message string
}

// Inspect returns the state of each rendered object, and of those that have left the render. It is read-only, as Preview is.
func Inspect(ctx context.Context, c Config, desired *Desired, optional source.Optional) ([]ObjectHealth, error) {
	e, err := diffReadOnly(ctx, c, desired, optional)
	if err != nil {
		return nil, err
	}
	var all []ObjectHealth
	add := func(id inventory.ID, wave int, state ObjectState, message string) {
		e.messages.name(id)
		all = append(all, ObjectHealth{id, wave, state, e.messages.shorten(message, maxDetailBytes)})
	}
	for _, o := range e.objects {
		state, message := o.state()
		add(o.ID, o.manifest.Wave, state, message)
	}
	e.pruner.resolvePrunes(ctx)
	for _, left := range e.pruner.candidates {
		switch {
		case left.problem.isConnecting():
			return nil, errNotSettled
		case left.problem != nil:
			add(left.id, left.entry.Wave, StateUnknown, left.problem.message)
		case left.action == awaitDeletion:
			add(left.id, left.entry.Wave, StatePruning, left.finalizerProblem().message)
		case left.action == deleteObject:
			add(left.id, left.entry.Wave, StatePruning, "it has left the render")
		case left.action != dropEntry:
			add(left.id, left.entry.Wave, StateKept, "it has left the render, and "+left.why)
		}
	}
	return all, nil
}

func (o *object) state() (ObjectState, string) {
	switch {
	case o.problem.isOwnerConflict():
		return StateConflict, o.problem.message
	case errors.Is(o.kind.Err, remote.ErrNotServed), o.live != nil && o.live.Terminating && o.problem != nil:
		return StateMissing, o.problem.message
	case o.problem != nil && o.problem.reason != ReasonHeldByPolicy:
		return StateUnknown, o.problem.message
	case o.action == create:
		return StateMissing, ""
	case o.action != inSync && len(o.changedPaths) > 0:
		return StateOutOfSync, "it differs from the render at " + o.changedPaths[0]
	case o.action != inSync:
		return StateOutOfSync, ""
	case o.manifest.IgnoreHealth && o.health.NotReadyReason != "":
		return stateOf(o.health), o.health.NotReadyReason + "; the bundle does not wait for it"
	}
	return stateOf(o.health), o.health.NotReadyReason
}

func stateOf(health apply.Health) ObjectState {
	switch {
	case health.Failed:
		return StateFailed
	case health.NotReadyReason != "":
		return StateUnhealthy
	}
	return StateHealthy
}

// Unverified lists the inventory's objects apart from hooks, for when they cannot be compared with a render on their cluster.
func (s *StoredInventory) Unverified() (all []ObjectHealth) {
	for _, id := range s.IDs() {
		if entry := s.Entries[id]; entry.HookOf == "" {
			all = append(all, ObjectHealth{ID: id, Wave: entry.Wave, State: StateUnknown})
		}
	}
	slices.SortStableFunc(all, func(a, b ObjectHealth) int { return cmp.Compare(a.Wave, b.Wave) })
	return all
}

// InspectInventory is Inspect for a bundle that does not render. It gives no message on health, which may quote a secret that only a render knows.
func InspectInventory(ctx context.Context, c Config) []ObjectHealth {
	all := c.Inventory.Unverified()
	for i, listed := range all {
		id := listed.ID
		kind := c.Target.Cluster.Kind(ctx, schema.GroupVersionKind{Group: id.Group, Version: c.Inventory.Entries[id].Version, Kind: id.Kind}, true)
		if kind.Err != nil {
			continue
		}
		if live, err := kind.Reader.Get(ctx, id); live != nil {
			health, _ := kind.Reader.CheckHealth(ctx, live)
			all[i].State = stateOf(health)
		} else if err == nil {
			all[i].State = StateMissing
		}
	}
	return all
}
