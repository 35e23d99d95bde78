package manifestbundle

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

var us = apply.Holder{Mark: "v1:us", Manager: "us", Label: "label"}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomState(r *rand.Rand) (*apply.Live, inventory.Entry) {
	live := &apply.Live{
		State: apply.State{
			UID: pick(r, "first", "second"), Owner: pick(r, "", us.Mark, "v1:them"), TakenFrom: pick(r, "", "v1:third,"+us.Mark),
			Keep: r.IntN(4) == 0, Terminating: r.IntN(6) == 0,
		},
		Labels:   pick(r, nil, []string{us.Label}),
		Managers: pick(r, nil, []apply.Manager{{Name: us.Manager, Fields: 1}}, []apply.Manager{{Name: "them", Fields: 1}}),
	}
	first := &apply.Live{State: apply.State{UID: "first"}}
	return live, inventory.Entry{
		Stamp: inventory.Stamp{Desired: r.Uint64N(3), Instance: pick(r, 0, first.Instance()), Fields: r.Uint32N(3)},
		Keep:  r.IntN(4) == 0, Owned: r.IntN(2) == 0, Dirty: r.IntN(4) == 0,
	}
}

func TestOnlyOurOwnUnkeptObjectIsEverDeleted(t *testing.T) {
	r, deletes := rand.New(rand.NewPCG(5, 6)), 0
	for range 5000 {
		l := &leftover{}
		l.live, l.entry = randomState(r)
		if l.judge(us); l.fate == remove {
			deletes++
		}
		switch {
		case l.fate == remove && (l.live.Owner != us.Mark || l.live.Keep || l.entry.Keep):
			t.Fatalf("deletes %+v", l.live)
		case l.fate == remove && len(l.live.Labels) == 0 && l.live.Instance() != l.entry.Instance:
			t.Fatalf("deletes a copy: %+v", l.live)
		case l.fate != forget && l.live.Owner == "v1:them":
			t.Fatalf("touches another bundle's %+v", l.live)
		}
	}
	if deletes == 0 {
		t.Error("nothing was ever deleted")
	}
}

func TestAWriteNeedsAClaimAndRestNeedsAMatch(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(7, 8)), map[action]bool{}
	for range 20000 {
		it, existing := &item{digest: 1}, pick(r, v1alpha1.ExistingShare, v1alpha1.ExistingTakeOver, v1alpha1.ExistingRefuse)
		it.live, it.entry = randomState(r)
		if it.decide(us, existing); it.problem != nil {
			continue
		}
		seen[it.action] = true
		ours := it.live.Owner == us.Mark || it.live.Owner == "" && it.entry.Owned && it.entry.Instance == it.live.Instance()
		switch {
		case it.live.Owner == "v1:them" && (existing != v1alpha1.ExistingTakeOver || it.live.TakenFrom != ""):
			t.Fatalf("%s writes another bundle's %+v", existing, it.live)
		case !ours && (existing == v1alpha1.ExistingRefuse || existing == v1alpha1.ExistingShare && it.own):
			t.Fatalf("%s claims %+v", existing, it.live)
		case it.action == inSync && (it.entry.Stamp != it.stamp(us) || it.entry.Dirty):
			t.Fatalf("rests on %+v with %+v", it.live, it.entry)
		}
	}
	if !seen[inSync] || !seen[update] || !seen[takeOver] {
		t.Errorf("saw only the actions %v", seen)
	}
}

func TestBudget(t *testing.T) {
	half := &v1alpha1.PrunePolicy{MaxPercent: new(int32(50))}
	for name, tc := range map[string]struct {
		cull   cull
		policy *v1alpha1.PrunePolicy
		held   bool
	}{
		"NoLimit":         {cull{deletes: 99, before: 100, rendered: 1}, nil, false},
		"AtTheLimit":      {cull{deletes: 5, before: 10, rendered: 5}, half, false},
		"JustAbove":       {cull{deletes: 501, before: 1001, rendered: 500}, half, true},
		"Empty":           {cull{deletes: 1, before: 1}, nil, true},
		"EmptyAllowed":    {cull{deletes: 1, before: 1}, &v1alpha1.PrunePolicy{AllowEmpty: true}, false},
		"EmptyOverLimit":  {cull{deletes: 1, before: 1}, &v1alpha1.PrunePolicy{AllowEmpty: true, MaxPercent: half.MaxPercent}, true},
		"Vanished":        {cull{deletes: 1, before: 100, rendered: 99, vanished: []string{"Secret a"}}, nil, true},
		"NothingToDelete": {cull{before: 1, vanished: []string{"Secret a"}}, half, false},
	} {
		if got := tc.cull.objection(tc.policy); (got != "") != tc.held {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestFightSlowsDownOnlyForAQuickRival(t *testing.T) {
	repairsInAnHour := func(rivalEvery time.Duration) (repairs int) {
		f, start := &fight{}, time.Unix(0, 0)
		for now := start; now.Sub(start) < time.Hour; now = now.Add(rivalEvery) {
			if f.drift(now); !now.Before(f.resume()) {
				f.repair(now)
				repairs++
			}
		}
		return repairs
	}
	if got := repairsInAnHour(100 * time.Millisecond); got < fightRounds+10 || got > 30 {
		t.Errorf("a quick rival gets %d repairs", got)
	}
	if got := repairsInAnHour(time.Minute); got != 60 {
		t.Errorf("a slow one gets %d", got)
	}
}

func TestRetriesWaitUntilEveryObjectHasHadItsTurn(t *testing.T) {
	now := time.Unix(0, 0)
	id := inventory.ID{Kind: "ConfigMap", Name: "slow"}
	b := &bundle{scope: &reconciler.Scope{}, memory: &memory{}, now: func() time.Time { return now }}
	scope := func(takes time.Duration) (retried bool) {
		b.round, b.items = round{}, []*item{{Object: apply.Object{ID: id}, kind: &apply.Kind{}, action: create, asked: true, problem: waiting("no answer")}}
		b.mayWrite(t.Context())
		now = now.Add(takes)
		b.mayWrite(t.Context())
		b.remember()
		return !b.memory.pace.stands(b.memory.pace.setbacks[id], now.Add(timeSlice))
	}
	if scope(timeSlice + time.Second) {
		t.Error("a failure is retried ahead of objects that are still waiting for their turn")
	}
	if !scope(time.Second) {
		t.Error("a failure is not retried once all have had their turn")
	}
}
