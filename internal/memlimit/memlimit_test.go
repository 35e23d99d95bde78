package memlimit

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	cgroup "github.com/KimMachineGun/automemlimit/memlimit"
)

const mebibyte = 1 << 20

func TestSoftLimit(t *testing.T) {
	for _, tc := range []struct{ container, live, want int64 }{{512, 20, 256}, {2048, 500, 1024}, {8192, 500, 7168}, {2048, 1200, 1550}, {2000, 1900, 1800}} {
		if got := softLimit(tc.container*mebibyte, usage{live: tc.live * mebibyte, other: 50 * mebibyte}) / mebibyte; got != tc.want {
			t.Errorf("%+v: got %d MiB", tc, got)
		}
	}
}

func TestOnlyASmallOrLargeHeapIsCollectedSooner(t *testing.T) {
	for _, tc := range []struct {
		live, scanned int64
		want          int
	}{{0, 0, 50}, {15, 10, 50}, {16, 10, 100}, {60, 5, 100}, {128, 10, 50}, {400, 10, 25}, {150, 100, 100}, {256, 200, 75}, {400, 200, 50}} {
		if got := gcPercent(usage{live: tc.live * mebibyte, scanned: tc.scanned * mebibyte}); got != tc.want {
			t.Errorf("%+v: got %d", tc, got)
		}
	}
}

// containers stand in for the cgroup's files, which only a privileged process can make.
var containers = map[string]func() (uint64, error){
	"limited":    func() (uint64, error) { return 256 * mebibyte, nil },
	"unlimited":  func() (uint64, error) { return 0, cgroup.ErrNoLimit },
	"unreadable": func() (uint64, error) { return 0, io.ErrUnexpectedEOF },
}

// TestMain reports the runtime's limit at the start, and with more live data than that allows, if it runs as TestStart's child.
func TestMain(m *testing.M) {
	container := containers[os.Getenv("TEST_CONTAINER")]
	if container == nil {
		os.Exit(m.Run())
	}
	limits, err := start(container)
	first, live := debug.SetMemoryLimit(-1), make([]byte, 150*mebibyte)
	for i := 0; i < 50 && debug.SetMemoryLimit(-1) == first; i++ {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
	_, _ = fmt.Fprintf(os.Stdout, "soft=%d failed=%t raised=%t", limits.Soft/mebibyte, err != nil, debug.SetMemoryLimit(-1) > max(first, int64(len(live))))
	runtime.KeepAlive(live)
}

func TestStart(t *testing.T) {
	for environment, want := range map[string]string{
		"TEST_CONTAINER=limited":                   "soft=128 failed=false raised=true",
		"TEST_CONTAINER=limited GOMEMLIMIT=100MiB": "soft=100 failed=false raised=false",
		"TEST_CONTAINER=limited GOMEMLIMIT=off":    "soft=0 failed=false raised=false",
		"TEST_CONTAINER=unlimited":                 "soft=0 failed=false raised=false",
		"TEST_CONTAINER=unreadable":                "soft=0 failed=true raised=false",
	} {
		child := exec.CommandContext(t.Context(), os.Args[0]) //nolint:gosec // It is this test.
		child.Env = strings.Fields(environment)
		if got, err := child.Output(); err != nil || string(got) != want {
			t.Errorf("%s: got %q and %v, want %q", environment, got, err, want)
		}
	}
}
