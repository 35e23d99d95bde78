package framework

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
)

const (
	// MemoryCap is what a provider and its children may use together, whatever one namespace holds.
	MemoryCap = 512 << 20
	// TimeCap is how long a capped provider may run.
	TimeCap = 4 * time.Minute

	memorySampleInterval = 20 * time.Millisecond
)

// CappedProvider is OwnProviderWithoutRace under Cap.
func (e *Env) CappedProvider(flags ...string) *Provider {
	e.tb.Helper()
	p := e.OwnProviderWithoutRace(flags...)
	p.Cap()
	return p
}

// Cap kills the provider and fails the test if it exceeds MemoryCap or TimeCap, as a container's
// limit would end it. It holds through restarts. The peak is logged when the test ends.
func (p *Provider) Cap() {
	p.tb.Helper()
	var peak atomic.Int64
	ctx, stop := context.WithTimeout(context.Background(), TimeCap)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil && peak.Load() <= MemoryCap; time.Sleep(memorySampleInterval) {
			if run := p.Process(); run.Running() {
				peak.Store(max(peak.Load(), process.TreeMemoryBytes(run.PID()), process.MemoryBytes(run.PID(), "VmHWM")))
			}
		}
		switch {
		case peak.Load() > MemoryCap:
			p.tb.Errorf("The provider was killed at %d MiB, above the cap of %d MiB", peak.Load()>>20, MemoryCap>>20)
			p.Kill()
		case ctx.Err() == context.DeadlineExceeded:
			p.tb.Errorf("The provider was killed at the cap of %s", TimeCap)
			p.Kill()
		}
	}()
	p.tb.Cleanup(func() {
		stop()
		<-done
		p.tb.Logf("The provider's peak memory was %d MiB", peak.Load()>>20)
	})
}

// LoadTest marks a test that fills the provider with very many or very large inputs to check its memory. With -short it is skipped.
func LoadTest(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it is a load test; make test LOAD=yes runs those")
	}
}
