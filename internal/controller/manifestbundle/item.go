package manifestbundle

import (
	"encoding/base64"
	"fmt"
	"hash/fnv"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// An action is what an object still needs.
type action int

const (
	inSync action = iota
	create
	update
	takeOver
)

// An item is a rendered object with all that this pass knows of it. One goroutine has it at a time.
type item struct {
	apply.Object

	source *rendered
	digest uint64
	kind   *apply.Kind
	entry  inventory.Entry
	// ran says that it is a Job that may vanish, and has been created as it is rendered now.
	ran bool
	// live is nil if the object does not exist, or is not known to.
	live *apply.Live

	action action
	// own says that the bundle owns the object or is to, and does not merely share it.
	own bool
	// doubtful says that the update may change nothing, which a dry run can tell.
	doubtful bool
	// paths are what the update would change, if that was asked.
	paths   []string
	preview *preview
	// problem keeps the action from being taken or from having worked.
	problem *problem
	// unverified says that the object matches but cannot be stamped, as the bundle does not hold its fields.
	unverified bool
	// asked says that a request was sent for it in this pass, and done which write went through.
	asked bool
	done  action
	// tried says that its turn in this pass has come.
	tried bool
}

// drifted reports whether the object needs a write although it was once applied just as it is rendered.
func (it *item) drifted() bool {
	return it.action != inSync && it.entry.Desired == it.digest && !it.entry.Dirty
}

func (it *item) applied() bool { return it.action == inSync && (it.problem == nil || it.problem.fight) }

func (it *item) healthy() bool { return it.applied() && (it.live == nil || it.live.Ailment == "") }

// runKey identifies one render of a Job.
func (it *item) runKey() string {
	sum := fnv.New64a()
	_, _ = fmt.Fprintf(sum, "%s%x", it.ID, it.Content)
	return base64.RawURLEncoding.EncodeToString(sum.Sum(nil))
}

func (it *item) stamp(holder apply.Holder) inventory.Stamp {
	return inventory.Stamp{Desired: it.digest, Instance: it.live.Instance(), Fields: it.live.Fields(holder)}
}

// decide sets what the object needs, from its live state alone.
func (it *item) decide(holder apply.Holder, existing v1alpha1.ExistingPolicy) {
	it.action, it.own, it.doubtful, it.problem = update, true, false, nil
	live := it.live
	switch {
	case live == nil && it.ran, live != nil && live.Terminating && it.ran:
		it.action, it.live = inSync, nil
	case live == nil:
		it.action = create
	case live.Terminating:
		it.action, it.problem = create, waiting("it is being deleted, and is made anew once it has gone")
	case live.Owner == holder.Mark, live.Owner == "" && it.entry.Owned && it.entry.Instance == live.Instance():
		it.compareStamps(holder)
	case live.Owner != "" && live.LostBy(holder):
		it.problem = conflict("%s has taken it over; take it out of this bundle, or to take it back remove its annotation %s", ownership.Describe(live.Owner), apply.AnnotationTakenFrom)
	case existing == v1alpha1.ExistingTakeOver:
		it.action = takeOver
	case live.Owner != "":
		it.problem = conflict("it belongs to %s; to move it, mark it keep there and take it out, or set existing: TakeOver here", ownership.Describe(live.Owner))
	case existing == v1alpha1.ExistingRefuse:
		it.problem = conflict("it exists already, and existing is Refuse; set Share or TakeOver to apply over it")
	default:
		it.own = false
		it.compareStamps(holder)
	}
}

func (it *item) compareStamps(holder apply.Holder) {
	now, was := it.stamp(holder), it.entry
	rightOwner := (it.live.Owner == holder.Mark) == it.own
	// A bundle that is bound to the same cluster under another name watches another label.
	mislabelled := len(it.live.Labels) > 0 && !it.live.Labelled(holder)
	if now == was.Stamp && !was.Dirty && rightOwner && !mislabelled {
		it.action = inSync
		return
	}
	unknown := was.Desired == 0
	// Someone who sets an ignored field takes it from us too.
	maybeHarmless := was.Desired == now.Desired && !was.Dirty && len(it.Ignore) > 0
	it.doubtful = rightOwner && now.Fields != 0 && it.live.Labelled(holder) && (unknown || maybeHarmless)
}

// entryAfter returns what the inventory is to say of the object, and false if it is not the bundle's concern.
func (it *item) entryAfter(holder apply.Holder, listed bool) (inventory.Entry, bool) {
	entry, live := it.entry, it.live
	entry.Wave, entry.Keep = it.source.Wave, it.Keep
	if it.kind.Err == nil {
		entry.Version = it.kind.Version
	}
	switch {
	case live != nil && live.Owner != holder.Mark && live.Fields(holder) == 0 && it.problem.isConflict():
		return entry, false
	case it.action == inSync && live != nil && !it.unverified:
		entry.Stamp, entry.Owned, entry.Dirty = it.stamp(holder), it.own, false
		return entry, true
	case live != nil && live.Owner == holder.Mark && live.Labelled(holder):
		if !listed || entry.Instance != live.Instance() {
			entry.Stamp = inventory.Stamp{Instance: live.Instance()}
		}
		entry.Owned = true
		return entry, true
	}
	return entry, listed
}
