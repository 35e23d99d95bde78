package bundle

import "slices"

// A DeletionState says what a bundle's deletion needs in order to go on.
type DeletionState int

const (
	// DeletionProgressing needs only another reconcile.
	DeletionProgressing DeletionState = iota
	// DeletionRefused needs the cluster to accept a request that failed, or a user to approve a held deletion.
	DeletionRefused
	// DeletionBlocked needs a hook to complete, objects to be finalized, or another bundle to delete its own, before it deletes the rest.
	DeletionBlocked
	// DeletionFinalizing has deleted every object, and only waits for their finalizers.
	DeletionFinalizing
)

// DeletionState describes the deletion after Delete has returned without an error.
func (e *Engine) DeletionState() DeletionState {
	has := func(test func(*pruneCandidate) bool) bool { return slices.ContainsFunc(e.pruner.candidates, test) }
	switch {
	case slices.ContainsFunc(e.hooks.findings, func(f finding) bool { return f.reason.IsFailure() || f.reason == ReasonHeldByPolicy }):
		return DeletionRefused
	case len(e.hooks.findings) > 0:
		return DeletionBlocked
	case e.hooks.ranForDeletion, e.budget.exhausted, e.pruner.held != nil && !e.pruner.held.reason.IsFailure(), has((*pruneCandidate).progressed):
		return DeletionProgressing
	case e.pruner.held != nil, has((*pruneCandidate).refused):
		return DeletionRefused
	case has(func(c *pruneCandidate) bool { return c.problem != nil && c.problem.reason == ReasonConnecting }):
		return DeletionProgressing
	case has(func(c *pruneCandidate) bool { return c.pending() && c.action != awaitDeletion }):
		return DeletionBlocked
	}
	return DeletionFinalizing
}

// progressed reports whether this reconcile has deleted or released the object, or has found it gone.
func (c *pruneCandidate) progressed() bool {
	return c.deleted || c.released || c.action == dropEntry && c.problem == nil
}

// refused reports whether the object cannot be read or removed, as opposed to waiting for its turn.
func (c *pruneCandidate) refused() bool {
	return c.problem != nil && c.problem.reason != ReasonConnecting && (c.problem.reason.IsFailure() || c.live == nil || c.removalErr != nil)
}
