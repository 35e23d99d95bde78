package bundle

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// An Engine runs one reconcile of one bundle: Diff and then Sync, or PrepareDelete and then Delete.
// It is not safe for concurrent use.
type Engine struct {
	config   Config
	messages *messages
	budget   *writeBudget
	differ   *differ
	applier  *applier
	pruner   *pruner
	hooks    *hookRunner
	orphans  *orphanFinder
	gate     *settleGate

	// These are set by Diff. objects are in the order of applying.
	desired  *Desired
	optional source.Optional
	objects  []*object
	// waiting is the latest render, if a Hold makes desired an earlier one.
	waiting        *Desired
	waitingObjects []*object
}

// New returns an Engine.
func New(c Config) *Engine {
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Cache.retries.resetIfChanged(resetKey{c.ResetKey, c.Spec.ApprovedRevision, c.Target.Identity})
	e := &Engine{config: c, messages: &messages{redactor: c.Redactor, omitValues: true}, budget: &writeBudget{now: c.Now, recorder: c.Recorder}}
	e.gate = &settleGate{inputs: c.Inputs, input: &c.Cache.settling, now: c.Now}
	e.orphans = &orphanFinder{state: &c.Cache.orphans, spec: c.Spec, owner: c.Owner, target: c.Target, inventory: c.Inventory, recorder: c.Recorder, now: c.Now}
	e.differ = &differ{
		spec: c.Spec, owner: c.Owner, kinds: c.Target.Cluster, inventory: c.Inventory,
		retries: &c.Cache.retries, conflicts: &c.Cache.conflicts, jobs: &c.Cache.jobs,
		budget: e.budget, messages: e.messages, recorder: c.Recorder, now: c.Now,
	}
	e.applier = &applier{
		spec: c.Spec, owner: c.Owner, differ: e.differ, namespaces: c.Target.Cluster, gate: e.gate,
		retries: &c.Cache.retries, conflicts: &c.Cache.conflicts, budget: e.budget, messages: e.messages, recorder: c.Recorder, now: c.Now,
	}
	e.hooks = &hookRunner{config: &e.config, messages: e.messages, budget: e.budget, checkpoint: e.checkpoint, revision: c.Spec.DeletionRevision}
	giver := &waitlistEntry{cache: c.Cache, owner: c.Owner, cluster: c.Target.Identity, requeue: c.Requeue}
	e.pruner = &pruner{
		rules:  pruneRules{spec: c.Spec, owner: c.Owner, messages: e.messages, waitlist: c.Waitlist, giver: giver, inventory: c.Inventory},
		target: c.Target, inventory: c.Inventory,
		state: &c.Cache.prune, stalls: c.Cache.retries.stalls, gate: e.gate, peers: c.Peers, budget: e.budget, messages: e.messages, recorder: c.Recorder, now: c.Now,
		backlog: &backlogGate{config: &e.config}, checkpoint: e.checkpoint,
	}
	return e
}

// Diff compares the render with the cluster, and writes nothing.
func (e *Engine) Diff(ctx context.Context, desired *Desired, optional source.Optional) (err error) {
	e.setDesired(desired)
	e.optional = optional
	e.gate.observe(desired)
	e.recordNotices()
	if e.desired, err = e.chooseRender(ctx, desired); err != nil {
		return err
	}
	if e.objects, err = e.differ.resolve(ctx, e.desired); err != nil {
		return err
	}
	if err := e.checkClusterIdentity(ctx); err != nil {
		return err
	}
	e.receive()
	e.dropMovedObjects()
	e.pruner.desired, e.hooks.revision = e.desired, e.desired.Revision
	if err := e.beginReleases(ctx); err != nil {
		return err
	}
	if cache := e.config.Cache; cache.verifyAll {
		e.config.Inventory.dropContentDigests()
		cache.orphans.schedule(e.config.Now(), 0)
		cache.verifyAll, cache.retries.dryRuns = false, nil
	}
	e.differ.diff(ctx, e.objects)
	e.deferToSibling()
	e.orphans.find(ctx, e.objects)
	e.pruner.findCandidates(e.objects)
	e.updateWaitlist()
	return nil
}

