package bundle

import (
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// An action is the write that an object needs.
type action int

const (
	inSync action = iota
	create
	update
	takeOver
)

// An object is a rendered object with all that this reconcile knows about it. One goroutine uses it at a time.
type object struct {
	apply.Object

	manifest *manifest
	// content is where load finds its JSON. missedContent means that a request was not sent because that lacks it.
	content       *content
	missedContent bool
	// digest is that of the Object, computed once.
	digest uint64
	kind   *Kind
	// entry is what the inventory said before this reconcile wrote the object. It is zero for a new one.
	entry inventory.Entry
	// listed means that the inventory had an entry.
	listed bool
	// unlistedLabels are the bundle labels that the object had, if it was the bundle's although it was not listed.
	unlistedLabels []string
	// job is set for a Job with a TTL.
	job *jobRun
	// live is nil if the object does not exist, or is not known to.
	live *apply.Live
	// health is valid once the object is applied.
	health apply.Health

	action action
	// gated means that a new render of it waits for hooks.
	gated bool
	// own means that the bundle owns the object or will own it, rather than sharing it.
	own bool
	// maybeInSync means that the update may change nothing, which a dry run can tell.
	maybeInSync bool
	// dryRun is set if one was sent, now or for the same version in an earlier reconcile.
	dryRun *dryRunResult
	// changedPaths are the fields that the dry run changed.
	changedPaths []string
	// unverified means that the values match but the bundle does not manage the fields, so it takes no fingerprint.
	unverified bool
	// problem says why the action cannot be taken, or why it failed.
	problem *problem
	// refusal is the error of the write that this reconcile sent.
	refusal error

	// requested means that this reconcile sent a request about it, and attempted that the applier has reached it.
	requested, attempted bool
	// written means that a write succeeded in this reconcile.
	written bool
}

// decide sets the action from the live object and the inventory entry. It sends no request.
func (o *object) decide(owner apply.Owner, existing ExistingPolicy) {
	o.action, o.own, o.maybeInSync, o.problem = update, true, false, nil
	live := o.live
	if live != nil && !o.listed && live.FieldsDigest(owner) != 0 {
		o.unlistedLabels = live.Labels
	}
	switch {
	case o.job.mayBeAbsent() && (live == nil || live.Terminating):
		o.action, o.live, o.health = inSync, nil, o.job.health
	case live == nil:
		o.action = create
	case live.Terminating:
		o.action, o.problem = create, waiting("it is being deleted, and is made anew once it has gone")
	case o.lostOwnerMark() && existing == ExistingTakeOver && live.FieldsDigest(owner) == 0:
		// The cluster has been restored to before the take-over.
		o.action = takeOver
	case live.OwnerMark == owner.Mark, o.lostOwnerMark():
		o.compareFingerprints(owner)
	case existing == existingInherit:
		o.action = takeOver
	case existing == existingAwaitSibling:
		o.problem = newProblem(ReasonDuplicateCluster, "it belongs to %s, which is for the same cluster; take one of the two resources out of the set", ownership.Describe(live.OwnerMark))
	case live.OwnerMark != "" && live.WasTakenFrom(owner):
		o.problem = conflict("%s has taken it over; take it out of this bundle, or to take it back remove its annotation %s", ownership.Describe(live.OwnerMark), apply.AnnotationTakenFrom)
	case existing == ExistingTakeOver:
		o.action = takeOver
	case live.OwnerMark != "" && o.manifest.FromCRDs:
		o.problem = conflict("it belongs to %s, which keeps it up to date; leave it out here with a patch that says $patch: delete", ownership.Describe(live.OwnerMark))
	case live.OwnerMark != "":
		o.problem = conflict("it belongs to %s; to move it, mark it keep there and take it out, or set existing: TakeOver here", ownership.Describe(live.OwnerMark))
	case existing == ExistingRefuse:
		o.problem = conflict("it exists already, and existing is Refuse; set Share or TakeOver to apply over it")
	default:
		o.own = false
		o.compareFingerprints(owner)
	}
}

// lostOwnerMark reports whether someone has removed the mark from the very object that the bundle owned.
func (o *object) lostOwnerMark() bool {
	return o.live.OwnerMark == "" && o.entry.Owned && o.entry.UIDDigest == o.live.UIDDigest()
}

// compareFingerprints turns an update into inSync if nothing has changed since the object last matched its render.
func (o *object) compareFingerprints(owner apply.Owner) {
	current, saved := o.fingerprint(owner), o.entry
	markIsRight := (o.live.OwnerMark == owner.Mark) == o.own
	// The label changes when a bundle comes to reach the same cluster through another reference.
	labelIsStale := len(o.live.Labels) > 0 && !o.live.Labelled(owner)
	if current == saved.Fingerprint && !saved.Dirty && markIsRight && !labelIsStale {
		o.action = inSync
		return
	}
	noFingerprint := saved.RenderDigest == 0
	// Whoever sets an ignored field becomes its manager. That changes the fields digest, but is no drift.
	noFieldWasTaken := saved.FieldsDigest == current.FieldsDigest || len(o.Ignore) > 0
	appliedBefore := markIsRight && current.FieldsDigest != 0 && o.live.Labelled(owner)
	o.maybeInSync = appliedBefore && (noFingerprint || saved.RenderDigest == current.RenderDigest && noFieldWasTaken)
}

func (o *object) fingerprint(owner apply.Owner) inventory.Fingerprint {
	return fingerprintOf(o.digest, o.live, owner)
}

func fingerprintOf(renderDigest uint64, live *apply.Live, owner apply.Owner) inventory.Fingerprint {
	return inventory.Fingerprint{RenderDigest: renderDigest, UIDDigest: live.UIDDigest(), FieldsDigest: live.FieldsDigest(owner), ContentDigest: live.ContentDigest}
}

// nextEntry returns the object's new inventory entry, and whether the inventory should list it. listed is whether it does now.
func (o *object) nextEntry(owner apply.Owner, listed bool) (inventory.Entry, bool) {
	entry, live := o.entry, o.live
	entry.Wave, entry.Keep, entry.HookOf = o.manifest.Wave, o.manifest.kept(), ""
	if o.kind.Err == nil {
		entry.Version = o.kind.Version
	}
	switch {
	case live == nil:
	case o.problem.isOwnerConflict() && live.OwnerMark != owner.Mark && live.FieldsDigest(owner) == 0:
		// It is someone else's and has no field of ours, so there is nothing to prune or release later.
		return entry, false
	case o.action == inSync && !o.unverified:
		entry.Fingerprint, entry.Owned, entry.Dirty = o.fingerprint(owner), o.own, false
		return entry, true
	case live.OwnerMark == owner.Mark && live.Labelled(owner):
		// It is ours but not in sync. A fingerprint of an earlier object of that name must not be kept.
		if !listed || entry.UIDDigest != live.UIDDigest() {
			entry.Fingerprint = inventory.Fingerprint{UIDDigest: live.UIDDigest()}
		}
		entry.Owned = true
		return entry, true
	}
	return entry, listed
}

// likelyAction is the action to report for an object that cannot be read.
func (o *object) likelyAction() action {
	if o.entry.UIDDigest == 0 {
		return create
	}
	return update
}

// renderWasApplied reports whether the object once matched the render that it has now.
func (o *object) renderWasApplied() bool { return o.entry.RenderDigest == o.digest && !o.entry.Dirty }

// drifted reports whether the object needs a write because of a change on the cluster, not in the render.
func (o *object) drifted() bool { return o.action != inSync && o.renderWasApplied() }

func (o *object) applied() bool {
	return o.action == inSync && (o.problem == nil || o.problem.repeatedDrift)
}

func (o *object) healthy() bool {
	return o.applied() && (o.manifest.IgnoreHealth || o.health.NotReadyReason == "")
}

// kept reports whether the render or the live object has a keep mark, of any tool.
func (o *object) kept() bool {
	return o.Keep || o.manifest.KeptByOtherTool || o.live != nil && o.live.Keep
}

// shared reports whether the bundle has fields in an object that no bundle owns.
func (o *object) shared(owner apply.Owner) bool {
	return o.live != nil && o.live.OwnerMark == "" && !o.lostOwnerMark() && o.live.FieldsDigest(owner) != 0
}

// missingPermission returns a problem if allow forbids the object's action, and else nil.
func (o *object) missingPermission(allow Permissions) *problem {
	switch {
	case o.action == inSync:
	case o.action == create && !allow.Create:
		return allow.lacks("Create")
	case o.action != create && !allow.Update:
		return allow.lacks("Update")
	}
	return nil
}
