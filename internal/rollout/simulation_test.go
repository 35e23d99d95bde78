package rollout

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// A simulation is a fleet, the bundles on it and a controller that may be killed between any two writes.
// It checks each plan against what it has itself seen happen, and not against the planner's record.
type simulation struct {
	t      *testing.T
	random *rand.Rand
	in     Input
	// stored is the saved record.
	stored   []byte
	clusters map[string]*Cluster
	created  int
	// bad holds the revisions that fail on every cluster.
	bad map[string]bool

	// These are reset when a rollout starts. proof has, for each stage, since when a cluster of it has been healthy with the revision.
	version    Version
	proof      map[string]time.Time
	approved   map[string]bool
	rolledBack bool
	// occupied holds the stages that have had a cluster.
	occupied map[string]bool
	// good holds the revisions that have ever completed.
	good map[string]bool
	log  []string
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	t.Helper()
	s := &simulation{t: t, random: rand.New(rand.NewPCG(seed, 17)), clusters: map[string]*Cluster{}, bad: map[string]bool{}, good: map[string]bool{}}
	policy := Policy{MaxFailures: Amount{Value: s.random.IntN(3) / 2}, Rollback: s.random.IntN(2) == 0, MaxRemovalPercent: 50}
	for i := range s.random.IntN(4) {
		stage := Stage{
			Name: fmt.Sprint("s", i), ByLabel: s.random.IntN(3) > 0, MaxConcurrent: Amount{Value: 1 + s.random.IntN(2)},
			Soak: time.Duration(s.random.IntN(2)) * time.Minute, Approval: s.random.IntN(3) == 0,
		}
		if !stage.ByLabel {
			stage.Share = Amount{25, true}
		}
		policy.Stages = append(policy.Stages, stage)
	}
	policy.Stages = append(policy.Stages, Stage{Name: "rest", MaxConcurrent: Amount{50, true}})
	s.stored = []byte("{}")
	s.in = Input{Now: time.Unix(1e9, 0).UTC(), Revision: "r0", Policy: policy, RemovalSettled: true}
	for range 2 + s.random.IntN(8) {
		s.join()
	}
	return s
}

func (s *simulation) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *simulation) failf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("%s\npolicy: %+v\nrecord: %s\n%s", fmt.Sprintf(format, args...), s.in.Policy, s.stored, strings.Join(s.log[max(0, len(s.log)-40):], "\n"))
}

func (s *simulation) randomMatches() []int {
	if i := s.random.IntN(len(s.in.Policy.Stages)); s.in.Policy.Stages[i].ByLabel {
		return []int{i}
	}
	return nil
}

func (s *simulation) join() {
	s.created++
	c := &Cluster{ID: fmt.Sprint("c", s.created), Matches: s.randomMatches()}
	s.clusters[c.ID] = c
	s.note("%s joins, matching %v", c.ID, c.Matches)
}

func (s *simulation) sorted() (clusters []*Cluster) {
	for _, id := range slices.Sorted(maps.Keys(s.clusters)) {
		clusters = append(clusters, s.clusters[id])
	}
	return clusters
}

// disturb makes one random thing happen.
func (s *simulation) disturb() {
	all := s.sorted()
	if len(all) == 0 {
		s.join()
		return
	}
	c := all[s.random.IntN(len(all))]
	toggle := func(reason *string) { *reason = map[bool]string{true: "why"}[*reason == ""] }
	switch event := s.random.IntN(40); event {
	case 0, 1:
		s.join()
	case 2:
		if c.Leaving = !c.Leaving; c.Bundle == nil {
			delete(s.clusters, c.ID)
		}
	case 3, 4:
		toggle(&c.Absent)
	case 5:
		toggle(&c.Held)
	case 6:
		c.Matches = s.randomMatches()
	case 7:
		s.in.Revision = fmt.Sprint("r", len(s.bad)+1)
		s.bad[s.in.Revision], s.in.Approved = s.random.IntN(3) == 0, nil
	case 8:
		s.in.Policy.Paused = !s.in.Policy.Paused && s.random.IntN(2) == 0
	case 9, 10, 11:
		s.in.Approved = []string{s.in.Policy.Stages[s.random.IntN(len(s.in.Policy.Stages))].Name}
	case 12:
		if c.Bundle != nil && c.Bundle.State == Healthy {
			c.Bundle.State = []State{Unhealthy, Failing, Failed}[s.random.IntN(3)]
		}
	case 13:
		s.note("a restore drops every status")
		for _, c := range all {
			if c.Bundle != nil && c.Bundle.State != Deleting {
				c.Bundle.State = Unreported
			}
		}
	case 14, 15, 16:
		s.in.Now = s.in.Now.Add(40 * time.Second)
	default:
		s.progress(c)
	}
	s.note("at %s, %s paused=%t approved=%v: %+v %+v", s.in.Now.Format(time.TimeOnly), s.in.Revision, s.in.Policy.Paused, s.in.Approved, *c, c.Bundle)
}

