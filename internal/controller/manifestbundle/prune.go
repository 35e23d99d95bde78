package manifestbundle

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// prune removes the leftovers, once every rendered object is applied and as far as the budget allows.
func (b *bundle) prune(ctx context.Context) error {
	record := &b.ledger.record
	if record.Approved != b.desired.revision {
		record.Approved = ""
	}
	if slices.ContainsFunc(b.items, func(it *item) bool { return !it.applied() }) {
		return nil
	}
	b.inspect(ctx)
	if b.scope.ObserveOnly() {
		b.withhold()
		return nil
	}
	if b.resource.GetAnnotations()[v1alpha1.AnnotationApprovePrune] == b.desired.revision {
		// From here on the record holds the approval, and only until this prune is over.
		record.Approved = b.desired.revision
		b.scope.Annotate(v1alpha1.AnnotationApprovePrune, "")
	}
	if b.held = b.weigh(); b.held != nil {
		return nil
	}
	if err := b.removeLeftovers(ctx); err != nil {
		return err
	}
	// A finalizer may hold an object for good, and the next prune must not be measured against this one's numbers.
	if !slices.ContainsFunc(b.leftovers, func(l *leftover) bool { return l.pending() && l.fate != await }) {
		record.Before, record.Approved, record.Optional = 0, "", union(b.inputs.Present, nil)
	}
	return nil
}

// weigh returns what holds the prune, if anything does.
func (b *bundle) weigh() *problem {
	var doomed []inventory.ID
	for _, l := range b.leftovers {
		if l.fate == remove {
			doomed = append(doomed, l.id)
		}
	}
	record := b.ledger.record
	c := cull{deletes: len(doomed), before: record.Before, rendered: len(b.items)}
	for _, name := range b.inputs.Absent {
		if slices.Contains(record.Optional, name) {
			c.vanished = append(c.vanished, name)
		}
	}
	objection := c.objection(b.spec.Prune)
	if objection == "" || record.Approved != "" || !b.scope.Can(xpv2.ManagementActionDelete) {
		return nil
	}
	b.scope.Hidden().Allow(b.desired.revision)
	return newProblem(v1alpha1.ReasonPruneHeld, "the prune is held, as %s; to delete %s, annotate this bundle %s: %q",
		objection, b.sample(doomed), v1alpha1.AnnotationApprovePrune, b.desired.revision)
}

// withhold stops the removals that the management policies forbid.
func (b *bundle) withhold() {
	for _, l := range b.leftovers {
		switch {
		case l.problem != nil:
		case l.fate == remove && !b.scope.Can(xpv2.ManagementActionDelete):
			l.problem = heldByPolicy(xpv2.ManagementActionDelete)
		case l.fate == release && !b.scope.Can(xpv2.ManagementActionUpdate):
			b.skipRelease(l)
		}
	}
}

// skipRelease leaves an object its marks, since taking them off is an update.
func (b *bundle) skipRelease(l *leftover) {
	if l.fate = retain; b.scope.Deleting() {
		l.fate = forget
	}
}

// pruneUnsettled reports whether some leftover waits for something that no watch reports.
func (b *bundle) pruneUnsettled() bool {
	return slices.ContainsFunc(b.leftovers, func(l *leftover) bool {
		if l.problem != nil {
			return l.problem.reason == v1alpha1.ReasonPruning
		}
		return l.fate == await
	})
}
