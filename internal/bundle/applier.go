package bundle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// A rediffer decides again for an object whose write failed with apply.ErrChanged.
type rediffer interface {
	rediff(ctx context.Context, o *object) error
}

type namespaceCreator interface {
	EnsureNamespace(ctx context.Context, name string) (created bool, err error)
}

// An applier sends the writes that the differ decided on, wave by wave.
type applier struct {
	spec       Spec
	owner      apply.Owner
	differ     rediffer
	namespaces namespaceCreator
	retries    *retryState
	conflicts  *conflictTracker
	budget     *writeBudget
	gate       *settleGate
	messages   *messages
	recorder   Recorder
	now        func() time.Time

	// missingNamespaces holds those in which a create has just failed, so that no more are sent there.
	missingNamespaces sync.Map
}

// apply writes batches until every object is written or has to wait, or the reconcile's time is used up.
func (a *applier) apply(ctx context.Context, desired *Desired, objects []*object) {
	a.ensureNamespace(ctx, objects)
	for batch := a.nextBatch(desired, objects); len(batch) > 0 && a.budget.mayWrite(ctx); batch = a.nextBatch(desired, objects) {
		sendUnlessStalled(a.retries.stalls, batch, (*object).writeKey, func(objects []*object) {
			forEachObject(ctx, objects, a.budget.mayWrite, func(o *object) { a.applyObject(ctx, o) })
		}, a.skipStalled)
		checkHealth(ctx, batch, a.recorder)
		if slices.ContainsFunc(batch, func(o *object) bool { return o.missedContent }) {
			return // Later batches must not overtake this one.
		}
	}
}

// skipStalled treats an object as if it had been sent, and had failed as the probe did.
func (a *applier) skipStalled(o *object, err error) {
	o.attempted, o.requested, o.refusal = true, true, err
	o.problem = a.messages.requestProblem(o.ID, err, applyReasons)
}

func (a *applier) nextBatch(desired *Desired, objects []*object) []*object {
	batch, waitsForCRD := nextBatch(objects, desired.crds, a.spec.Hold != nil)
	a.budget.postponed = a.budget.postponed || waitsForCRD
	return batch
}

// applyObject writes one object. If the object has changed since the diff, it is diffed and written again.
func (a *applier) applyObject(ctx context.Context, o *object) {
	if o.missedContent = o.dropped(); o.missedContent {
		return
	}
	o.attempted = true
	defer o.unload()
	if _, missing := a.missingNamespaces.Load(o.ID.Namespace); missing && o.action == create {
		o.problem = missingNamespace(o.ID.Namespace)
		return
	}
	o.requested = true
	start := a.now()
	err := a.write(ctx, o)
	for attempt := 1; errors.Is(err, apply.ErrChanged) && attempt < maxAttempts; attempt++ {
		if err = a.differ.rediff(ctx, o); err != nil || o.problem != nil || o.action == inSync {
			continue
		}
		if o.problem = o.missingPermission(a.spec.Allow); o.problem != nil {
			return
		}
		err = a.write(ctx, o)
	}
	a.retries.stalls.record(o.writeKey(), err, a.now().Sub(start))
	if apply.LacksNamespace(err) {
		a.missingNamespaces.Store(o.ID.Namespace, true)
	}
	if err != nil {
		a.budget.noteError(err)
		o.problem, o.refusal = a.messages.applyProblem(o, err), err
	}
}

// write sends the object's action once. A change to an immutable field becomes a replacement, if that is allowed.
func (a *applier) write(ctx context.Context, o *object) error {
	if err := o.load(); err != nil {
		return err
	}
	live, err := o.send(ctx)
	if o.action != create && apply.IsImmutable(err) {
		immutable := err
		var refusal string
		if live, refusal, err = a.replace(ctx, o); refusal != "" {
			o.problem = a.messages.applyProblem(o, immutable)
			o.problem.message += "; " + refusal
			return nil
		}
	}
	if err != nil || o.problem != nil {
		return err
	}
	if o.live = live; live.Terminating {
		o.decide(a.owner, a.spec.policyFor(o.live))
		return nil
	}
	o.written, o.action, o.changedPaths = true, inSync, nil
	return nil
}

func (o *object) send(ctx context.Context) (*apply.Live, error) {
	switch o.action {
	case create:
		return o.kind.Writer.Create(ctx, o.Object)
	case takeOver:
		return o.kind.Writer.TakeOver(ctx, o.Object, o.live)
	default:
		return o.kind.Writer.Update(ctx, o.Object, o.live, o.own)
	}
}

// ensureNamespace creates the spec's namespace if CreateNamespace asks for it and the render does not have it.
// A failure is only a warning, because the objects that need the namespace report it.
func (a *applier) ensureNamespace(ctx context.Context, objects []*object) {
	if !a.spec.CreateNamespace || !a.spec.Allow.Create || a.spec.Hold != nil && !slices.ContainsFunc(objects, (*object).drifted) {
		return
	}
	name, needed := cmp.Or(a.spec.Namespace, defaultNamespace), !a.retries.namespaceChecked
	for _, o := range objects {
		if apply.IsNamespace(o.ID) && o.ID.Name == name {
			return
		}
		needed = needed || o.action == create && o.problem == nil && o.ID.Namespace == name
	}
	if !needed {
		return
	}
	created, err := a.namespaces.EnsureNamespace(ctx, name)
	a.retries.namespaceChecked = true
	if err != nil {
		a.recorder.Warn("CannotCreateNamespace", "Cannot create the namespace "+name+": "+apply.DescribeError(err, false))
	} else if created {
		a.recorder.Event("Applied", "Created the namespace "+name)
	}
}

// recordEvents reports the writes of new renders and the repairs of drift separately.
func (a *applier) recordEvents(objects []*object) {
	var applied, repaired []inventory.ID
	for _, o := range objects {
		switch {
		case !o.written:
		case !o.renderWasApplied(), o.job != nil && o.job.reruns > 0:
			applied = append(applied, o.ID)
		default:
			repaired = append(repaired, o.ID)
			if delay, conflicting := a.conflicts.recordRepair(o, a.now()); conflicting {
				a.recorder.RequeueWithin(delay)
			}
		}
	}
	if len(applied) > 0 {
		a.recorder.Event("Applied", "Applied "+a.messages.list(applied))
	}
	if len(repaired) > 0 {
		a.recorder.CountDriftRepairs(len(repaired))
		a.recorder.Event("Repaired", "Undid outside changes to "+a.messages.list(repaired))
	}
}
