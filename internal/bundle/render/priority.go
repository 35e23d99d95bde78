package render

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const (
	// lightUse is the time in a slot below which a namespace or cluster has asked for little. It counts from when it last had no render.
	lightUse = 2 * time.Second
	// urgentFor is how long after its submission a render can have a priority.
	urgentFor = 10 * time.Second
	// wasteMemory is how long the time of a runaway counts against a namespace that has no other render.
	wasteMemory = time.Minute
)

// A priority lets a render go before its turn. Nothing tells a runaway from a slow render before it ends, so it rests on what came before.
type priority int

const (
	inTurn priority = iota
	// lightCluster goes before the other clusters of its namespace only.
	lightCluster
	lightNamespace
	// provenBundle is lightNamespace for a bundle whose last render succeeded.
	provenBundle
)

func (t *ticket) priorityAt(now time.Time) priority {
	switch {
	case now.Sub(t.submitted) >= urgentFor || !t.cluster.light():
		return inTurn
	case !t.namespace.light():
		return lightCluster
	case !t.proven:
		return lightNamespace
	}
	return provenBundle
}

// mostUrgent returns the ticket of the highest priority, or nil. Of equals it takes the newest, so that
// an edit does not wait for a burst that is spread over many namespaces.
func mostUrgent(tickets []*ticket, now time.Time) *ticket {
	if len(tickets) == 0 {
		return nil
	}
	return slices.MaxFunc(tickets, func(a, b *ticket) int {
		return cmp.Or(cmp.Compare(a.priorityAt(now), b.priorityAt(now)), a.submitted.Compare(b.submitted))
	})
}

// byPriorityAndAge orders running renders by which should make way first.
func byPriorityAndAge(a, b *ticket) int {
	return cmp.Or(cmp.Compare(a.priority, b.priority), a.since.Compare(b.since))
}

// mayPreempt reports whether a waiting render may take the slot of a running one, and after how long.
func (t *ticket) mayPreempt(running *ticket, now time.Time, grace time.Duration) (after time.Duration, ok bool) {
	left := running.since.Add(running.minRun).Sub(now)
	switch p := t.priorityAt(now); {
	case p == inTurn || running.protected || running.flow == t.flow:
		return 0, false
	case p == lightCluster:
		return left, running.namespace == t.namespace && !running.cluster.light()
	case p > running.priority:
		return left, true
	default:
		return max(left, running.since.Add(grace).Sub(now)), p == running.priority && t.submitted.After(running.submitted)
	}
}

// An account is the time in a slot that a namespace or a cluster has had since it last had no render.
type account struct {
	renders int
	used    time.Duration
	// keepUntil outlasts the last render if time was wasted.
	keepUntil time.Time
}

func (a *account) light() bool { return a.used < lightUse }

func (a *account) expired(now time.Time) bool { return a.renders == 0 && !now.Before(a.keepUntil) }

type accountKey struct {
	fair.Flow

	wholeNamespace bool
}

// accounts holds those of the namespaces and clusters that have a render, or have just had a runaway.
type accounts struct {
	byKey   map[accountKey]*account
	sweptAt time.Time
}

func accountKeys(flow fair.Flow) [2]accountKey {
	return [2]accountKey{{fair.Flow{Namespace: flow.Namespace}, true}, {flow, false}}
}

func (a *accounts) open(flow fair.Flow) (namespace, cluster *account) {
	if a.byKey == nil {
		a.byKey = map[accountKey]*account{}
	}
	keys := accountKeys(flow)
	for _, key := range keys {
		if known := a.byKey[key]; known == nil || known.expired(time.Now()) {
			a.byKey[key] = &account{}
		}
		a.byKey[key].renders++
	}
	return a.byKey[keys[0]], a.byKey[keys[1]]
}

func (a *accounts) close(flow fair.Flow, wasted bool) {
	now := time.Now()
	for _, key := range accountKeys(flow) {
		closed := a.byKey[key]
		if closed.renders--; wasted {
			closed.keepUntil = now.Add(wasteMemory)
		}
		if closed.expired(now) {
			delete(a.byKey, key)
		}
	}
	if now.Sub(a.sweptAt) > wasteMemory {
		a.sweptAt = now
		maps.DeleteFunc(a.byKey, func(_ accountKey, other *account) bool { return other.expired(now) })
	}
}
