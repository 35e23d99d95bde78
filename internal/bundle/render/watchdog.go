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
	watchdogInterval = 4 * time.Millisecond
	// A render gets one extra second of CPU time for every objectsPerSecond objects that it
	// has produced, and another for every bytesPerSecond bytes of them.
	objectsPerSecond = 4000
	bytesPerSecond   = 4 << 20
	// timePerKey is for each generated private key. The search for its primes can take several times the average.
	timePerKey = 5 * time.Second
)

var kernelLimitsOnce sync.Once

// startWatchdog exits the child if it exceeds b, or if its parent dies, before stop is called.
func startWatchdog(b budget, p *progress) (stop func()) {
	kernelLimitsOnce.Do(func() { setKernelLimits(b.Memory) })
	debug.SetMemoryLimit(b.Memory * 3 / 4) // Collect garbage before it counts against the limit.
	parent, start, done := os.Getppid(), cpuTime(), make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchdogInterval)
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
			if cpuTime()-start > b.CPU+min(p.extraCPU(), b.MaxExtraCPU) {
				os.Exit(exitTime)
			}
		}
		os.Exit(0)
	}()
	return func() { done <- struct{}{} }
}

// extraCPU returns the CPU time that the render gets for its output so far.
func (p *progress) extraCPU() time.Duration {
	return time.Duration(p.objects.Load())*time.Second/objectsPerSecond + time.Duration(p.bytes.Load())*time.Second/bytesPerSecond +
		time.Duration(p.keys.Load())*timePerKey
}

// memoryInUse returns the bytes that the Go runtime has mapped and not released. Unlike the
// resident size, it includes a large allocation before anything is written to it.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64()) //nolint:gosec // No machine has that much.
}

// cpuTime returns the CPU time that this process has used. The limit is on CPU time and not on
// elapsed time, so that a busy machine does not fail a render.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
