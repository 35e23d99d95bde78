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
	p.noteOccupiedStages()
	for i, stage := range stages {
		if p.Record.Stages[stage.Name].Passed || p.isSkipped(i) {
			continue
		}
		if len(p.stages[i]) == 0 {
			p.awaitEmptiedStage(i)
			return
		}
		if p.Record.Halt.RolledBack || !p.open(i) || !p.pass(i) {
			p.current, p.Stage = i, stage.Name
			return
		}
	}
	if p.NoneIsPresent = count(p.selected, skipped) == len(p.selected); p.isStopped() || count(p.selected, inFlight) > 0 || count(p.selected, done) == 0 {
		return
	}
	p.Record.LastGood, p.Record.Occupied, p.Record.Waived = p.Record.Version, nil, nil
}

// isSkipped reports whether a stage has no cluster. Once the rollout has gone past it, a cluster that joins it counts only when it is present.
func (p *planner) isSkipped(stage int) bool {
	members := p.stages[stage]
	if len(members) == 0 {
		return p.Record.Proven() || !p.stillGuards(stage)
	}
	isOpen := func(s Stage) bool {
		_, opened := p.Record.Stages[s.Name]
		return opened
	}
	stages := p.in.Policy.Stages
	return !isOpen(stages[stage]) && count(members, skipped) == len(members) && slices.ContainsFunc(stages[stage+1:], isOpen)
}

func (p *planner) noteOccupiedStages() {
	var occupied, waived []string
	for i, stage := range p.in.Policy.Stages {
		if _, opened := p.Record.Stages[stage.Name]; opened || len(p.stages[i]) > 0 || slices.Contains(p.Record.Occupied, stage.Name) {
			occupied = append(occupied, stage.Name)
		}
		// The next approval may overwrite the annotation.
		if len(p.stages[i]) == 0 && (slices.Contains(p.in.Approved, stage.Name+SkipSuffix) || slices.Contains(p.Record.Waived, stage.Name)) {
			waived = append(waived, stage.Name)
		}
	}
	p.Record.Occupied, p.Record.Waived = occupied, waived
}

// stillGuards reports whether an empty stage must not be skipped unasked. Its clusters may be back in a moment, after a restore
// or a mistake in their labels. That matters if it has an approval or a soak, or if it would be the first to try the revision.
func (p *planner) stillGuards(position int) bool {
	stages := p.in.Policy.Stages
	stage := stages[position]
	// Any cluster whose removal is not decided yet may be one of this stage.
	if p.RemovalsLeft == 0 && !slices.Contains(p.Record.Occupied, stage.Name) || slices.Contains(p.Record.Waived, stage.Name) {
		return false
	}
	_, opened := p.Record.Stages[stage.Name]
	unapproved := stage.Approval && !opened && !slices.Contains(p.in.Approved, stage.Name)
	tried := slices.ContainsFunc(stages, func(s Stage) bool { return p.Record.Stages[s.Name].Passed })
	return unapproved || stage.Soak > 0 || !tried && position < len(stages)-1
}

func (p *planner) awaitEmptiedStage(position int) {
	name := p.in.Policy.Stages[position].Name
	p.current, p.Stage, p.StageEmptied = position, name, true
	if _, opened := p.Record.Stages[name]; opened {
		p.Record.Stages[name] = StageRecord{}
	}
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
