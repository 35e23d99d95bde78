package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

func rankOf(id string) uint64 {
	sum := sha256.Sum256([]byte(id))
	return binary.BigEndian.Uint64(sum[:])
}

func sortByRank(members []*member) {
	slices.SortFunc(members, func(a, b *member) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.ID, b.ID)) })
}

// assignStages puts each selected cluster in the first stage that takes it.
func (p *planner) assignStages() {
	stages, taken := p.in.Policy.Stages, map[*member]bool{}
	p.stages = make([][]*member, len(stages))
	for i, stage := range stages {
		matching := slices.DeleteFunc(slices.Clone(p.selected), func(m *member) bool { return stage.ByLabel && !slices.Contains(m.Matches, i) })
		size := max(stage.Share.Of(len(matching)), 1)
		members := slices.DeleteFunc(matching, func(m *member) bool { return taken[m] || p.awaitsLaterApproval(m, i) })
		if stage.Share != (Amount{}) && p.Record.Stages[stage.Name].Passed && !p.Record.Proven() {
			// Filling it up would take a cluster past the gate of its own stage.
			members = slices.DeleteFunc(members, func(m *member) bool { return p.reluctance(m, i) >= 0 })
		}
		if stage.Share != (Amount{}) && len(members) > size {
			slices.SortStableFunc(members, func(a, b *member) int { return p.reluctance(a, i) - p.reluctance(b, i) })
			members = members[:size]
		}
		for _, m := range members {
			m.stage, taken[m] = i, true
		}
	}
	for _, m := range p.selected {
		p.stages[m.stage] = append(p.stages[m.stage], m)
	}
}

// awaitsLaterApproval reports whether a stage without a selector must leave a cluster to a later stage, which selects it and needs an approval.
// A cluster that has come through this stage's gate stays in it.
func (p *planner) awaitsLaterApproval(m *member, stage int) bool {
	stages := p.in.Policy.Stages
	return !stages[stage].ByLabel && p.reluctance(m, stage) >= 0 &&
		slices.ContainsFunc(m.Matches, func(other int) bool { return other > stage && stages[other].Approval })
}

// reluctance orders the candidates for a stage that takes a share. Those that have come through its gate
// stay in it, or a changing fleet would let more than the share through. It then prefers the clusters that
// no later stage names by label, and among them those that can prove something.
func (p *planner) reluctance(m *member, stage int) int {
	const cannotProve, namedLater, admittedElsewhere = 1, 2, 4
	reluctance := 0
	if m.Bundle != nil && m.Bundle.Version == p.Record.Version && m.Bundle.Stage != "" {
		if m.Bundle.Stage == p.in.Policy.Stages[stage].Name {
			return -1
		}
		reluctance += admittedElsewhere
	}
	if slices.ContainsFunc(m.Matches, func(other int) bool { return other > stage }) {
		reluctance += namedLater
	}
	if m.isSkipped() {
		reluctance += cannotProve
	}
	return reluctance
}
