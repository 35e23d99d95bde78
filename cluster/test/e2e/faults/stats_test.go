package faults

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var allFaults = slices.Concat(processFaults, systemFaults, requestFaults, []*fault{twoReplicas})

// stats count only the faults that hit a request of an unfinished operation.
type stats struct {
	began time.Time
	// injected counts a system-wide fault once, however many resources it has interrupted.
	injected, kills int
	interrupted     map[cell]int
	byAction        [actions]int
	took            []time.Duration
}

type cell struct {
	fault *fault
	kind  *kind
}

func newStats() *stats { return &stats{began: time.Now(), interrupted: map[cell]int{}} }

// add counts an operation that was hit and has recovered.
func (t *stats) add(op *operation) {
	t.interrupted[cell{op.fault, op.subject.kind}]++
	t.byAction[op.action]++
	t.took = append(t.took, time.Since(op.began))
	if op.fault.disrupt == nil {
		t.injected++
	}
}

func (t *stats) addSystemFault(f *fault, interrupted int) {
	if interrupted == 0 {
		return
	}
	if t.injected++; f == killFault {
		t.kills++
	}
}

// gaps returns the pairs of a fault and a kind that were never hit.
func (t *stats) gaps() []string {
	var gaps []string
	for _, f := range selected(allFaults) {
		for _, k := range kinds {
			if len(f.classesOn(k)) > 0 && t.interrupted[cell{f, k}] == 0 {
				gaps = append(gaps, f.name+" on "+k.name)
			}
		}
	}
	return gaps
}

func (t *stats) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "Fault")
	for _, k := range kinds {
		fmt.Fprint(table, "\t", k.name)
	}
	for _, f := range selected(allFaults) {
		fmt.Fprint(table, "\n", f.name)
		for _, k := range kinds {
			fmt.Fprint(table, "\t", t.interrupted[cell{f, k}])
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // A strings.Builder does not fail.
	fmt.Fprintf(&b, "%d faults, %d of them kills, interrupted %d creations, %d changes and %d deletions in %s.",
		t.injected, t.kills, t.byAction[create], t.byAction[change], t.byAction[remove], time.Since(t.began).Round(time.Second))
	if took := slices.Sorted(slices.Values(t.took)); len(took) > 0 {
		fmt.Fprintf(&b, " The median one took %s, and the slowest %s.", took[len(took)/2].Round(100*time.Millisecond), took[len(took)-1].Round(time.Second))
	}
	return b.String()
}
