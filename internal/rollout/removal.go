package rollout

import (
	"slices"
	"time"
)

// RemovalWindow is how long a removal counts against the budget of the next, unless the spec is edited in between.
const RemovalWindow = 5 * time.Minute

// planRemovals decides about the bundles of the clusters that have left.
func (p *planner) planRemovals() {
	staying, successors := 0, map[string][]*member{}
	for _, m := range p.selected {
		if m.Bundle != nil {
			staying++
		}
		if m.Address != "" && m.Absent == "" {
			successors[m.Address] = append(successors[m.Address], m)
		}
	}
	var budgeted []*member
	for _, m := range p.leaving {
		if m.Held != "" && !m.Deleted && !m.Bundle.Removed {
			staying++
			continue
		}
		if m.Bundle.Removed {
			p.Remove = append(p.Remove, m.ID)
			continue
		}
		wait, renamed := p.findSuccessor(m, successors[m.Address])
		switch p.RemovalsLeft++; {
		case wait:
			staying++
		case renamed:
			p.Renamed = append(p.Renamed, m.ID)
			p.remove(m)
		default:
			budgeted = append(budgeted, m)
		}
	}
	if p.RemovalHeld = p.exceedsBudget(len(budgeted), staying); !p.RemovalHeld {
		for _, m := range budgeted {
			p.remove(m)
		}
	}
}

// remove lets a cluster whose resource is being deleted go during a pause too, as it cannot be cleaned up later.
func (p *planner) remove(m *member) {
	if p.in.RemovalSettled && (!p.in.Policy.Paused || m.Deleted) {
		p.Remove = append(p.Remove, m.ID)
	}
}

// findSuccessor tells whether a leaving resource's cluster stays under another name. That shows when its own bundle, or that of
// another resource with its address, is a duplicate. Such a resource first gets the old one's revision, and is waited for.
func (p *planner) findSuccessor(old *member, candidates []*member) (wait, renamed bool) {
	if old.is(Duplicate) {
		return false, true
	}
	for _, m := range candidates {
		_, assigned := p.Assign[m.ID]
		if (m.Bundle == nil || m.is(Duplicate) && m.Bundle.Serial < old.Bundle.Serial && !m.has(old.Bundle.Revision)) && !assigned && !p.wasRolledBack(old) {
			p.Assign[m.ID] = old.Bundle.Assignment
			return true, false
		}
		if m.is(Duplicate) {
			return false, true
		}
	}
	unreported := func(m *member) bool { return m.is(Unreported) && m.Absent == "" }
	return slices.ContainsFunc(candidates, unreported) || len(candidates) > 0 && unreported(old), false
}

func (p *planner) wasRolledBack(m *member) bool {
	return p.Record.Halt.RolledBack && m.has(p.Record.Revision)
}

// exceedsBudget reports whether the removal of some bundles needs an approval, and keeps the RemovalRecord.
func (p *planner) exceedsBudget(leaving, staying int) bool {
	record := &p.Record.Removal
	switch pending := record.Fleet > 0 && record.EndedAt.IsZero(); {
	case leaving == 0 && pending && p.in.RemovalApproved:
		*record = RemovalRecord{}
	case leaving == 0 && pending:
		record.EndedAt, record.Generation = p.in.Now, p.in.Generation
	case leaving == 0, pending:
	case record.Fleet > 0 && record.Generation == p.in.Generation && p.in.Now.Sub(record.EndedAt) < RemovalWindow:
		*record = RemovalRecord{Fleet: max(record.Fleet, leaving+staying)}
	default:
		// The size is fixed now, so that clusters which join by the same mistake do not dilute the share.
		*record = RemovalRecord{Fleet: leaving + staying}
	}
	removed := min(max(leaving, record.Fleet-staying), record.Fleet)
	return leaving > 0 && !p.in.RemovalApproved && 100*removed > p.in.Policy.MaxRemovalPercent*record.Fleet
}
