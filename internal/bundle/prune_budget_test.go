package bundle

import "testing"

func TestPruneBudget(t *testing.T) {
	half := PrunePolicy{MaxPercent: new(int32(50))}
	for name, tc := range map[string]struct {
		budget pruneBudget
		policy PrunePolicy
		held   bool
	}{
		"NoLimit":         {pruneBudget{deletes: 99, objectsBefore: 100, rendered: 1}, PrunePolicy{}, false},
		"AtTheLimit":      {pruneBudget{deletes: 5, objectsBefore: 10, rendered: 5}, half, false},
		"JustAbove":       {pruneBudget{deletes: 501, objectsBefore: 1001, rendered: 500}, half, true},
		"Empty":           {pruneBudget{deletes: 1, objectsBefore: 1}, PrunePolicy{}, true},
		"EmptyAllowed":    {pruneBudget{deletes: 1, objectsBefore: 1}, PrunePolicy{AllowEmpty: true}, false},
		"EmptyOverLimit":  {pruneBudget{deletes: 1, objectsBefore: 1}, PrunePolicy{AllowEmpty: true, MaxPercent: half.MaxPercent}, true},
		"Vanished":        {pruneBudget{deletes: 1, objectsBefore: 100, rendered: 99, vanishedSources: []string{"Secret a"}}, PrunePolicy{}, true},
		"NothingToDelete": {pruneBudget{objectsBefore: 1, vanishedSources: []string{"Secret a"}}, half, false},
	} {
		if got := tc.budget.whyHeld(tc.policy); (got != "") != tc.held {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