// progress lets a cluster's bundle take its next step.
func (s *simulation) progress(c *Cluster) {
	switch b := c.Bundle; {
	case b == nil || c.Absent != "":
	case b.State == Deleting:
		if c.Bundle = nil; c.Leaving {
			delete(s.clusters, c.ID)
		}
	case b.State == Unreported:
		b.State = Applying
	case s.bad[b.Revision]:
		b.State = Failed
	default:
		b.State = Healthy
	}
}

// reconcile plans, and carries out the first writes of the plan: the record, and then the bundles.
func (s *simulation) reconcile(writes int) Plan {
	s.t.Helper()
	s.in.Clusters = nil
	for _, c := range s.sorted() {
		copied := *c
		if c.Bundle != nil {
			copied.Bundle = new(*c.Bundle)
		}
		s.in.Clusters = append(s.in.Clusters, copied)
	}
	if s.in.Record = (Record{}); json.Unmarshal(s.stored, &s.in.Record) != nil {
		s.failf("the record cannot be read")
	}
	before, _ := json.Marshal(s.in)
	plan := Next(s.in)
	shuffled := s.in
	shuffled.Clusters = slices.Clone(s.in.Clusters)
	s.random.Shuffle(len(shuffled.Clusters), reflect.Swapper(shuffled.Clusters))
	if after, _ := json.Marshal(s.in); string(before) != string(after) || !reflect.DeepEqual(plan, Next(shuffled)) {
		s.failf("Next has changed its input, or depends on the order of the clusters")
	}
	s.note("plan %s %s assign=%v remove=%v, of which %d writes are made", plan.Phase, plan.Stage, plan.Assign, plan.Remove, writes)
	if writes == 0 {
		return plan
	}
	s.check(plan)
	s.stored, _ = json.Marshal(plan.Record)
	for _, c := range s.sorted() {
		assignment, assigned := plan.Assign[c.ID]
		if removed := slices.Contains(plan.Remove, c.ID); assigned || removed {
			if writes--; writes == 0 {
				break
			}
			if removed {
				c.Bundle.Removed, c.Bundle.State = true, Deleting
			} else {
				c.Bundle = &Bundle{Assignment: assignment}
			}
		}
	}
	return plan
}

// stagesOf returns the clusters of each stage, and the stage of each cluster.
func (s *simulation) stagesOf() ([][]*member, map[string]int) {
	p := &planner{in: s.in, Plan: Plan{Record: s.in.Record.next(s.in)}}
	for _, c := range s.in.Clusters {
		if !c.Leaving {
			p.selected = append(p.selected, &member{Cluster: c, rank: rankOf(c.ID)})
		}
	}
	sortByRank(p.selected)
	p.assignStages()
	stageOf := map[string]int{}
	for _, m := range p.selected {
		stageOf[m.ID] = m.stage
	}
	return p.stages, stageOf
}

func isPresent(m *member) bool { return m.Absent == "" && m.Held == "" }

