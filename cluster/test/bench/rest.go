package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A restCost is what providers use while nothing changes.
type restCost struct {
	// requestsPerMinute counts those to the backend. writes counts those to the control plane too.
	requestsPerMinute, writes int
	cpuPerMinute              time.Duration
}

// watchAtRest waits for the last events and counts of users to be written, and then measures.
func (e *benchEnv) watchAtRest(ctx context.Context, name string, backend *stack.Cluster, providers ...*monitoredProvider) (restCost, error) {
	e.profiling.Wait()
	if err := awaitQuiet(ctx, providers...); err != nil {
		return restCost{}, err
	}
	e.profile(ctx, providers[0], name+"-rest", fmt.Sprint("profile?seconds=", math.Ceil(e.rest.Seconds())))
	before, since := totalCPUTime(providers), time.Now()
	if err := sleep(ctx, e.rest); err != nil {
		return restCost{}, err
	}
	used := totalCPUTime(providers) - before
	toBackend, toControl, err := e.providerRequests(backend, since)
	return restCost{
		requestsPerMinute: int(math.Ceil(float64(len(toBackend)) / e.rest.Minutes())), writes: len(toBackend.Writes()) + len(toControl.Writes()),
		cpuPerMinute: time.Duration(float64(used) / e.rest.Minutes()),
	}, err
}

func (e *benchEnv) providerRequests(backend *stack.Cluster, since time.Time) (toBackend, toControl stack.Requests, err error) {
	if toBackend, err = requests(backend, stack.ProviderAgent, since); err == nil {
		toControl, err = requests(e.control, stack.ProviderAgent, since)
	}
	return toBackend, toControl, err
}

// awaitQuiet returns once the providers have used less than a sixth of a core for 10 s.
func awaitQuiet(ctx context.Context, providers ...*monitoredProvider) error {
	const window = 10 * time.Second
	for range waitTimeout / window {
		before := totalCPUTime(providers)
		if err := sleep(ctx, window); err != nil || totalCPUTime(providers)-before < window/6 {
			return err
		}
	}
	return errors.New("the provider does not come to rest")
}

// measureRestart restarts the provider, and counts its requests to a backend until it is at rest again. Minting a credential counts
// as a write. awaitReconciles must return once the provider that was started at since has reconciled every resource.
func (e *benchEnv) measureRestart(ctx context.Context, provider *monitoredProvider, backend *stack.Cluster, awaitReconciles func(since time.Time) error) error {
	// orphanSearchDelay is the longest that a bundle waits after a restart before it searches for orphans.
	const orphanSearchDelay = 20 * time.Second
	e.profiling.Wait()
	provider.Kill()
	since := time.Now()
	provider.peak.Store(0)
	if err := provider.Start(ctx); err != nil {
		return err
	}
	e.profile(ctx, provider, "restart-processor", "profile?seconds=30")
	if err := awaitReconciles(since); err != nil {
		return err
	}
	e.addTime("A restart, until all are reconciled", time.Since(since))
	if err := sleep(ctx, orphanSearchDelay); err != nil {
		return err
	}
	if err := awaitQuiet(ctx, provider); err != nil {
		return err
	}
	toBackend, toControl, err := e.providerRequests(backend, since)
	e.checkCount("A restart, writes and minted credentials", len(toBackend.Writes()), 0)
	e.addCount("A restart, writes to the control plane", len(toControl.Writes()))
	e.addCount("A restart, requests to the backend", len(toBackend))
	e.addCount("A restart, lists among them", len(toBackend.Verb("list")))
	e.addTime("A restart, processor time", provider.cpuTime())
	e.addMemory("A restart, peak memory", provider.peakMemory())
	return err
}
