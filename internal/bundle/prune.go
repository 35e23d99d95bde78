package bundle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
)

// AnnotationApprovePrune is the annotation in which a ManifestBundle is given Spec.ApprovedRevision.
const AnnotationApprovePrune = "clusters.m.crossplane.io/approve-prune"

// A pruner removes the objects that are in the inventory and not in the render. A prune has four steps:
//
//  1. findCandidates lists those objects.
//  2. resolvePrunes reads each one, and pruneRules.decide (prune_decision.go) says what happens to it.
//  3. pruneBudget (prune_budget.go) or other people's data (prune_data.go) may hold the whole prune until
//     a user approves it, and the settleGate until the inputs stand still.
//  4. execute deletes and releases in reverse order. A Namespace or CRD is first searched (prune_cascade.go).
type pruner struct {
	rules     pruneRules
	target    Target
	inventory *StoredInventory
	state     *pruneState
	stalls    *stallTracker
	gate      *settleGate
	backlog   *backlogGate
	peers     Peers
	budget    *writeBudget
	messages  *messages
	recorder  Recorder
	now       func() time.Time
	// checkpoint saves the inventory at once.
	checkpoint func(ctx context.Context) error

	// desired is the render whose hooks stay. It is nil while the bundle is deleted.
	desired *Desired
	// candidates are in the order of removal.
	candidates []*pruneCandidate
	// deletes are those that resolvePrunes decided to delete.
	deletes []inventory.ID
	// deletedUIDs adds to state.deletedUIDs the objects that are now due to be deleted, and their dependents.
	deletedUIDs sets.Set[string]
	// held is set if the prune waits for approval, or for its inputs.
	held *problem
	// approved means that the user has approved this prune or deletion, and approval is the value that does so.
	approved bool
	approval string
	// heldForData means that the hold ends by itself if the data is removed, which no watch reports.
	heldForData bool
}

// pruneState is what a prune remembers from one reconcile to the next.
type pruneState struct {
	// deletedUIDs are those of the objects that the prune has deleted, and of their dependents.
	deletedUIDs sets.Set[string]
	// searched are the Namespaces and CRDs that were found to hold no object that must stay.
	searched sets.Set[inventory.ID]
	// restored maps an object that made way in vain to the revision for which it did.
	restored map[inventory.ID]string
}

type approvalClearer interface{ ClearApproval() }

// findCandidates lists the inventory's objects that are not rendered. Their actions are only predictions until resolvePrunes.
func (p *pruner) findCandidates(rendered []*object) {
	p.rules.rendered = rendered
	listed := 0
	for _, o := range rendered {
		if _, ok := p.inventory.Entries[o.ID]; ok {
			listed++
		}
	}
	if listed == len(p.inventory.Entries) {
		return // The usual case, in which nothing need be allocated.
	}
	isRendered := make(map[inventory.ID]bool, len(rendered))
	for _, o := range rendered {
		isRendered[o.ID] = true
	}
	for id, entry := range p.inventory.Entries {
		if !isRendered[id] && !p.desired.keepsHook(id, entry) {
			c := &pruneCandidate{id: id, entry: entry}
			p.rules.predict(c)
			p.candidates = append(p.candidates, c)
		}
	}
	slices.SortFunc(p.candidates, func(a, b *pruneCandidate) int { return cmp.Or(compareRemovalOrder(a, b), a.id.Compare(b.id)) })
}

// prune removes the candidates, unless they are held. Every rendered object must be applied.
func (p *pruner) prune(ctx context.Context, revision string, optional source.Optional, approval approvalClearer) error {
	record, spec := &p.inventory.record, p.rules.spec
	p.resolvePrunes(ctx)
	if spec.Allow.readOnly() {
		p.enforcePermissions()
		return nil
	}
	p.takeApproval(revision, approval)
	if p.held = p.checkHold(ctx, p.whyOverBudget(optional)); p.held != nil {
		return nil
	}
	if p.mustWait(func() *problem { return p.checkSettled(ctx, ReasonPruning) }) {
		return nil
	}
	if err := p.execute(ctx); err != nil {
		return err
	}
	// Objects that only wait for finalizers do not keep the prune open. They may never go,
	// and the next prune would then be measured against this one's numbers.
	if !slices.ContainsFunc(p.candidates, func(c *pruneCandidate) bool { return c.pending() && c.action != awaitDeletion }) {
		record.ObjectsBeforePrune, record.ApprovedRevision, record.OptionalSources = 0, "", sortedUnion(optional.Present, nil)
		*p.state = pruneState{}
	}
	return nil
}

