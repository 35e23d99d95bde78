package manifestbundle

import (
	"fmt"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// A cull is a prune as its budget sees it.
type cull struct {
	// deletes is how many objects it deletes, of the bundle's number before the change. rendered is how many are wanted now.
	deletes, before, rendered int
	// vanished names the optional sources that the last render used and that no longer exist.
	vanished []string
}

// objection says why a prune needs an approval, or nothing if it needs none.
func (c cull) objection(policy *v1alpha1.PrunePolicy) string {
	if policy == nil {
		policy = &v1alpha1.PrunePolicy{}
	}
	before := max(c.before, c.deletes)
	switch {
	case c.deletes == 0:
		return ""
	case len(c.vanished) > 0:
		return "an optional source has vanished (" + strings.Join(c.vanished, ", ") + ")"
	case c.rendered == 0 && !policy.AllowEmpty:
		return "the render is empty, and prune.allowEmpty is not set"
	case policy.MaxPercent != nil && 100*c.deletes > int(*policy.MaxPercent)*before:
		return fmt.Sprintf("%d of %d objects are more than prune.maxPercent (%d)", c.deletes, before, *policy.MaxPercent)
	}
	return ""
}
