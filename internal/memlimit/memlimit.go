// Package memlimit keeps the Go heap within the container's memory limit, with room for child processes
// and a temporary directory in memory. It never makes the collector run continuously while the container has room.
package memlimit

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	cgroup "github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pkg/errors"
)

const (
	// maxOutside is the most that is left for what is outside the Go runtime: the render children,
	// three runs of the vcluster CLI, and the temporary directory.
	maxOutside = 1 << 30
	// A heap that is not small may always grow by minHeadroom, and by minPercent of its live data, before the next collection.
	minHeadroom, minPercent = 64 << 20, 25
	defaultPercent          = 100
	// It may grow by more than largeHeadroom only up to half of its live data.
	largeHeadroom = 192 << 20
	// A heap below smallHeap grows by smallPercent. Collecting it takes only milliseconds.
	smallHeap, smallPercent = 16 << 20, 50
)

// Limits are in bytes, and zero if there is none.
type Limits struct {
	// Container is the limit of the process's cgroup.
	Container int64
	// Soft is the Go runtime's limit.
	Soft int64
}

// Start sets the soft limit unless GOMEMLIMIT is set, and paces the collector unless GOGC is. Neither setting reaches a
// child process. An error means that the container's limit cannot be read; the rest then works as it does without one.
func Start() (Limits, error) { return start(cgroup.FromCgroup) }

func start(readContainer func() (uint64, error)) (Limits, error) {
	bytes, err := readContainer()
	if errors.Is(err, cgroup.ErrNoLimit) || errors.Is(err, cgroup.ErrNoCgroup) || errors.Is(err, cgroup.ErrCgroupsNotSupported) {
		err = nil
	}
	limits := Limits{Container: int64(min(bytes, math.MaxInt64))} //nolint:gosec // It is in range.
	t := &tuner{paces: os.Getenv("GOGC") == ""}
	if os.Getenv("GOMEMLIMIT") == "" {
		t.container = limits.Container
	}
	t.tuneAfterEachCollection()
	if soft := debug.SetMemoryLimit(-1); soft != math.MaxInt64 {
		limits.Soft = soft
	}
	return limits, errors.Wrap(err, "cannot read the container's memory limit")
}

// A usage is what the last collection found, in bytes.
type usage struct {
	// live is the heap's live data, and scanned the part of it, and of the stacks, that may hold pointers.
	live, scanned int64
	// other is the runtime's memory outside the heap's objects and free pages.
	other int64
}

// softLimit returns the runtime's limit in a container. If the live data nears the usual limit, collecting more often would
// free nothing, so the limit gives way, up to nine tenths of the container.
func softLimit(container int64, u usage) int64 {
	usual := container - min(container/2, maxOutside)
	needed := u.other + u.live + u.live*minPercent/100
	return max(usual, min(needed, container/10*9))
}

// gcPercent returns how far the heap may grow between collections. A collection costs in proportion to what
// it scans. So a heap that is mostly the bytes of inputs and renders is collected sooner, and any other as by default.
// One that is small, or as large as with a thousand clusters, does not double.
func gcPercent(u usage) int {
	const step = 5 // Each change stops the world for a moment.
	if u.live < smallHeap {
		return smallPercent
	}
	percent := 100 * max(minHeadroom, min(2*u.scanned, max(largeHeadroom, u.live/2))) / max(u.live, 1)
	return int(min(max(percent/step*step, minPercent), defaultPercent))
}

type tuner struct {
	// container is zero if the soft limit is not ours to set.
	container int64
	paces     bool

	soft    int64
	percent int
}

func (t *tuner) tuneAfterEachCollection() {
	u := readUsage()
	if soft := softLimit(t.container, u); t.container > 0 && soft != t.soft {
		t.soft = soft
		debug.SetMemoryLimit(soft)
	}
	if percent := gcPercent(u); t.paces && percent != t.percent {
		t.percent = percent
		debug.SetGCPercent(percent)
	}
	// The next collection frees this object. It has a pointer, so that it shares its allocation with no other.
	runtime.AddCleanup(new(*byte), (*tuner).tuneAfterEachCollection, t)
}

func readUsage() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) } //nolint:gosec // No heap is that large.
	return usage{live: bytes(0), scanned: bytes(1), other: bytes(2) - bytes(3) - bytes(4) - bytes(5)}
}
