package vcluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// residentMiB sums the resident memory of processes. It counts shared pages once for each, so it overestimates.
func residentMiB(pids ...int) int {
	total := 0
	for _, pid := range pids {
		stat, _ := process.ReadStat(pid) // The process may have ended.
		total += int(stat.ResidentBytes)
	}
	return total >> 20
}

func TestFleetMemory(t *testing.T) {
	framework.LoadTest(t)
	const size, limitMiB = 50, 1024
	f := newSerialFixture(t)
	pid := f.OwnProviderWithoutRace().PID()
	start := time.Now()
	for i := range size {
		f.Apply(manifest(fmt.Sprint("dev-", i), "host: {secretRef: {name: host}}"))
	}
	var peak, processes int
	framework.Within(t, 10*time.Minute, func() error {
		for range 10 {
			children := descendants(t, pid)
			peak, processes = max(peak, residentMiB(append(children, pid)...)), max(processes, len(children))
			time.Sleep(100 * time.Millisecond)
		}
		for _, o := range f.List(kind) {
			if !o.Ready() || o.Int("status.atProvider.revision") != 1 {
				return errors.Errorf("want Ready at revision 1, got %s at %d", o.Summary(), o.Int("status.atProvider.revision"))
			}
		}
		return nil
	})
	t.Logf("%d VClusters were Ready after %s with %s. Peak: %d MiB, %d child processes. At rest: %d MiB",
		size, time.Since(start).Round(time.Second), programs.description, peak, processes, residentMiB(pid))
	if peak >= limitMiB || processes == 0 {
		t.Errorf("Want a peak under %d MiB, with children seen", limitMiB)
	}
}
