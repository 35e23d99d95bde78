// Package faults interrupts the real provider in the middle of its work, on all six kinds, and then checks
// that it has lost nothing. docs/faults.md says what is injected and what is checked.
package faults

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the faults' order and the requests that they strike")
	count = flag.Int("faults", 0, "how many faults must interrupt work, with every type on every kind; 0 is the short run")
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

// An effort is the size of one cycle.
type effort struct {
	// width is how many resources of each kind a fault of the whole system interrupts.
	width int
	// repeats is how often each fault of a single request strikes each kind, and lanes on how many resources at once.
	repeats, lanes int
	// longestHang is when a hanging proxy breaks off, unless its client has given up before.
	longestHang time.Duration
}

var (
	short = effort{width: 1, repeats: 1, lanes: 5, longestHang: 6 * time.Second}
	// Its hang outlasts the provider's deadline for a request.
	long = effort{width: 3, repeats: 2, lanes: 6, longestHang: 40 * time.Second}
)

func TestFaults(t *testing.T) {
	t.Parallel()
	t.Logf("Seed %d", *seed)
	size := short
	if *count > 0 {
		size = long
	}
	r := newRun(newWorld(t), *seed, size)
	defer func() { t.Logf("Seed %d\n%s", *seed, r.tally) }()
	defer r.checkSecrets()

	r.rehearse()
	for cycle := 0; cycle == 0 || r.tally.injected < *count; cycle++ {
		r.cycle()
		r.checkAtRest()
	}
	r.deleteAll()
	r.checkAtRest()
	r.checkNothingLeft()
	if gaps := r.tally.gaps(); len(gaps) > 0 {
		t.Errorf("These interrupted no work: %v", gaps)
	}
}
