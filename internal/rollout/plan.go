package rollout

import (
	"time"
)

// A Phase says where a rollout stands. Each has the name that users see.
type Phase string

// The phases.
const (
	Progressing      Phase = "Progressing"
	Soaking          Phase = "Soaking"
	AwaitingApproval Phase = "AwaitingApproval"
	Paused           Phase = "Paused"
	Halted           Phase = "Halted"
	RolledBack       Phase = "RolledBack"
	Complete         Phase = "Complete"
)

// A Plan says what to do now, and where the rollout stands.
type Plan struct {
	Record Record
	// Assign holds the bundles to create or change, by cluster.
	Assign map[string]Assignment
	// Remove names the clusters whose bundles are to be deleted.
	Remove []string
	// Renamed names the leaving clusters that stay under another name. Their objects must stay too.
	Renamed []string
	// RemovalsLeft counts the leaving clusters whose removal was not decided before. RemovalHeld means that it needs an approval.
	RemovalsLeft int
	RemovalHeld  bool
	// WakeAt is when the plan changes although no input does, or zero.
	WakeAt time.Time

	Phase Phase
	// Stage is the one that the rollout has reached, if it is not complete.
	Stage string
	// NoneIsPresent means that the rollout waits for a cluster that could prove the revision.
	NoneIsPresent bool
	// StageEmptied means that it waits because all clusters of the stage have left.
	StageEmptied bool
	SoakUntil    time.Time
	// LastGoodLost is that of the Input.
	LastGoodLost bool

	Summary
}

// A standing is where a selected cluster stands with the revision that is being rolled out.
type standing int

const (
	// skipped means absent, held or a duplicate.
	skipped standing = iota
	behind
	inFlight
	done
	failed
)

// A member is a Cluster with what the planner has derived.
type member struct {
	Cluster

	// rank orders the clusters at random, and the same way in every fleet.
	rank     uint64
	stage    int
	standing standing
}

func (m *member) has(revision string) bool { return m.Bundle != nil && m.Bundle.Revision == revision }

func (m *member) is(state State) bool { return m.Bundle != nil && m.Bundle.State == state }

func (m *member) wasRefused(revision string) bool {
	return m.Refusal != nil && m.Refusal.Revision == revision
}

func (m *member) isSkipped() bool { return m.Absent != "" || m.Held != "" || m.is(Duplicate) }

// isBusy reports whether its bundle is still working on what it was given.
func (m *member) isBusy() bool { return m.is(Unreported) || m.is(Applying) || m.is(Unhealthy) }

type planner struct {
	Plan

	in Input
	// selected are in the order of their rank, and so are the members of each stage.
	selected, leaving []*member
	stages            [][]*member
	// current is the position of the first stage that has not passed, or one beyond the last.
	current int
}

// Next returns what to do now. It changes nothing that in refers to.
func Next(in Input) Plan {
	p := &planner{in: in, Plan: Plan{Record: in.Record.next(in), Assign: map[string]Assignment{}, LastGoodLost: in.LastGoodLost}}
	for _, c := range in.Clusters {
		if m := (&member{Cluster: c, rank: rankOf(c.ID)}); c.Leaving {
			p.leaving = append(p.leaving, m)
		} else {
			p.selected = append(p.selected, m)
		}
	}
	sortByRank(p.selected)
	sortByRank(p.leaving)
	p.assignStages()
	p.planRemovals()
	for _, m := range p.selected {
		m.standing = p.standingOf(m)
	}
	p.checkFailures()
	p.advance()
	p.startClusters()
	p.setPhase()
	p.summarize()
	return p.Plan
}

func (p *planner) standingOf(m *member) standing {
	switch revision := p.Record.Revision; {
	case m.isSkipped():
		return skipped
	case m.wasRefused(revision):
		return failed
	case !m.has(revision) || m.is(Deleting):
		return behind
	case m.is(Healthy):
		return done
	case m.Bundle.State.isFailure():
		return failed
	}
	return inFlight
}

func count(members []*member, wanted standing) (n int) {
	for _, m := range members {
		if m.standing == wanted {
			n++
		}
	}
	return n
}

// isStopped reports whether no further cluster may get the revision.
func (p *planner) isStopped() bool { return p.in.Policy.Paused || p.in.Frozen || p.isHalted() }

func (p *planner) wakeAt(t time.Time) {
	if p.WakeAt.IsZero() || t.Before(p.WakeAt) {
		p.WakeAt = t
	}
}

// setPhase overrides the phase that advance has found with any that says more.
func (p *planner) setPhase() {
	switch proven, waiting := p.Record.Proven(), count(p.selected, behind); {
	case p.Record.Halt.RolledBack:
		p.Phase = RolledBack
	case p.isHalted():
		p.Phase = Halted
	case p.in.Policy.Paused && (!proven || waiting > 0):
		p.Phase = Paused
	case proven && waiting+count(p.selected, inFlight) == 0:
		p.Phase = Complete
	case p.Phase == "":
		p.Phase = Progressing
	}
}
