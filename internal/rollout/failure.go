package rollout

import (
	"slices"
	"time"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const (
	// RollbackGrace is how long a rollout stays halted before it rolls back for failures that a retry may overcome.
	RollbackGrace = 15 * time.Second

	// spareFailures is how many clusters a Halt lists beyond those that it takes to halt.
	spareFailures = 50
	maxCauses     = 5
	maxCauseBytes = 600
)

func (p *planner) isHalted() bool { return p.Record.Halt.RolledBack || !p.Record.Halt.Since.IsZero() }

// checkFailures halts the rollout, lets it go on, or rolls it back. A revision that has passed every stage is past all that.
func (p *planner) checkFailures() {
	halt := &p.Record.Halt
	if !p.Record.Proven() && !halt.RolledBack {
		p.updateHalt()
	}
	if !halt.RolledBack || p.in.LastGoodLost {
		return
	}
	back := Assignment{Version: p.Record.LastGood, LastGood: p.Record.LastGood, RolledBackFrom: p.Record.Version}
	for _, m := range slices.Concat(p.selected, p.leaving) {
		// That includes an earlier revision that this one was to mend, and an absent cluster, which would apply it on its return.
		unproven := m.has(p.Record.Revision) || m.Bundle != nil && m.Bundle.Serial > back.Serial && !m.has(back.Revision)
		if unproven && m.Held == "" && !m.is(Deleting) && !m.Bundle.Removed && !slices.Contains(p.Remove, m.ID) {
			p.Assign[m.ID] = back
		}
	}
}

func (p *planner) updateHalt() {
	halt, budget := &p.Record.Halt, p.failureBudget()
	var suspects, failures []*member
	// A cluster that is leaving counts until its removal is decided, as its labels may have been changed by mistake.
	undecided := slices.DeleteFunc(slices.Clone(p.leaving), func(m *member) bool { return m.Bundle.Removed })
	for _, m := range slices.Concat(p.selected, undecided) {
		// A cluster that has halted the rollout must prove that it has recovered. The revision may be why it no longer answers.
		unrecovered := m.Held == "" && m.has(p.Record.Revision) && !m.is(Duplicate) && m.standing != done && slices.Contains(halt.Clusters, m.ID)
		if m.standing == failed {
			failures = append(failures, m)
		}
		if m.standing == failed || unrecovered {
			suspects = append(suspects, m)
		}
	}
	if len(suspects) <= budget {
		*halt = Halt{}
		return
	}
	if halt.Since.IsZero() {
		halt.Since = p.in.Now
	}
	halt.Clusters = nil
	for _, m := range suspects[:min(len(suspects), budget+spareFailures)] {
		halt.Clusters = append(halt.Clusters, m.ID)
	}
	if len(failures) > budget && p.mayRollBack(failures, budget) {
		*halt = Halt{RolledBack: true}
		for _, m := range failures[:min(len(failures), maxCauses)] {
			cause := p.noteOn(m)
			cause.Message = abbreviate.Text(cause.Message, maxCauseBytes)
			halt.Causes = append(halt.Causes, cause)
		}
	}
}

// failureBudget is the policy's, unless the revision has failed on every cluster that could have proven it.
// A budget that is meant for a large fleet must not let it past a single canary.
func (p *planner) failureBudget() int {
	for i, members := range p.stages {
		record, opened := p.Record.Stages[p.in.Policy.Stages[i].Name]
		if record.Passed {
			break
		}
		allFailed := count(members, failed) > 0 && count(members, failed)+count(members, skipped) == len(members)
		if opened && allFailed && count(p.selected, done) == 0 {
			return 0
		}
	}
	return p.in.Policy.MaxFailures.Of(len(p.selected))
}

func (p *planner) mayRollBack(failures []*member, budget int) bool {
	if policy := p.in.Policy; !policy.Rollback || policy.Paused || p.Record.LastGood.Revision == "" || p.in.LastGoodLost {
		return false
	}
	final := slices.DeleteFunc(slices.Clone(failures), func(m *member) bool { return !m.has(p.Record.Revision) || !m.is(Failed) })
	if due := p.Record.Halt.Since.Add(RollbackGrace); len(final) <= budget && p.in.Now.Before(due) {
		p.wakeAt(due)
		return false
	}
	return true
}
