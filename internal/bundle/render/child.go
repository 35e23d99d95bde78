package render

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"syscall"
	"time"
)

const (
	watchInterval = 4 * time.Millisecond
	maxStack      = 16 << 20
	// A second of CPU time is earned for this many objects, and this many bytes of them.
	objectsPerSecond = 4000
	bytesPerSecond   = 4 << 20
)

// Serving from init spares the child most of the executable's start-up, and
// means that no program or test can forget to.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	debug.SetMaxStack(maxStack)
	go func() { // The goroutine that runs init is tied to its thread, and so slow to wake.
		for w := newWire(os.Stdin, os.Stdout); w.answer() == nil; {
			continue
		}
		os.Exit(0)
	}()
	select {}
}

var confineOnce sync.Once

// watch ends the process if it exceeds b, or loses its parent, before stop is called.
func watch(b budget, p *progress) (stop func()) {
	confineOnce.Do(func() { confine(b.Memory) })
	debug.SetMemoryLimit(b.Memory * 3 / 4) // Garbage must not count against a render.
	parent, start, done := os.Getppid(), cpuTime(), make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for os.Getppid() == parent {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if memoryInUse() > b.Memory {
				os.Exit(exitMemory)
			}
			if cpuTime()-start > b.CPU+min(p.earned(), b.MaxCredit) {
				os.Exit(exitTime)
			}
		}
		os.Exit(0)
	}()
	return func() { done <- struct{}{} }
}

func (p *progress) earned() time.Duration {
	return time.Duration(p.objects.Load())*time.Second/objectsPerSecond + time.Duration(p.bytes.Load())*time.Second/bytesPerSecond
}

// memoryInUse counts a block from when it is mapped, before it is written to.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64()) //nolint:gosec // No machine has that much.
}

// cpuTime, unlike the clock, does not hold a busy machine against a render.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
