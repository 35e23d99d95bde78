package live

import (
	"strings"

	"github.com/providerclusters/provider-clusters/internal/bundle"
)

// holdBehindBlockers marks the changes as held that would wait for an object or hook which cannot be applied.
// It comes last, because another bundle of the diff can cause or cure a refusal.
func (c *comparison) holdBehindBlockers() {
	var blockers []int
	for i, change := range c.Changes {
		if change.Failed || change.Held || c.orders[i].LacksPrerequisite {
			blockers = append(blockers, i)
		}
	}
	// A change that is held may hold others in turn.
	for next := 0; next < len(blockers); next++ {
		blocker := blockers[next]
		for i := range c.Changes {
			if change := &c.Changes[i]; !change.Held && !change.Failed && change.Action != bundle.ActionKeep && c.orders[i].WaitsFor(c.orders[blocker]) {
				change.Held, blockers = true, append(blockers, i)
				change.Message = strings.TrimSuffix("it waits until "+c.Changes[blocker].ID().String()+" is applied; "+change.Message, "; ")
			}
		}
	}
}
