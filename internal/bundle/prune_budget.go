package bundle

import (
	"fmt"
	"strings"
)

// A pruneBudget decides whether a prune looks like an accident, and so must wait for a user's approval.
type pruneBudget struct {
	// deletes is how many objects the prune would delete.
	deletes int
	// objectsBefore is how many the bundle had before the render changed, and rendered how many it has now.
	objectsBefore, rendered int
	// vanishedSources names the optional sources that the last render used and that no longer exist.
	vanishedSources []string
}

// whyHeld says why the prune needs an approval. It is empty if the prune may go ahead.
func (b pruneBudget) whyHeld(policy PrunePolicy) string {
	before := max(b.objectsBefore, b.deletes)
	switch {
	case b.deletes == 0:
		return ""
	case len(b.vanishedSources) > 0:
		return "an optional source has vanished (" + strings.Join(b.vanishedSources, ", ") + ")"
	case b.rendered == 0 && !policy.AllowEmpty:
		return "the render is empty, and prune.allowEmpty is not set"
	case policy.MaxPercent != nil && 100*b.deletes > int(*policy.MaxPercent)*before:
		return fmt.Sprintf("%d of %d objects are more than prune.maxPercent (%d)", b.deletes, before, *policy.MaxPercent)
	}
	return ""
}
