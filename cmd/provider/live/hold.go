package live

import (
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/bundle"
)

// holdBehindBlockers marks the changes as held that would wait for an object which cannot be applied.
// It comes last, because another bundle of the diff can cause or cure a refusal.
func (c *comparison) holdBehindBlockers() {
	var blockers []int
	for i, change := range c.Changes {
		if c.rendered.Has(change.ID()) && (change.Failed || change.Held || c.orders[i].LacksPrerequisite) {
			blockers = append(blockers, i)
		}
	}
	for i := range c.Changes {
		change := &c.Changes[i]
		if change.Held || change.Failed || change.Action == bundle.ActionKeep {
			continue
		}
		if at := slices.IndexFunc(blockers, func(b int) bool { return c.orders[i].WaitsFor(c.orders[b]) }); at >= 0 {
			change.Held = true
			change.Message = strings.TrimSuffix("it waits until "+c.Changes[blockers[at]].ID().String()+" is applied; "+change.Message, "; ")
		}
	}
}
