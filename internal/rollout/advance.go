package rollout

import (
	"slices"
	"time"
)

// advance opens and passes stages as far as their gates allow. After the last one the revision is the last good one.
func (p *planner) advance() {
	stages := p.in.Policy.Stages
	if p.current = len(stages); p.Record.Proven() {
		return
	}
	for i, stage := range stages {
		if p.Record.Stages[stage.Name].Passed || p.isSkipped(i) {
			continue
		}
		if p.Record.Halt.RolledBack || !p.open(i) || !p.pass(i) {
			p.current, p.Stage = i, stage.Name
			return
		}
	}
	if p.NoneIsPresent = count(p.selected, skipped) == len(p.selected); p.isStopped() || count(p.selected, inFlight) > 0 || count(p.selected, done) == 0 {
		return
	}
	p.Record.LastGood = p.Record.Version
}

// isSkipped reports whether a stage has no cluster. Once the rollout has gone past it, a cluster that joins it counts only when it is present.
func (p *planner) isSkipped(stage int) bool {
	members := p.stages[stage]
	if len(members) == 0 {
		return true
	}
	isOpen := func(s Stage) bool {
		_, opened := p.Record.Stages[s.Name]
		return opened
	}
	stages := p.in.Policy.Stages
	return !isOpen(stages[stage]) && count(members, skipped) == len(members) && slices.ContainsFunc(stages[stage+1:], isOpen)
}

// open reports whether a stage's gate is open, and opens it if it may.
func (p *planner) open(position int) bool {
	stage := p.in.Policy.Stages[position]
	if _, opened := p.Record.Stages[stage.Name]; opened {
		return true
	}
	if stage.Approval && !slices.Contains(p.in.Approved, stage.Name) {
		p.Phase = AwaitingApproval
		return false
	}
	// A cluster of an earlier stage may have become unhealthy since that has passed.
	if p.isStopped() || count(slices.Concat(p.stages[:position]...), inFlight) > 0 {
		return false
	}
	p.Record.Stages[stage.Name] = StageRecord{}
	return true
}

// pass reports whether an open stage has proven the revision, and keeps the time of its soak.
func (p *planner) pass(position int) bool {
	stage, members := p.in.Policy.Stages[position], p.stages[position]
	record := p.Record.Stages[stage.Name]
	defer func() { p.Record.Stages[stage.Name] = record }()

	p.NoneIsPresent = count(members, skipped) == len(members)
	unhealthy := slices.ContainsFunc(members, func(m *member) bool { return m.standing == inFlight && m.is(Unhealthy) })
	if p.NoneIsPresent || unhealthy || count(members, behind) > 0 || p.isHalted() {
		record.HealthySince = time.Time{}
		return false
	}
	// A bundle that only has to report again, as after a restore, keeps the stage from passing and does not restart its soak.
	reported := count(members, inFlight) == 0
	if record.HealthySince.IsZero() && reported {
		record.HealthySince = p.in.Now
	}
	if until := record.HealthySince.Add(stage.Soak); p.in.Now.Before(until) {
		p.Phase, p.SoakUntil = Soaking, until
		p.wakeAt(until)
		return false
	}
	if reported && !p.isStopped() {
		record = StageRecord{Passed: true}
	}
	return record.Passed
}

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
			case assigned || m.standing == skipped || m.is(Deleting):
			case m.wasRefused(newest.Revision) && open && !p.in.Policy.Paused && !p.Record.Halt.RolledBack:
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
