package bundle

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// appliedObject returns a ConfigMap that the bundle created and that nobody has touched since.
func appliedObject() *object {
	o := &object{Object: apply.Object{ID: configMapID("a")}, manifest: &manifest{traits: &traits{}}, digest: 1, kind: &Kind{}, live: &apply.Live{
		State:  apply.State{UID: "first", OwnerMark: us.Mark},
		Labels: []string{us.Label}, Managers: []apply.Manager{{Name: us.Manager, FieldsDigest: 1}},
	}}
	o.entry = inventory.Entry{Fingerprint: o.fingerprint(us), Owned: true}
	return o
}

func TestDiffDecision(t *testing.T) {
	type decision struct {
		action           action
		own, maybeInSync bool
		reason           Reason
	}
	unowned := func(o *object) { o.live, o.entry = &apply.Live{State: apply.State{UID: "other"}}, inventory.Entry{} }
	theirs := func(o *object) { unowned(o); o.live.OwnerMark = them }
	for name, tc := range map[string]struct {
		change   func(*object)
		existing ExistingPolicy
		want     decision
	}{
		"Untouched":        {func(*object) {}, "", decision{inSync, true, false, ""}},
		"NewRender":        {func(o *object) { o.digest = 2 }, "", decision{update, true, false, ""}},
		"FieldTaken":       {func(o *object) { o.live.Managers[0].FieldsDigest = 2 }, "", decision{update, true, false, ""}},
		"ContentChanged":   {func(o *object) { o.live.ContentDigest = 2 }, "", decision{update, true, true, ""}},
		"MaybeIgnored":     {func(o *object) { o.live.Managers[0].FieldsDigest, o.Ignore = 2, []string{"/a"} }, "", decision{update, true, true, ""}},
		"Dirty":            {func(o *object) { o.entry.Dirty = true }, "", decision{update, true, true, ""}},
		"InventoryLost":    {func(o *object) { o.entry = inventory.Entry{} }, "", decision{update, true, true, ""}},
		"MarkRemoved":      {func(o *object) { o.live.OwnerMark = "" }, ExistingRefuse, decision{update, true, false, ""}},
		"StaleLabel":       {func(o *object) { o.live.Labels = []string{"old"} }, "", decision{update, true, false, ""}},
		"Missing":          {func(o *object) { o.live = nil }, "", decision{create, true, false, ""}},
		"FinishedJob":      {func(o *object) { o.live, o.job = nil, &jobRun{health: apply.Health{Completed: true}} }, "", decision{inSync, true, false, ""}},
		"Terminating":      {func(o *object) { o.live.Terminating = true }, "", decision{create, true, false, ReasonApplying}},
		"UnownedShared":    {unowned, ExistingShare, decision{update, false, false, ""}},
		"UnownedRefused":   {unowned, ExistingRefuse, decision{update, true, false, ReasonConflict}},
		"UnownedTakenOver": {unowned, ExistingTakeOver, decision{takeOver, true, false, ""}},
		"TheirsNotShared":  {theirs, ExistingShare, decision{update, true, false, ReasonConflict}},
		"TheirsTakenOver":  {theirs, ExistingTakeOver, decision{takeOver, true, false, ""}},
		"NotTakenBack":     {func(o *object) { theirs(o); o.live.TakenFrom = us.Mark }, ExistingTakeOver, decision{update, true, false, ReasonConflict}},
	} {
		o := appliedObject()
		tc.change(o)
		o.decide(us, tc.existing)
		got := decision{action: o.action, own: o.own, maybeInSync: o.maybeInSync}
		if o.problem != nil {
			got.reason = o.problem.reason
		}
		if got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
}

func TestReplaceDecision(t *testing.T) {
	claim := func(o *object) { o.ID.Kind = "PersistentVolumeClaim" }
	for name, tc := range map[string]struct {
		change  func(*object)
		allow   Permissions
		refusal string
	}{
		"Allowed":          {func(*object) {}, allowAll, ""},
		"NotAskedFor":      {func(o *object) { o.manifest.Recreate = false }, allowAll, "annotate it"},
		"KeptInTheRender":  {func(o *object) { o.Keep = true }, allowAll, "marked keep"},
		"KeptOnTheCluster": {func(o *object) { o.live.Keep = true }, allowAll, "marked keep"},
		"Shared":           {func(o *object) { o.live.OwnerMark = "" }, allowAll, "not this bundle's own"},
		"MayNotDelete":     {func(*object) {}, Permissions{Create: true, Update: true}, "both Create and Delete"},
		"MayNotCreate":     {func(*object) {}, Permissions{Update: true, Delete: true}, "both Create and Delete"},
		"Claim":            {claim, allowAll, AnnotationAllowDataLoss},
		"ClaimWithConsent": {func(o *object) {
			claim(o)
			o.JSON = []byte(`{"metadata":{"annotations":{"` + AnnotationAllowDataLoss + `":"true"}}}`)
		}, allowAll, ""},
	} {
		o := appliedObject()
		o.manifest.Recreate = true
		tc.change(o)
		if got := o.whyNotReplace(us, tc.allow); (got == "") != (tc.refusal == "") || !strings.Contains(got, tc.refusal) {
			t.Errorf("%s: got %q, want %q", name, got, tc.refusal)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomState(r *rand.Rand) (*apply.Live, inventory.Entry) {
	live := &apply.Live{
		State: apply.State{
			UID: pick(r, "first", "second"), OwnerMark: pick(r, "", us.Mark, them), TakenFrom: pick(r, "", "v1:third,"+us.Mark),
			Keep: r.IntN(4) == 0, Terminating: r.IntN(6) == 0,
		},
		Labels:   pick(r, nil, []string{us.Label}),
		Managers: pick(r, nil, []apply.Manager{{Name: us.Manager, FieldsDigest: 1}}, []apply.Manager{{Name: "them", FieldsDigest: 1}}),
	}
	return live, inventory.Entry{
		Fingerprint: inventory.Fingerprint{RenderDigest: r.Uint64N(3), UIDDigest: pick(r, 0, appliedObject().entry.UIDDigest), FieldsDigest: r.Uint32N(3)},
		Keep:        r.IntN(4) == 0, Owned: r.IntN(2) == 0, Dirty: r.IntN(4) == 0,
	}
}

func TestAWriteNeedsOwnershipOrAPolicyAndInSyncNeedsAMatch(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(7, 8)), map[action]bool{}
	for range 20000 {
		o, existing := &object{digest: 1, manifest: &manifest{traits: &traits{}}}, pick(r, ExistingShare, ExistingTakeOver, ExistingRefuse)
		o.live, o.entry = randomState(r)
		if o.decide(us, existing); o.problem != nil {
			continue
		}
		seen[o.action] = true
		ours := o.live.OwnerMark == us.Mark || o.live.OwnerMark == "" && o.entry.Owned && o.entry.UIDDigest == o.live.UIDDigest()
		switch {
		case o.live.OwnerMark == them && (existing != ExistingTakeOver || o.live.TakenFrom != ""):
			t.Fatalf("%s writes another bundle's %+v", existing, o.live)
		case !ours && (existing == ExistingRefuse || existing == ExistingShare && o.own):
			t.Fatalf("%s claims %+v", existing, o.live)
		case o.action == inSync && (o.entry.Fingerprint != o.fingerprint(us) || o.entry.Dirty):
			t.Fatalf("%+v counts as in sync with %+v", o.live, o.entry)
		}
	}
	if !seen[inSync] || !seen[update] || !seen[takeOver] {
		t.Errorf("saw only the actions %v", seen)
	}
}
