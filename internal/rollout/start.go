package rollout

import "slices"

// startClusters gives out the revision where the gate is open, and the last good one to those that need it behind a closed gate.
func (p *planner) startClusters() {
	for i, stage := range p.in.Policy.Stages {
		members, limit := slices.Clone(p.stages[i]), max(stage.MaxConcurrent.Of(len(p.stages[i])), 1)
		// Those that have a revision which was never proven go first, so that an edit in mid-rollout exposes no further cluster.
		slices.SortStableFunc(members, func(a, b *member) int { return p.startOrder(a) - p.startOrder(b) })
		record, opened := p.Record.Stages[stage.Name]
		open := p.Record.Proven() || record.Passed || opened && i == p.current
		newest := Assignment{Version: p.Record.Version, Stage: stage.Name, LastGood: p.Record.LastGood}
		slots := slots{limit: limit, members: members, busy: map[string]int{}}
		for _, m := range members {
			_, assigned := p.Assign[m.ID]
			switch {
			case m.Held != "" && m.Bundle == nil && m.Former != nil:
				p.Assign[m.ID] = *m.Former
			case assigned || m.standing == skipped || m.is(Deleting):
			case m.wasRefused(newest.Revision) && open && !p.in.Policy.Paused && !p.in.Frozen && !p.Record.Halt.RolledBack:
				// It counts as failed, so it takes no slot, and only another attempt can end the halt that it causes.
				p.Assign[m.ID] = newest
			case m.has(newest.Revision):
			case open && !p.isStopped() && m.Dependency == "":
				if slots.take(newest.Revision) {
					p.Assign[m.ID] = newest
				}
			case p.needsLastGood(m) && (m.wasRefused(p.Record.LastGood.Revision) || slots.take(p.Record.LastGood.Revision)):
				p.Assign[m.ID] = Assignment{Version: p.Record.LastGood, LastGood: p.Record.LastGood}
			}
		}
	}
}

func (p *planner) startOrder(m *member) int {
	if m.Bundle != nil && m.Bundle.Serial > p.Record.LastGood.Serial {
		return 0
	}
	return 1
}

// needsLastGood reports whether a cluster has nothing, or has missed the rollout of the last good revision.
func (p *planner) needsLastGood(m *member) bool {
	good := p.Record.LastGood
	switch {
	case good.Revision == "" || p.in.LastGoodLost || m.DependencyDown:
		return false
	case m.Bundle == nil:
		return true
	}
	return !p.in.Policy.Paused && m.Dependency == "" && !m.has(good.Revision) && m.Bundle.Serial < good.Serial
}

// slots limits how many clusters of one stage are busy with each revision. A cluster that
// is unhealthy with an earlier revision thus cannot keep the one that mends it from starting.
type slots struct {
	limit   int
	members []*member
	busy    map[string]int
}

func (s slots) take(revision string) bool {
	if _, counted := s.busy[revision]; !counted {
		s.busy[revision] = 0
		for _, m := range s.members {
			if m.standing != skipped && m.standing != failed && m.has(revision) && m.isBusy() {
				s.busy[revision]++
			}
		}
	}
	s.busy[revision]++
	return s.busy[revision] <= s.limit
}
