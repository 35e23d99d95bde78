package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const sampleInterval = 50 * time.Millisecond

// A monitoredProvider is a running provider whose memory and CPU time are measured.
type monitoredProvider struct {
	*stack.Provider

	profiler string
	peak     atomic.Int64
}

func (p *monitoredProvider) sampleMemory(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(sampleInterval) {
		p.peak.Store(max(p.peak.Load(), p.memory()))
	}
}

func (p *monitoredProvider) memory() int64 { return process.TreeMemoryBytes(p.PID()) }

func (p *monitoredProvider) peakMemory() int64 {
	return max(p.peak.Load(), p.ownPeakMemory())
}

func (p *monitoredProvider) ownPeakMemory() int64 { return process.MemoryBytes(p.PID(), "VmHWM") }

// cpuTime covers the provider and its children, both running and ended.
func (p *monitoredProvider) cpuTime() time.Duration {
	var total time.Duration
	for _, pid := range append(process.Children(p.PID()), p.PID()) {
		stat, _ := process.ReadStat(pid) // A child may just have ended.
		total += stat.CPU
	}
	return total
}

func totalCPUTime(providers []*monitoredProvider) (total time.Duration) {
	for _, p := range providers {
		total += p.cpuTime()
	}
	return total
}

// saveProfile stores one of Go's profiles, such as "heap" or "profile?seconds=5".
func (p *monitoredProvider) saveProfile(ctx context.Context, profile, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.profiler+"/debug/pprof/"+profile, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
