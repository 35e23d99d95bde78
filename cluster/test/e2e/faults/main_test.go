// Package faults interrupts the real provider while it works on every kind, and then checks
// that it has lost nothing. docs/faults.md says what is injected and what is checked.
//
// A subject is one managed resource. An operation creates, changes or deletes it. An injection is a fault that
// still has to hit an operation on some kind. A run starts operations until every injection has hit.
package faults

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the faults' order and the requests that they hit")
	count = flag.Int("faults", 0, "how many faults must interrupt work, with every type on every kind; 0 is the short run")
	only  = flag.String("only", "", "the names of the faults to inject, separated by commas; empty means all")
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{Setup: func(ctx context.Context, _ *stack.Stack, o *framework.Options) error {
		helm, err := tools.Path(ctx, "helm")
		if err != nil {
			return err
		}
		standIn, err := tools.Build(ctx, "cluster/test/standin/vcluster")
		o.Provider.Flags = []string{"--vcluster-binary=" + standIn, "--helm-binary=" + helm}
		return err
	}})
}

// A cycleSize says how much one cycle of faults does.
type cycleSize struct {
	// resourcesPerKind is how many resources of each kind a system-wide fault interrupts.
	resourcesPerKind int
	// repeats is how often each single-request fault hits each kind. parallelism
	// is how many resources of a kind get such a fault at once.
	repeats, parallelism int
	// extraKills is how many more times the provider is killed, each time while it works on one resource of each kind.
	extraKills int
	// longestHang is when a hanging proxy aborts the request, unless its client has given up earlier.
	longestHang time.Duration
}

var (
	short = cycleSize{resourcesPerKind: 1, repeats: 1, parallelism: 5, longestHang: 6 * time.Second}
	// Here a hang lasts longer than the provider's request timeout, and over a tenth of the faults are kills.
	long = cycleSize{resourcesPerKind: 3, repeats: 2, parallelism: 6, extraKills: 26, longestHang: 40 * time.Second}
)

func isSelected(f *fault) bool {
	return *only == "" || slices.Contains(strings.Split(*only, ","), f.name)
}

func selected(faults []*fault) []*fault {
	return slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return !isSelected(f) })
}

func checkSelection() error {
	var names []string
	for _, f := range allFaults {
		names = append(names, f.name)
	}
	for name := range strings.SplitSeq(*only, ",") {
		if *only != "" && !slices.Contains(names, name) {
			return errors.Errorf("-only names the fault %q, which is not one of %q", name, names)
		}
	}
	return nil
}

func TestFaults(t *testing.T) {
	t.Parallel()
	t.Logf("Seed %d", *seed)
	framework.Check(t, checkSelection())
	size := short
	if *count > 0 {
		size = long
	}
	r := newRun(newTestbed(t), *seed, size)
	defer func() {
		t.Logf("Seed %d\n%s A provider used at most %d MiB.", *seed, r.stats, r.providers.peakMemory>>20)
	}()
	defer r.checkSecrets()

	r.calibrate()
	for cycle := 0; cycle == 0 || r.stats.injected < *count; cycle++ {
		r.cycle()
		r.checkAtRest()
		if isSelected(twoReplicas) {
			r.runTwoReplicas()
		}
	}
	r.deleteAll()
	r.checkAtRest()
	r.checkNothingLeft()
	if gaps := r.stats.gaps(); len(gaps) > 0 {
		t.Errorf("These interrupted no work: %v", gaps)
	}
}
