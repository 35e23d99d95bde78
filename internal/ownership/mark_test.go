package ownership

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

var ours = Mark{ControlPlane: "default", Kind: "Shoot", Namespace: "team-a", Name: "prod"}

// Live clusters carry these texts, so they must never change.
func TestStoredMark(t *testing.T) {
	const stored, id = "v1:default/Shoot/team-a/prod", "dc2c7c76794d8fe8e4cd67f4a7ef34d4"
	if ours.String() != stored || ours.ID() != id {
		t.Errorf("got %s with ID %s, want %s with ID %s", ours, ours.ID(), stored, id)
	}
	if got, ok := ParseMark(stored); !ok || got != ours {
		t.Errorf("ParseMark gave %v, %v", got, ok)
	}
	for _, text := range []string{"", "default/Shoot/team-a/prod", "v2:default/Shoot/team-a/prod", "v1:Shoot/team-a/prod", stored + "/more"} {
		if got, ok := ParseMark(text); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestDecideClaim(t *testing.T) {
	const neighbour, foreign = "v1:default/Shoot/team-b/prod", "v1:staging/Shoot/team-a/prod"
	cases := map[string]struct {
		found, adopt string
		observeOnly  bool
		want         Claim
		advice       string
	}{
		"Ours":                           {found: ours.String(), want: Owned},
		"OursObserved":                   {found: ours.String(), observeOnly: true, want: Owned},
		"Unmarked":                       {advice: `adopt: "true"`},
		"UnmarkedAndDeclined":            {adopt: "false", advice: `adopt: "true"`},
		"UnmarkedAdopted":                {adopt: "true", want: Adopt},
		"UnmarkedObserved":               {observeOnly: true, want: Observe},
		"TrueTakesNobodysCluster":        {found: neighbour, adopt: "true", advice: `"default/Shoot/team-b/prod"`},
		"ObservingNeedsTheOwner":         {found: neighbour, observeOnly: true, advice: "team-b/prod"},
		"OwnerNamedInFull":               {found: foreign, adopt: "staging/Shoot/team-a/prod", want: Adopt},
		"OwnerNamedAsStored":             {found: foreign, adopt: foreign, want: Adopt},
		"OwnerNamedBriefly":              {found: neighbour, adopt: "team-b/prod", want: Adopt},
		"OwnerNamedAndObserved":          {found: neighbour, adopt: "Shoot/team-b/prod", observeOnly: true, want: Observe},
		"ShortNameOfAnotherControlPlane": {found: foreign, adopt: "team-a/prod", advice: "staging/"},
		"LaterVersionIsNotOurOwn":        {found: "v2:default/Shoot/team-a/prod", advice: "v2:"},
		"TruncatedMarkNamesNobody":       {found: "v1:default/", advice: "owned by"},
		"DamagedMarkIsNotUnmarked":       {found: "true", adopt: "false", advice: "owned by"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := ours.DecideClaim(tc.found, tc.adopt, tc.observeOnly)
			if got != tc.want || (err == nil) != (tc.advice == "") || err != nil && !strings.Contains(err.Error(), tc.advice) {
				t.Errorf("got claim %d and error %v, want claim %d and an error with %q", got, err, tc.want, tc.advice)
			}
		})
	}
}

func TestDifferentOwnersNeverShareAMark(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	part := func() string { return []string{"a", "b", "a-b", "a.b", "ab", "v1"}[random.IntN(6)] }
	for range 5000 {
		one, other := Mark{part(), part(), part(), part()}, Mark{part(), part(), part(), part()}
		if parsed, ok := ParseMark(one.String()); !ok || parsed != one {
			t.Fatalf("%v came back as %v", one, parsed)
		}
		if problems := validation.IsValidLabelValue(one.ID()); len(problems) > 0 {
			t.Fatalf("The ID of %v is not a valid label value: %v", one, problems)
		}
		claim, _ := one.DecideClaim(other.String(), "true", false)
		if same := one == other; same != (one.ID() == other.ID()) || same != (claim != 0) {
			t.Fatalf("%v and %v: claim %d, IDs %s and %s", one, other, claim, one.ID(), other.ID())
		}
	}
}

func FuzzDecideClaim(f *testing.F) {
	for _, found := range []string{"", ours.String(), "v1:", "v1:default/Shoot/", "v1:a/b/c/d", "v1:///"} {
		f.Add(found, false)
	}
	f.Fuzz(func(t *testing.T, found string, observeOnly bool) {
		if mark, ok := ParseMark(found); ok && mark.String() != found {
			t.Errorf("%q was read as %s", found, mark)
		}
		if claim, err := ours.DecideClaim(found, "", observeOnly); found != "" && found != ours.String() && err == nil {
			t.Errorf("Without the annotation, the mark %q gave claim %d", found, claim)
		}
	})
}
