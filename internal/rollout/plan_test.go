package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	start      = time.Unix(1e9, 0)
	good, next = Version{"good", 1}, Version{"next", 2}
)

func with(version Version, state State) *Bundle {
	return &Bundle{Assignment: Assignment{Version: version}, State: state}
}

// midRollout has the stages canary and rest, of which the first is open.
func midRollout(clusters ...Cluster) Input {
	one := Amount{Value: 1}
	return Input{
		Now: start, Revision: next.Revision, Clusters: clusters, RemovalSettled: true,
		Policy: Policy{Stages: []Stage{{Name: "canary", ByLabel: true, MaxConcurrent: one}, {Name: "rest", MaxConcurrent: one}}, Rollback: true, MaxRemovalPercent: 50},
		Record: Record{Version: next, LastGood: good, Stages: map[string]StageRecord{"canary": {}}},
	}
}

func describe(plan Plan) string {
	words := []string{string(plan.Phase)}
	for _, id := range slices.Sorted(maps.Keys(plan.Assign)) {
		words = append(words, id+"="+plan.Assign[id].Revision)
	}
	for _, id := range plan.Remove {
		words = append(words, "-"+id)
	}
	if plan.RemovalHeld {
		words = append(words, "held")
	}
	return strings.Join(words, " ")
}