func (s *simulation) check(plan Plan) {
	s.t.Helper()
	revision, policy, before := s.in.Revision, s.in.Policy, s.in.Record
	if s.version.Revision != revision {
		s.version, s.proof, s.approved, s.rolledBack = plan.Record.Version, map[string]time.Time{}, map[string]bool{}, false
		s.occupied = map[string]bool{}
	}
	for _, name := range s.in.Approved {
		s.approved[name] = true
	}
	stages, stageOf := s.stagesOf()
	failures := 0
	for i, members := range stages {
		for _, m := range members {
			if s.occupied[policy.Stages[i].Name] = true; !isPresent(m) || !m.has(revision) {
				continue
			}
			if m.Bundle.State.isFailure() {
				failures++
			}
			if name := policy.Stages[i].Name; s.proof[name].IsZero() && (m.is(Healthy) || m.Bundle.State.isFailure()) {
				s.proof[name] = s.in.Now
			}
		}
	}
	for i, stage := range policy.Stages {
		passedBefore := before.Version == plan.Record.Version && before.Stages[stage.Name].Passed
		passed := plan.Record.Stages[stage.Name].Passed
		switch {
		case passedBefore && !passed:
			s.failf("stage %s is repeated", stage.Name)
		case passed && !passedBefore:
			s.checkPass(stage, stages[i])
		}
	}
	if plan.Record.Proven() && !before.Proven() {
		if s.good[revision] = true; s.bad[revision] {
			s.failf("the bad revision %s has become the last good one", revision)
		}
		for i, stage := range policy.Stages {
			gated := stage.Approval && !s.approved[stage.Name] || stage.Soak > 0 && !plan.Record.Stages[stage.Name].Passed
			if gated && s.occupied[stage.Name] && len(stages[i]) == 0 && !s.approved[stage.Name+SkipSuffix] {
				s.failf("the clusters of stage %s have only had to leave for its gate to be skipped", stage.Name)
			}
		}
	}
	if s.rolledBack && plan.Phase != RolledBack {
		s.failf("a revision that was rolled back is tried again")
	}
	s.rolledBack = plan.Phase == RolledBack
	started := map[int]int{}
	for id, assignment := range plan.Assign {
		c, stage := s.clusters[id], stageOf[id]
		switch rollsBack := assignment.RolledBackFrom != (Version{}); {
		case c.Held != "" || c.Absent != "" && !rollsBack:
			s.failf("%s is held or absent, and is given %v", id, assignment)
		case rollsBack && (c.Bundle.Revision == plan.Record.LastGood.Revision || !policy.Rollback):
			s.failf("%s is rolled back without cause", id)
		case assignment.Revision != revision && !s.good[assignment.Revision]:
			s.failf("%s is given %s, which is neither current nor good", id, assignment.Revision)
		case !rollsBack && c.Bundle != nil && assignment.Serial < c.Bundle.Serial:
			s.failf("%s is taken back to %s", id, assignment.Revision)
		case s.good[assignment.Revision]:
		case policy.Paused || failures > policy.MaxFailures.Value:
			s.failf("%s is started during a pause, or after %d failures", id, failures)
		case policy.Stages[stage].Approval && !s.approved[policy.Stages[stage].Name]:
			s.failf("%s is started without an approval", id)
		case slices.ContainsFunc(c.Matches, func(i int) bool { return policy.Stages[i].Approval && !s.approved[policy.Stages[i].Name] }):
			s.failf("%s is started without the approval of the stage that selects it", id)
		default:
			started[stage]++
			s.checkEarlierStages(plan, stages, stage, id)
		}
	}
	for stage, count := range started {
		for _, m := range stages[stage] {
			if isPresent(m) && m.has(revision) && m.isBusy() {
				count++
			}
		}
		if limit := max(policy.Stages[stage].MaxConcurrent.Of(len(stages[stage])), 1); count > limit {
			s.failf("%d clusters of stage %d are updated at once", count, stage)
		}
	}
	s.checkRemovals(plan)
}

func (s *simulation) checkPass(stage Stage, members []*member) {
	s.t.Helper()
	present := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !isPresent(m) })
	unfinished := slices.ContainsFunc(present, func(m *member) bool { return !m.has(s.in.Revision) || m.isBusy() || m.is(Deleting) })
	since := s.proof[stage.Name]
	if len(present) == 0 || unfinished || since.IsZero() || s.in.Now.Sub(since) < stage.Soak || stage.Approval && !s.approved[stage.Name] {
		s.failf("stage %s has passed without proof", stage.Name)
	}
}

func (s *simulation) checkEarlierStages(plan Plan, stages [][]*member, stage int, id string) {
	s.t.Helper()
	if plan.Record.Stages[s.in.Policy.Stages[stage].Name].Passed {
		return
	}
	for i, members := range stages[:stage] {
		if !plan.Record.Stages[s.in.Policy.Stages[i].Name].Passed && slices.ContainsFunc(members, isPresent) {
			s.failf("%s is started before stage %d has passed", id, i)
		}
	}
}

