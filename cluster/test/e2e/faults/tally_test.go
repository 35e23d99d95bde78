package faults

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var allFaults = slices.Concat(processFaults, systemFaults, requestFaults)

// A tally counts the faults that found a request of unfinished work in flight, and no others.
type tally struct {
	began time.Time
	// injected counts a fault of the whole system once, however many resources it has interrupted.
	injected    int
	interrupted map[cell]int
	byAction    [actions]int
	took        []time.Duration
}

type cell struct {
	fault *fault
	kind  *kind
}

func newTally() *tally { return &tally{began: time.Now(), interrupted: map[cell]int{}} }

// add counts a step that was struck and has recovered.
func (t *tally) add(st *step) {
	t.interrupted[cell{st.fault, st.subject.kind}]++
	t.byAction[st.action]++
	t.took = append(t.took, time.Since(st.began))
	if st.fault.strike == nil {
		t.injected++
	}
}

func (t *tally) gaps() []string {
	var gaps []string
	for _, f := range allFaults {
		for _, k := range kinds {
			if t.interrupted[cell{f, k}] == 0 {
				gaps = append(gaps, f.name+" on "+k.name)
			}
		}
	}
	return gaps
}

func (t *tally) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "Fault")
	for _, k := range kinds {
		fmt.Fprint(table, "\t", k.name)
	}
	for _, f := range allFaults {
		fmt.Fprint(table, "\n", f.name)
		for _, k := range kinds {
			fmt.Fprint(table, "\t", t.interrupted[cell{f, k}])
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // A strings.Builder does not fail.
	fmt.Fprintf(&b, "%d faults interrupted %d creations, %d changes and %d deletions in %s.",
		t.injected, t.byAction[create], t.byAction[change], t.byAction[remove], time.Since(t.began).Round(time.Second))
	if took := slices.Sorted(slices.Values(t.took)); len(took) > 0 {
		fmt.Fprintf(&b, " The median one took %s, and the slowest %s.", took[len(took)/2].Round(100*time.Millisecond), took[len(took)-1].Round(time.Second))
	}
	return b.String()
}