// takeApproval moves the spec's approval of revision to the record, where it lasts until this prune is over.
func (p *pruner) takeApproval(revision string, approval approvalClearer) {
	record := &p.inventory.record
	if p.rules.spec.ApprovedRevision == revision {
		record.ApprovedRevision = revision
		approval.ClearApproval()
	}
	p.approval, p.approved = revision, record.ApprovedRevision != ""
}

// planDeletion decides about every object in the inventory, and reports whether that may be executed now.
// The deletion of a bundle has no prune budget.
func (p *pruner) planDeletion(ctx context.Context) bool {
	p.findCandidates(nil)
	p.resolvePrunes(ctx)
	p.approval = p.rules.spec.DeletionRevision
	p.approved = p.approval != "" && p.rules.spec.ApprovedRevision == p.approval
	p.held = p.checkHold(ctx, "")
	return p.held == nil && !p.mustWait(func() *problem { return p.backlog.check(ReasonPruning) })
}

// mustWait reports whether a removal is due and check holds it up. It then asks for a retry.
func (p *pruner) mustWait(check func() *problem) bool {
	if !slices.ContainsFunc(p.candidates, (*pruneCandidate).due) {
		return false
	}
	if p.held = check(); p.held != nil {
		p.recorder.RequeueWithin(p.held.retryAfter)
	}
	return p.held != nil
}

// checkSettled returns a problem with that reason while a candidate may be moving, to another bundle or between this one's inputs.
func (p *pruner) checkSettled(ctx context.Context, reason Reason) *problem {
	if held := p.backlog.check(reason); held != nil {
		return held
	}
	return p.gate.check(ctx, reason)
}

// checkHold returns a problem if the prune needs an approval that it does not have.
func (p *pruner) checkHold(ctx context.Context, overBudget string) *problem {
	if p.approved || !p.rules.spec.Allow.Delete {
		return nil
	}
	// An approval covers both, so the message must name both.
	reasons := p.findForeignData(ctx)
	if p.heldForData = len(reasons) > 0; overBudget != "" {
		reasons = slices.Insert(reasons, 0, overBudget)
	}
	if len(reasons) == 0 {
		return nil
	}
	return p.holdProblem(abbreviate.Clauses(reasons, maxListed))
}

func (p *pruner) holdProblem(why string) *problem {
	p.messages.redactor.Allow(p.approval)
	what := "prune"
	if p.rules.deletingBundle {
		what = "deletion"
	}
	return newProblem(ReasonPruneHeld, "the %s is held, as %s; to delete %s, annotate this bundle %s: %q", what, why, p.messages.list(p.deletes), AnnotationApprovePrune, p.approval)
}

// whyOverBudget says why the prune budget needs an approval. It is empty if it does not.
func (p *pruner) whyOverBudget(optional source.Optional) string {
	record := p.inventory.record
	budget := pruneBudget{deletes: len(p.deletes), objectsBefore: record.ObjectsBeforePrune, rendered: len(p.rules.rendered)}
	for _, name := range optional.Absent {
		if slices.Contains(record.OptionalSources, name) {
			budget.vanishedSources = append(budget.vanishedSources, name)
		}
	}
	return budget.whyHeld(p.rules.spec.Prune)
}

// needsPolling reports whether a candidate waits for something that no watch may report.
func (p *pruner) needsPolling() bool {
	return p.heldForData || slices.ContainsFunc(p.candidates, func(c *pruneCandidate) bool {
		if c.problem != nil {
			return c.problem.reason == ReasonPruning || c.problem.reason == ReasonPruneHeld
		}
		return c.action == awaitDeletion
	})
}