func (s *simulation) checkRemovals(plan Plan) {
	s.t.Helper()
	bundles, removed := 0, 0
	for _, c := range s.clusters {
		if c.Bundle == nil || c.Bundle.Removed {
			continue
		}
		if bundles++; slices.Contains(plan.Remove, c.ID) {
			if removed++; !c.Leaving || c.Held != "" {
				s.failf("%s is removed", c.ID)
			}
		}
	}
	if 2*removed > max(bundles, plan.Record.Removal.Fleet) && !s.in.RemovalApproved {
		s.failf("%d of %d bundles are removed without an approval", removed, bundles)
	}
}

const allWrites = 1000

// settle ends every disturbance, and checks that the fleet then converges and comes to rest.
func (s *simulation) settle() {
	s.t.Helper()
	s.join()
	s.in.Policy.Paused, s.in.RemovalApproved, s.in.Approved = false, true, []string{"s0", "s1", "s2", "s0" + SkipSuffix, "s1" + SkipSuffix, "s2" + SkipSuffix}
	for _, c := range s.clusters {
		c.Absent, c.Held = "", ""
	}
	var plan Plan
	for range 60 {
		for _, c := range s.sorted() {
			s.progress(c)
		}
		s.in.Now = s.in.Now.Add(30 * time.Second)
		plan = s.reconcile(allWrites)
	}
	record := string(s.stored)
	s.in.Now = s.in.Now.Add(time.Hour)
	if s.reconcile(allWrites); len(plan.Assign)+len(plan.Remove) > 0 || !plan.WakeAt.IsZero() || record != string(s.stored) {
		s.failf("the fleet does not come to rest")
	}
	switch good := plan.Record.LastGood.Revision; {
	case plan.Phase == Complete && (plan.Ready != len(s.clusters) || plan.Updated != len(s.clusters)):
		s.failf("the rollout is complete with %+v", plan.Summary)
	case plan.Phase == RolledBack && (len(plan.Changes) > 0 || !s.good[good]):
		s.failf("the rollback has left %v", plan.Changes)
	case plan.Phase == Halted && (!s.bad[s.in.Revision] || s.in.Policy.Rollback && good != ""):
		s.failf("the rollout stays halted")
	case plan.Phase != Complete && plan.Phase != RolledBack && plan.Phase != Halted:
		s.failf("the rollout is stuck in %s", plan.Phase)
	}
}

func TestRandomFleetsNeverSkipAGateAndConverge(t *testing.T) {
	phases := map[Phase]int{}
	for seed := range uint64(150) {
		s := newSimulation(t, seed)
		s.note("seed %d", seed)
		for range 300 {
			s.disturb()
			writes := allWrites
			if s.random.IntN(4) == 0 {
				writes = s.random.IntN(4) // The controller is killed.
			}
			phases[s.reconcile(writes).Phase]++
		}
		s.settle()
	}
	for _, phase := range []Phase{Progressing, Soaking, AwaitingApproval, Paused, Halted, RolledBack, Complete} {
		if phases[phase] == 0 {
			t.Errorf("No fleet has reached the phase %s", phase)
		}
	}
}

// A recovered record may know less than the lost one. It must never open a gate that was closed, or trust a revision that was not proven.
func TestARecoveredRecordOpensNoGate(t *testing.T) {
	for seed := range uint64(60) {
		s := newSimulation(t, seed)
		for range 300 {
			s.disturb()
			saved := s.reconcile(allWrites).Record
			s.reconcile(0)
			recovered := Recover(s.in.Clusters, s.in.Policy.Stages, []string{"", saved.LastGood.Revision}[seed%2])
			if good := recovered.LastGood.Revision; good != "" && !s.good[good] {
				s.failf("seed %d: %s is taken for good", seed, good)
			}
			for _, stage := range s.in.Policy.Stages {
				_, wasOpen := saved.Stages[stage.Name]
				if _, open := recovered.Stages[stage.Name]; open && !wasOpen && stage.Approval && recovered.Version == saved.Version && !saved.Proven() {
					s.failf("seed %d: stage %s is opened", seed, stage.Name)
				}
			}
		}
	}
}
