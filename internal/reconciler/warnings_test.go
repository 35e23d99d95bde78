package reconciler

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWarningIsRecordedWhenItBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w standingWarnings
		for i, pass := range []struct {
			after         time.Duration
			raised, fresh string
			complete      bool
		}{
			{raised: "aba", fresh: "ab", complete: true},
			{raised: "ba", complete: true},
			{after: 2 * warningMemory, raised: "ab", complete: true},
			{}, // This one fails before it warns.
			{raised: "a", complete: true},
			{raised: "ab", fresh: "b"},
			{after: 2 * warningMemory, raised: "b"},
			{raised: "ab", fresh: "a"},
		} {
			time.Sleep(pass.after)
			fresh := ""
			for message := range strings.SplitSeq(pass.raised, "") {
				if w.raise("Kept", message) {
					fresh += message
				}
			}
			if w.endPass(pass.complete); fresh != pass.fresh {
				t.Errorf("Reconcile %d recorded %q, want %q", i, fresh, pass.fresh)
			}
		}
	})
}

func TestTooManyWarningsAreNeitherKeptNorRepeated(t *testing.T) {
	var w standingWarnings
	for pass, want := range []int{maxWarningsPerReason, 0, 0} {
		recorded := 0
		for i := range 4 * maxWarningsPerReason {
			if w.raise("Kept", strconv.Itoa((i+500*pass)%(4*maxWarningsPerReason))) {
				recorded++
			}
		}
		if w.endPass(true); recorded != want || len(w.byReason["Kept"]) > maxWarningsPerReason {
			t.Errorf("Reconcile %d recorded %d warnings and kept %d", pass, recorded, len(w.byReason["Kept"]))
		}
	}
	if !w.raise("Abandoned", "") {
		t.Error("The warnings of one reason crowd out those of another")
	}
	for i := range 4 * maxWarningsPerReason {
		if !w.raise("Changing", strconv.Itoa(i)) || len(w.byReason["Changing"]) > maxWarningsPerReason {
			t.Fatalf("Message %d was dropped, or too many are kept", i)
		}
		w.endPass(false)
	}
}
