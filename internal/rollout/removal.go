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
		if m.Address != "" && m.Absent == "" && m.Held == "" {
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

// findDuplicates marks the clusters whose bundle is in conflict while another resource with the same address has one that is not.
func (p *planner) findDuplicates() {
	settled := map[string]bool{}
	for _, m := range slices.Concat(p.selected, p.leaving) {
		settled[m.Address] = settled[m.Address] || m.Address != "" && m.Bundle != nil && !m.is(Conflicting)
	}
	for _, m := range p.selected {
		m.duplicate = m.is(Conflicting) && settled[m.Address]
	}
}

// findSuccessor tells whether a leaving resource's cluster stays under another name. That shows when the bundle of another
// resource with its address claims its objects. Such a resource gets the old one's revision, and must be waited for.
func (p *planner) findSuccessor(old *member, candidates []*member) (wait, renamed bool) {
	if slices.ContainsFunc(candidates, func(m *member) bool { return m.duplicate }) {
		return false, true
	}
	for _, m := range candidates {
		if _, assigned := p.Assign[m.ID]; m.Bundle == nil && !assigned && !p.wasRolledBack(old) {
			p.Assign[m.ID] = old.Bundle.Assignment
			return true, false
		}
	}
	return slices.ContainsFunc(candidates, func(m *member) bool { return m.is(Unreported) }), false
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
