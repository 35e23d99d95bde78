package bundle

import (
	"context"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// These bound the dry runs of one reconcile. maxSuspects is for one refused object.
const (
	maxSuccessors = 20
	maxSuspects   = 10
)

// makeWay ends the deadlock of a rename: the prune waits until the new object is applied, and the cluster refuses that
// while the old one holds its host, port or the like. It reports whether an object was written.
func (e *Engine) makeWay(ctx context.Context) (wrote bool) {
	if !e.mayPrune() || !e.config.Spec.Allow.Delete || e.config.Spec.Prune.Disabled {
		return false
	}
	examined := 0
	for _, o := range e.objects {
		if o.refusal == nil || o.problem.reason != ReasonApplyFailed || !slices.ContainsFunc(e.pruner.candidates, o.mayBeSuccessorOf) {
			continue
		}
		if examined++; examined > maxSuccessors || !e.budget.mayWrite(ctx) {
			break
		}
		if o.load() != nil {
			continue
		}
		e.pruner.resolvePrunes(ctx)
		suspects := e.suspects(o)
		switch old := e.findDisplaced(ctx, o, suspects); {
		case old != nil:
			e.displace(ctx, old, o)
			wrote = wrote || o.written
		case len(suspects) > 0 && !apply.IsAllocated(o.refusal):
			o.problem.message += e.describeBlocker(suspects[0])
		}
		o.unload()
	}
	return wrote
}

// findDisplaced returns the suspect that may be deleted to make way for o, or nil.
func (e *Engine) findDisplaced(ctx context.Context, o *object, suspects []*pruneCandidate) *pruneCandidate {
	for _, c := range suspects {
		if !apply.HoldsData(c.id) && e.config.Cache.prune.restored[c.id] != e.desired.Revision && o.kind.Reader.IsBlockedBy(ctx, o.Object, o.refusal, c.live) {
			return c
		}
	}
	return nil
}

func (o *object) mayBeSuccessorOf(c *pruneCandidate) bool {
	return c.id.Group == o.ID.Group && c.id.Kind == o.ID.Kind
}

// suspects returns the objects that are due to be deleted and may block o: those that its refusal names, or else any of its kind.
func (e *Engine) suspects(o *object) []*pruneCandidate {
	var named, others []*pruneCandidate
	for _, c := range e.pruner.candidates {
		switch {
		case !c.due() || c.action != deleteObject || !o.mayBeSuccessorOf(c):
		case apply.Mentions(o.refusal, c.id):
			named = append(named, c)
		default:
			others = append(others, c)
		}
	}
	suspects := append(named, others...) //nolint:gocritic // named is not used again.
	return suspects[:min(len(suspects), maxSuspects)]
}

// displace deletes c and writes o, under the same conditions as the prune that c is part of.
func (e *Engine) displace(ctx context.Context, c *pruneCandidate, o *object) {
	p := e.pruner
	p.takeApproval(e.desired.Revision, e.config.Store)
	blocker := p.checkHold(ctx, p.whyOverBudget(e.optional))
	if blocker == nil {
		blocker = p.checkSettled(ctx, ReasonApplying)
	}
	if blocker != nil {
		blocker.message = e.messages.name(c.id) + " has to make way for it, but " + blocker.message
		o.problem = blocker
		return
	}
	if p.confirmCluster(ctx) != nil {
		return
	}
	refused := o.problem
	o.problem = nil
	outcome, err := o.kind.Writer.Displace(ctx, c.live, func() error { return e.applier.write(ctx, o) })
	switch outcome {
	case apply.NotDeleted:
		o.problem = refused
		o.problem.message += "; " + e.messages.name(c.id) + " is in the way, and cannot be deleted: " + apply.DescribeError(err, true)
		return
	case apply.Terminating:
		c.action, o.problem = awaitDeletion, waiting("waiting for %s to be gone", e.messages.name(c.id))
	case apply.Deleted:
		c.action = dropEntry
		delete(p.inventory.Entries, c.id)
		checkHealth(ctx, []*object{o}, e.config.Recorder)
	case apply.Restored:
		if p.state.restored == nil {
			p.state.restored = map[inventory.ID]string{}
		}
		p.state.restored[c.id], o.problem = e.desired.Revision, e.messages.applyProblem(o, err)
		e.config.Recorder.Warn("Restored", "Created "+e.messages.name(c.id)+" again, as deleting it did not make way for "+e.messages.name(o.ID))
		return
	}
	if err != nil {
		o.problem = e.messages.applyProblem(o, err)
	}
	e.config.Recorder.Event("Deleted", "Deleted "+e.messages.name(c.id)+" to make way for "+e.messages.name(o.ID))
}
