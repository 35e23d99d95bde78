package cli

import (
	"runtime"
	"testing"
	"time"

	"github.com/pkg/errors"
)

func TestACommandOverALimitIsStopped(t *testing.T) {
	for name, tc := range map[string]struct {
		script string
		want   error
	}{
		"Output":          {"yes", errOutput},
		"Files":           {"head -c 70000000 /dev/zero >$TMPDIR/chart; sleep 60", errFiles},
		"MemoryOfItsHelm": {"dd if=/dev/zero bs=400M count=1 | sleep 60", errMemory},
	} {
		t.Run(name, func(t *testing.T) {
			if errors.Is(tc.want, errMemory) && runtime.GOOS != "linux" {
				t.Skip("Memory is read from /proc")
			}
			c, _ := newScriptedCLI(t, Options{Timeout: 30 * time.Second}, tc.script)
			if err := c.Pause(t.Context(), testTarget()); !errors.Is(err, tc.want) {
				t.Errorf("Got the error %v, want %v", err, tc.want)
			}
		})
	}
}

func TestOnlyTheLargestCommandIsStopped(t *testing.T) {
	table := memoryTable{byGroup: map[int]int{}}
	if table.record(1, maxMemory-10) || table.record(2, 20) || !table.record(1, maxMemory-10) {
		t.Error("Want the large command stopped once the small one has joined it, and the small one left alone")
	}
}