// HasWork reports whether Diff found an object that can be written now, or one that has left the render.
func (e *Engine) HasWork() bool {
	return len(e.applier.nextBatch(e.desired, e.objects)) > 0 || len(e.pruner.candidates) > 0
}

// Sync applies and prunes as far as the spec allows. Failures of single objects are in the Result.
// The Result is nil only if nothing could be started, so it may come with an error.
func (e *Engine) Sync(ctx context.Context) (*Result, error) {
	if record := &e.config.Inventory.record; record.ApprovedRevision != e.desired.Revision {
		record.ApprovedRevision = ""
	}
	if !e.config.Spec.Allow.readOnly() {
		if err := e.recordIntent(ctx); err != nil {
			return nil, err
		}
		e.applier.apply(ctx, e.desired, e.objects)
		e.orphans.noteUnlisted(e.objects)
		if e.makeWay(ctx) {
			e.applier.apply(ctx, e.desired, e.objects)
		}
		for e.advanceReleases(ctx) {
			e.applier.apply(ctx, e.desired, e.objects)
		}
		e.nameBlockers(ctx)
		e.applier.recordEvents(e.objects)
		e.config.Inventory.update(e.objects, e.config.Owner)
		e.recordSibling()
	}
	err := e.removeUnrendered(ctx)
	e.updateWaitlist()
	e.orphans.finish(e.pruner.candidates)
	e.setStatus()
	e.requestDropped()
	e.forgetFinishedStalls()
	unwatched := e.config.Cache.retries.recordFailures(e.objects, e.config.Owner, e.budget.exhausted, failureBackoff(e.desired), e.config.Now())
	e.config.Cache.conflicts.retain(e.objects)
	e.requeue(unwatched || e.budget.postponed || e.pruner.needsPolling())
	return e.result(), err
}

// removeUnrendered prunes once every object is applied, by this bundle or a sibling, and until then only hands objects over.
func (e *Engine) removeUnrendered(ctx context.Context) error {
	if !slices.ContainsFunc(e.objects, func(o *object) bool { return !o.applied() }) {
		e.config.Cache.applied = e.desired
	}
	if slices.ContainsFunc(e.objects, func(o *object) bool { return !o.applied() && !o.ownedBySibling() }) || !e.mayPrune() {
		e.previewLeftovers(ctx)
		return e.handOverEarly(ctx)
	}
	defer e.nameRemovalBlockers()
	return e.pruner.prune(ctx, e.desired.Revision, e.optional, e.config.Store)
}

func (e *Engine) mayPrune() bool {
	return e.config.Spec.Hold == nil && e.orphans.problem() == nil && e.releasesAllowPrune()
}

// PrepareDelete reports whether any object of the bundle may still be on the cluster. It writes nothing.
func (e *Engine) PrepareDelete(ctx context.Context) (remaining bool, err error) {
	e.config.Cache.waitlist.leave(e.config.Cache)
	if err := e.checkClusterIdentity(ctx); err != nil {
		return true, err
	}
	if e.receive() {
		return true, Error{ReasonConnecting, errors.New("another bundle is just handing an object over to this one")}
	}
	e.orphans.find(ctx, nil)
	if searching := e.orphans.problem(); searching != nil {
		e.orphans.finish(nil)
		return true, Error{ReasonConnecting, errors.New(searching.message)}
	}
	return len(e.config.Inventory.Entries) > 0 || e.config.Inventory.AwaitsDeleteHooks(), nil
}

// Delete removes every object in the inventory, as far as that is possible without waiting. desired may be nil.
// If it is not, its keep marks count even though they were never applied, and its delete hooks run. The Result may come with an error.
func (e *Engine) Delete(ctx context.Context, desired *Desired) (*Result, error) {
	if desired != nil {
		e.setDesired(desired)
		e.config.Inventory.addKeepMarks(desired)
	}
	err := e.deleteWithHooks(ctx)
	e.nameRemovalBlockers()
	e.orphans.finish(e.pruner.candidates)
	e.setStatus()
	e.forgetFinishedStalls()
	switch {
	case err != nil:
	case len(e.config.Inventory.Entries) == 0 && len(e.hooks.findings) == 0:
		e.config.Recorder.RequeueWithin(0)
	default:
		e.poll(e.pruner.needsPolling() || e.budget.postponed && e.hooks.ranForDeletion)
	}
	return e.result(), err
}