func TestNext(t *testing.T) {
	canary, waiting := []int{0}, Cluster{ID: "w", Bundle: with(good, Healthy)}
	edit := func(in Input, change func(*Input)) Input {
		change(&in)
		return in
	}
	failing := midRollout(Cluster{ID: "c", Matches: canary, Bundle: with(next, Failing)}, waiting)
	old := Cluster{ID: "old", Address: "a", Leaving: true, Bundle: with(good, Healthy)}
	prod := Stage{Name: "prod", ByLabel: true, Approval: true}
	for name, c := range map[string]struct {
		in   Input
		want string
	}{
		"A failure that may pass only halts at first": {failing, "Halted"},
		"It rolls back after the grace": {edit(failing, func(in *Input) {
			in.Record.Halt, in.Now = Halt{Since: start}, start.Add(RollbackGrace)
		}), "RolledBack c=good"},
		"A pause keeps a rollback from starting": {edit(midRollout(Cluster{ID: "c", Matches: canary, Bundle: with(next, Failed)}), func(in *Input) { in.Policy.Paused = true }), "Halted"},
		"A rollback includes the absent and leaves the held": {midRollout(
			Cluster{ID: "c", Matches: canary, Bundle: with(next, Failed)},
			Cluster{ID: "a", Absent: "x", Bundle: with(next, Unreported)}, Cluster{ID: "h", Held: "x", Bundle: with(next, Healthy)},
		), "RolledBack a=good c=good"},
		"A cluster that has failed with an earlier revision takes no slot and halts nothing": {midRollout(
			Cluster{ID: "c", Matches: canary, Bundle: with(good, Failed)}, waiting,
		), "Progressing c=next"},
		"A cluster that has missed a rollout catches up behind a closed gate": {midRollout(
			Cluster{ID: "c", Matches: canary, Bundle: with(next, Applying)}, Cluster{ID: "late", Bundle: with(Version{"older", 0}, Healthy)},
		), "Progressing late=good"},
		"A cluster that waits for a dependency takes no slot": {midRollout(
			Cluster{ID: "a", Matches: canary, Dependency: "x", Bundle: with(good, Healthy)}, Cluster{ID: "b", Matches: canary, Bundle: with(good, Healthy)},
		), "Progressing b=next"},
		"An edit in mid-rollout goes first to the clusters that are exposed already": {edit(midRollout(
			Cluster{ID: "a", Bundle: with(good, Healthy)}, Cluster{ID: "b", Bundle: with(next, Unhealthy)}, Cluster{ID: "c", Bundle: with(good, Healthy)},
		), func(in *Input) { in.Revision = "third" }), "Progressing b=third"},
		"A new name gets the old one's revision, behind a closed gate too": {edit(midRollout(
			Cluster{ID: "c", Matches: canary, Bundle: with(next, Applying)}, old, Cluster{ID: "new", Address: "a"},
		), func(in *Input) { in.LastGoodLost = true }), "Progressing new=good"},
		"The old name goes once the new one has claimed the objects": {midRollout(old, Cluster{ID: "new", Address: "a", Bundle: with(next, Duplicate)}), "Progressing -old"},
		"A second name for a cluster fails nothing and blocks no one": {midRollout(
			Cluster{ID: "c", Matches: canary, Address: "a", Bundle: with(next, Healthy)}, Cluster{ID: "d", Matches: canary, Address: "a", Bundle: with(next, Duplicate)}, waiting,
		), "Progressing w=next"},
		"A first stage whose clusters have left is not skipped": {midRollout(waiting), "Progressing"},
		"An approval skips it": {edit(midRollout(waiting), func(in *Input) { in.Approved = []string{"canary" + SkipSuffix} }), "Progressing w=next"},
		"The skip outlasts its annotation": {edit(midRollout(waiting), func(in *Input) {
			skipped := *in
			skipped.Approved = []string{"canary" + SkipSuffix}
			in.Record = Next(skipped).Record
		}), "Progressing w=next"},
		"An edit does not skip it":                            {edit(midRollout(waiting), func(in *Input) { in.Record, in.Revision = Next(*in).Record, "third" }), "Progressing"},
		"Nor does a retry":                                    {edit(midRollout(waiting), func(in *Input) { in.Record = Next(*in).Record; in.Record.Halt.RolledBack, in.Retry = true, "again" }), "Progressing"},
		"A new name that is held gets the old one's revision": {midRollout(old, Cluster{ID: "new", Address: "a", Held: "x"}), "Progressing new=good"},
		"The approval that has opened it does not":            {edit(midRollout(waiting), func(in *Input) { in.Approved = []string{"canary"} }), "Progressing"},
		"A stage may be that of any cluster that is leaving":  {edit(midRollout(waiting, old), func(in *Input) { in.Revision, in.RemovalSettled = "third", false }), "Progressing"},
		"A failed cluster that is leaving keeps the halt": {edit(midRollout(
			Cluster{ID: "c", Matches: canary, Bundle: with(next, Healthy)}, Cluster{ID: "f", Leaving: true, Bundle: with(next, Failing)}, waiting,
		), func(in *Input) {
			in.Record.Halt, in.RemovalSettled = Halt{Since: start, Clusters: []string{"f"}}, false
		}), "Halted"},
		"A duplicate takes no share and gets no revision": {edit(midRollout(Cluster{ID: "a", Bundle: with(good, Duplicate)}, Cluster{ID: "b", Bundle: with(good, Duplicate)}, waiting), func(in *Input) {
			in.Policy.Stages[0] = Stage{Name: "canary", Share: Amount{Value: 1}}
		}), "Progressing w=next"},
		"Inputs that cannot be read stop no rollback": {edit(midRollout(Cluster{ID: "c", Matches: canary, Bundle: with(next, Failed)}), func(in *Input) { in.Frozen = true }), "RolledBack c=good"},
		"A share that has passed is not filled up": {edit(midRollout(waiting), func(in *Input) {
			in.Policy.Stages[0], in.Policy.Stages[1].Approval, in.Record.Stages["canary"] = Stage{Name: "canary", Share: Amount{Value: 1}}, true, StageRecord{Passed: true}
		}), "AwaitingApproval"},
		"A stage without a selector leaves a cluster to its approval": {edit(midRollout(Cluster{ID: "p", Matches: []int{1}, Bundle: with(good, Healthy)}), func(in *Input) {
			in.Policy.Stages, in.Record.Stages = []Stage{{Name: "early", Share: Amount{20, true}}, prod, {Name: "rest"}}, nil
		}), "AwaitingApproval"},
		"One with a selector may take it": {edit(midRollout(Cluster{ID: "p", Matches: []int{0, 1}, Bundle: with(good, Healthy)}), func(in *Input) {
			in.Policy.Stages, in.Record.Stages = []Stage{{Name: "early", ByLabel: true, Share: Amount{Value: 1}}, prod, {Name: "rest"}}, nil
		}), "Progressing p=next"},
		"A cluster that merely has the same address is no new name": {edit(midRollout(old, Cluster{ID: "w", Address: "a", Bundle: with(good, Healthy)}), func(in *Input) { in.Policy.MaxRemovalPercent = 49 }), "Progressing held"},
	} {
		if got := describe(Next(c.in)); got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
}

func TestAShareStaysWithItsClustersWhenOthersJoin(t *testing.T) {
	in := Input{Now: start, Revision: "next", Policy: Policy{Stages: []Stage{{Name: "early", Share: Amount{Value: 2}, MaxConcurrent: Amount{Value: 2}}, {Name: "rest", Approval: true}}}}
	admitted := 0
	for i := range 50 {
		in.Clusters = append(in.Clusters, Cluster{ID: fmt.Sprint("c", i)})
		plan := Next(in)
		in.Record, admitted = plan.Record, admitted+len(plan.Assign)
		for j, c := range in.Clusters {
			if assignment, assigned := plan.Assign[c.ID]; assigned {
				in.Clusters[j].Bundle = &Bundle{Assignment: assignment, State: Healthy}
			}
		}
		if i == 0 {
			// With the first cluster alone, the rollout would be complete.
			in.Clusters = append(in.Clusters, Cluster{ID: "a"}, Cluster{ID: "b"})
		}
	}
	if admitted != 2 {
		t.Errorf("%d clusters have come through a stage of 2", admitted)
	}
}
