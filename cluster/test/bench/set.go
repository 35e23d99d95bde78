package main

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const (
	setKind      = "ManifestBundleSet"
	hangingEvery = 10
)

// bundleSet times a bare apply, the least that a set must add to that, a set, and a set with some clusters hanging.
func bundleSet(ctx context.Context, e *benchEnv) error {
	bare, err := e.applyFleetBare(ctx)
	if err != nil {
		return err
	}
	floor, err := e.onNewServers(ctx, (*benchEnv).applyFleetAtFloor)
	if err != nil {
		return err
	}
	e.checkRatio("The fewest requests, with no provider", floor, bare, "bare", math.NaN())
	whole, err := e.onNewServers(ctx, (*benchEnv).applyAndRestart)
	if err != nil {
		return err
	}
	e.checkRatio("All Ready", whole, bare, "bare", 1.5)
	others, err := e.onNewServers(ctx, (*benchEnv).applySetWithHangingClusters)
	if err == nil {
		e.checkRatio("A tenth never answer: the others Ready", others, whole, "all", 1.2)
	}
	return err
}

func shardedSet(ctx context.Context, e *benchEnv) error {
	_, took, err := e.applySet(ctx, 2)
	if err == nil {
		e.addTime("All Ready", took)
	}
	return err
}

// createSet gives each cluster a render of its own, because the clusters share one API server and each needs its own namespace.
func (e *benchEnv) createSet(ctx context.Context) error {
	set := newResource(setKind, "addons")
	set.SetLabels(map[string]string{"shard": "s0"})
	set.Object["spec"] = map[string]any{"forProvider": map[string]any{
		"clusters": map[string]any{},
		"bundle": map[string]any{
			"templates": []any{map[string]any{"inline": workload{objects: objectsEach}.templateIn("{{ cluster.name }}")}},
			"values":    map[string]any{"setting": "one"},
		},
	}}
	return e.control.Client().Create(ctx, set)
}

// readSet fails unless the set has a number of healthy clusters.
func (e *benchEnv) readSet(ctx context.Context, ready int) (stack.Object, error) {
	set := stack.Object{Unstructured: newResource(setKind, "addons")}
	if err := e.control.Client().Get(ctx, client.ObjectKeyFromObject(set), set.Unstructured); err != nil {
		return set, err
	}
	if got := set.Int("status.atProvider.ready"); got != int64(ready) {
		return set, errors.Errorf("%d clusters are healthy, not %d: %s", got, ready, set.Summary())
	}
	return set, nil
}

// applySet returns the time from a set's creation until it is Ready, after it has measured the providers at rest.
func (e *benchEnv) applySet(ctx context.Context, shards int) ([]*monitoredProvider, time.Duration, error) {
	clusters, err := e.startFleet(ctx)
	if err != nil {
		return nil, 0, err
	}
	providers, err := e.registerFleet(ctx, clusters, shards)
	if err != nil {
		return nil, 0, err
	}
	before, othersBefore, since := totalCPUTime(providers), e.processorTimes(), time.Now()
	e.profile(ctx, providers[0], "set-processor", "profile?seconds=30")
	took, err := e.timeUntilReady(ctx, setKind, 1, e.createSet)
	if err != nil {
		return nil, 0, err
	}
	e.addTime("Until Ready, processor time of the provider", totalCPUTime(providers)-before)
	e.addUseSince("Until Ready", othersBefore)
	if err := e.describeRollout(ctx, since); err != nil {
		return nil, 0, err
	}
	rest, err := e.watchAtRest(ctx, "set", e.target, providers...)
	if err != nil {
		return nil, 0, err
	}
	e.checkCount("At rest, writes anywhere", rest.writes, 0)
	e.add("At rest, requests a minute to each cluster", float64(rest.requestsPerMinute)/float64(len(clusters)), "")
	e.check("At rest, processor", rest.cpuPerMinute.Minutes(), "cores", 0.05)
	var peak int64
	for _, p := range providers {
		peak = max(peak, p.peakMemory())
	}
	e.checkMemory("Peak memory of a provider", peak, 768)
	e.profile(ctx, providers[0], "set-heap", "heap")
	return providers, took, nil
}

func (e *benchEnv) describeRollout(ctx context.Context, since time.Time) error {
	set, err := e.readSet(ctx, e.clusters)
	if err != nil {
		return err
	}
	toTarget, toControl, err := e.providerRequests(e.target, since)
	if err != nil {
		return err
	}
	e.addCount("Until Ready, requests to the clusters", len(toTarget))
	e.addCount("Until Ready, requests to the control plane", len(toControl))
	status, err := json.Marshal(set.Field("status"))
	e.checkCount("Bytes of the set's status", len(status), 16<<10)
	return err
}

func (e *benchEnv) applyAndRestart(ctx context.Context) (time.Duration, error) {
	providers, took, err := e.applySet(ctx, 1)
	if err != nil {
		return 0, err
	}
	return took, e.measureRestart(ctx, providers[0], e.target, func(since time.Time) error {
		return stack.Retry(ctx, waitTimeout, func() error {
			sent, err := requests(e.target, stack.ProviderAgent, since)
			if watches := len(sent.Verb("watch").Resource("rolebindings")); err == nil && watches < e.clusters {
				return errors.Errorf("only %d bundles watch their objects again", watches)
			}
			return err
		})
	})
}

func (e *benchEnv) applySetWithHangingClusters(ctx context.Context) (time.Duration, error) {
	clusters, err := e.startFleet(ctx)
	if err != nil {
		return 0, err
	}
	if _, err := e.registerFleet(ctx, clusters, 1); err != nil {
		return 0, err
	}
	// They stop answering just now, so the provider has yet to find that out.
	answering := len(clusters)
	for i := 0; i < len(clusters); i += hangingEvery {
		answering--
		clusters[i].hanging.Store(true)
	}
	start := time.Now()
	if err := e.createSet(ctx); err != nil {
		return 0, err
	}
	err = stack.Retry(ctx, waitTimeout, func() error {
		_, err := e.readSet(ctx, answering)
		return err
	})
	if err != nil {
		return 0, err
	}
	took := time.Since(start)
	if err := e.awaitReady(ctx, setKind, 1); err != nil {
		return 0, err
	}
	e.addTime("A tenth never answer: the set Ready", time.Since(start))
	return took, nil
}