func (e *Engine) setDesired(desired *Desired) {
	e.desired = desired
	e.messages.omitValues = len(desired.secrets) > 0 || e.config.Cache.rendering.secrets.hadSecrets
}

// recordNotices records the render's notices as events, each once.
func (e *Engine) recordNotices() {
	for _, notice := range e.desired.notices {
		switch {
		case slices.Contains(e.config.Cache.notices, notice):
		case notice.Warning:
			e.config.Recorder.Warn(notice.Reason, notice.Message)
		default:
			e.config.Recorder.Event(notice.Reason, notice.Message)
		}
	}
	e.config.Cache.notices = e.desired.notices
}

func (e *Engine) checkClusterIdentity(ctx context.Context) error {
	stored, cache := e.config.Inventory, e.config.Cache
	isNew := stored.ClusterIdentity() == remote.Identity{}
	if err := stored.checkClusterIdentity(ctx, e.config.Target, e.config.Owner, e.config.Recorder); err != nil {
		return err
	}
	// A save that lost to another writer is repeated at once. An unexpected inventory after a pause is a restored one.
	const retryOfASave = 2 * time.Second
	e.orphans.begin(isNew, cache.outage || stored.unexpected && e.config.Now().Sub(cache.lastSync) > retryOfASave)
	cache.outage = false
	return nil
}

// recordIntent saves an inventory that lists every object that may be written, so that a crash leaves none untracked.
func (e *Engine) recordIntent(ctx context.Context) error {
	stored := e.config.Inventory
	if len(e.pruner.candidates) > 0 && stored.record.ObjectsBeforePrune == 0 {
		stored.record.ObjectsBeforePrune = stored.countApplied(e.objects)
	}
	before := len(stored.Entries)
	stored.update(e.objects, e.config.Owner)
	changing := e.config.Spec.Hold == nil && stored.addPendingWrites(e.objects, e.config.Owner)
	if len(stored.Entries) > before {
		if err := e.checkSize(); err != nil {
			return err
		}
	}
	stored.record.OptionalSources = sortedUnion(stored.record.OptionalSources, e.optional.Present)
	if !changing {
		return e.config.Store.Bind(ctx)
	}
	return e.config.Store.Save(ctx, stored.encode(), e.desired.Revision)
}

// checkSize fails if the inventory could outgrow the Store once all its objects exist.
func (e *Engine) checkSize() error {
	const alwaysFits = 500
	stored := e.config.Inventory
	if len(stored.Entries) <= alwaysFits {
		return nil
	}
	capacity, err := e.config.Store.Capacity()
	if err != nil {
		return err
	}
	needed := len(stored.encodeEntries()) + stored.MaxGrowth()
	if needed <= capacity {
		return nil
	}
	return Error{ReasonTooLarge, errors.Errorf(
		"the inventory of %d objects needs %d KiB, and the status has room for %d; split the bundle, or move inline templates to a ConfigMap",
		len(stored.Entries), needed>>10, max(capacity, 0)>>10)}
}

func (e *Engine) setStatus() {
	e.config.Cache.lastSync = e.config.Now()
	if e.config.Spec.Allow.readOnly() {
		return
	}
	state, due := e.config.Inventory.encodeLazily(e.config.Now())
	e.config.Cache.handedOver.staged = true
	if e.config.Store.Set(state); due > 0 {
		e.config.Recorder.RequeueWithin(due)
	}
}

// requeue asks for the reconcile that retries the failed objects, and polls if no watch would trigger one.
func (e *Engine) requeue(polling bool) {
	if due, failing := e.config.Cache.retries.nextRetry(); failing {
		e.config.Recorder.RequeueWithin(due.Sub(e.config.Now()))
	}
	e.poll(polling)
}

func (e *Engine) poll(polling bool) {
	if delay := e.config.Cache.retries.pollDelay(polling, e.config.Now()); polling {
		e.config.Recorder.RequeueWithin(delay)
	}
}

func sortedUnion(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
