package rollout

import (
	"cmp"
	"slices"
)

// A Summary describes the fleet as the Input found it. Its lists are complete, so the caller must cap them.
type Summary struct {
	// These count the selected clusters. Ready and Failed are about whichever revision each has.
	Clusters, Updated, Ready, Failed, Absent, Held int

	Stages []StageSummary
	// Blocking are the clusters that hold the rollout up, with the failed ones first. Skipped are the absent and the held.
	Blocking, Skipped []Note
	// Removing are the clusters that have left and can be cleaned up now.
	Removing []Note
	// OnlyDependencies means that all that blocks is clusters that wait for their dependencies.
	OnlyDependencies bool
	// Changes are all that are left, whether or not they may happen now. Removals come first.
	Changes []Change
}

// A StageState says how far a stage has come. Each has the name that users see.
type StageState string

// The states of a stage.
const (
	StageWaiting StageState = "Waiting"
	StageActive  StageState = "Active"
	StagePassed  StageState = "Passed"
	StageSkipped StageState = "Skipped"
)

// A StageSummary describes one stage.
type StageSummary struct {
	Name           string
	State          StageState
	Clusters, Done int
}

// An Action is what is to happen to a bundle. Each has the name that users see.
type Action string

// The actions.
const (
	Create Action = "Create"
	Update Action = "Update"
	Delete Action = "Delete"
)

// A Change is an Action on one cluster's bundle.
type Change struct {
	Action         Action
	Cluster, Stage string
}

func (p *planner) summarize() {
	for _, m := range sortedByID(p.leaving) {
		if m.Held != "" && !m.Deleted && !m.Bundle.Removed {
			p.Skipped = append(p.Skipped, p.noteOn(m))
			continue
		}
		p.Changes = append(p.Changes, Change{Action: Delete, Cluster: m.ID})
		switch {
		case !m.Bundle.Removed:
			if p.Removing = append(p.Removing, Note{Cluster: m.ID}); slices.Contains(p.Record.Halt.Clusters, m.ID) {
				p.Blocking = append(p.Blocking, p.noteOn(m))
			}
		case m.Absent != "":
			p.Skipped = append(p.Skipped, p.noteOn(m))
		default:
			p.Removing = append(p.Removing, p.noteOn(m))
		}
	}
	var waiting []Note
	dependents := 0
	for i, stage := range p.in.Policy.Stages {
		p.Stages = append(p.Stages, StageSummary{stage.Name, p.stateOfStage(i), len(p.stages[i]), count(p.stages[i], done)})
		for _, m := range sortedByID(p.stages[i]) {
			p.countCluster(m)
			switch {
			case p.hasFailed(m), m.Absent != "" && m.Held == "" && slices.Contains(p.Record.Halt.Clusters, m.ID):
				p.Blocking = append(p.Blocking, p.noteOn(m))
			case p.holdsUp(m):
				if waiting = append(waiting, p.noteOn(m)); m.standing == behind && m.Dependency != "" {
					dependents++
				}
			}
			if action := p.actionFor(m); action != "" {
				p.Changes = append(p.Changes, Change{action, m.ID, stage.Name})
			}
		}
	}
	p.Blocking = slices.Concat(p.Blocking, p.Record.Halt.Causes, waiting)
	p.OnlyDependencies = dependents > 0 && dependents == len(p.Blocking) && len(p.Assign) == 0
}

func sortedByID(members []*member) []*member {
	return slices.SortedFunc(slices.Values(members), func(a, b *member) int { return cmp.Compare(a.ID, b.ID) })
}

func (p *planner) stateOfStage(position int) StageState {
	switch {
	case p.Record.Stages[p.in.Policy.Stages[position].Name].Passed:
		return StagePassed
	case p.isSkipped(position) && position != p.current:
		return StageSkipped
	case p.Record.Proven():
		return StagePassed
	case position == p.current:
		return StageActive
	}
	return StageWaiting
}

func (p *planner) countCluster(m *member) {
	p.Clusters++
	if m.has(p.Record.Revision) {
		p.Updated++
	}
	switch {
	case m.Absent != "":
		p.Absent++
	case p.hasFailed(m):
		p.Failed++
	case m.is(Healthy):
		p.Ready++
	}
	if m.Held != "" {
		p.Held++
	}
	if m.standing == skipped {
		p.Skipped = append(p.Skipped, p.noteOn(m))
	}
}

// hasFailed is about whichever revision the cluster has.
func (p *planner) hasFailed(m *member) bool {
	return m.standing != skipped && (m.Refusal != nil || m.Bundle != nil && m.Bundle.State.isFailure())
}

// holdsUp leaves out the clusters that only wait for a slot or a gate.
func (p *planner) holdsUp(m *member) bool {
	switch m.standing {
	case inFlight:
		return true
	case skipped:
		return p.NoneIsPresent && m.stage <= p.current && (m.stage == p.current || p.current == len(p.stages))
	case behind:
		return m.stage <= p.current && (m.Dependency != "" || m.is(Deleting))
	default:
		return false
	}
}

func (p *planner) actionFor(m *member) Action {
	wanted := p.Record.Revision
	if p.Record.Halt.RolledBack {
		wanted = p.Record.LastGood.Revision
	}
	switch {
	case m.Bundle == nil:
		return Create
	case !m.has(wanted):
		return Update
	}
	return ""
}

func (p *planner) noteOn(m *member) Note {
	note := Note{Cluster: m.ID}
	if m.Bundle != nil {
		note.Revision, note.Message = m.Bundle.Revision, m.Bundle.Message
	}
	switch {
	case m.Absent != "" || m.Held != "":
		note.Message = cmp.Or(m.Absent, m.Held)
	case m.Refusal != nil:
		note.Message = m.Refusal.Message
	case m.standing == behind && !m.Leaving && !m.is(Deleting) && !p.hasFailed(m):
		note.Message = m.Dependency
	}
	return note
}
