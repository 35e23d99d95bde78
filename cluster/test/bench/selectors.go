package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// selectorGrowth is how many times the larger fleet has the clusters of the smaller, and selectorGrowthLimit how many times it may cost.
	selectorGrowth      = 10
	selectorGrowthLimit = 12
	// changeWindow is how long both fleets are measured while they change. Connections are probed
	// meanwhile, so a window that grew with the fleet would count those probes twice over.
	changeWindow = 40 * time.Second
)

// A selectorCost is the provider's processor time in the two phases of the scenario.
type selectorCost struct{ untilReady, change time.Duration }

// selectors compares two fleets in which each cluster has a bundle that finds it by its labels.
func selectors(ctx context.Context, e *benchEnv) error {
	few := e.clusters / selectorGrowth
	small, err := e.measureSelectors(ctx, few)
	if err != nil {
		return err
	}
	e.close()
	return withEnv(ctx, e.options, e.report, func(ctx context.Context, e *benchEnv) error {
		large, err := e.measureSelectors(ctx, few*selectorGrowth)
		if err == nil {
			unit := fmt.Sprint("x ", few)
			e.check("Growth of the processor time until all are Ready", large.untilReady.Seconds()/small.untilReady.Seconds(), unit, selectorGrowthLimit)
			e.check("Growth of the processor time while each changes once", large.change.Seconds()/small.change.Seconds(), unit, selectorGrowthLimit)
		}
		return err
	})
}

func (e *benchEnv) measureSelectors(ctx context.Context, count int) (cost selectorCost, err error) {
	if err := e.control.Apply(ctx, "", `{kind: ClusterProviderConfig, metadata: {name: default}, spec: {allowedNamespaces: [`+resourceNamespace+`]}}`); err != nil {
		return cost, err
	}
	if err := eightAtATime(ctx, count, func(ctx context.Context, i int) error {
		return e.putKubeconfig(ctx, fmt.Sprint("source", i), e.target.Kubeconfig())
	}); err != nil {
		return cost, err
	}
	// Polls would fall only into the phases of the larger fleet, which last longer.
	provider, err := e.startProvider(ctx, "--poll=1h")
	if err != nil {
		return cost, err
	}
	e.profile(ctx, provider, fmt.Sprint("selectors-ready-", count), fmt.Sprint("profile?seconds=", 1+count/20))
	if cost.untilReady, err = e.measurePhase(provider, fmt.Sprint(count, " clusters, until all are Ready"), func() error { return e.createSelectedFleet(ctx, count) }); err != nil {
		return cost, err
	}
	e.profiling.Wait()
	e.profile(ctx, provider, fmt.Sprint("selectors-change-", count), fmt.Sprint("profile?seconds=", 1+count/50))
	cost.change, err = e.measurePhase(provider, fmt.Sprint(count, " clusters, while each changes once"), func() error {
		end := time.Now().Add(changeWindow)
		err := e.changeAll(ctx, "ExternalCluster", `{"tier":"gold"}`)
		time.Sleep(time.Until(end))
		return err
	})
	e.addMemory(fmt.Sprint(count, " clusters, peak memory"), provider.peakMemory())
	e.profiling.Wait()
	return cost, err
}

// measurePhase returns the processor time of a phase, including the reconciles that trail it.
func (e *benchEnv) measurePhase(provider *monitoredProvider, what string, phase func() error) (time.Duration, error) {
	before := provider.cpuTime()
	took, err := timed(phase)
	if err != nil {
		return 0, err
	}
	time.Sleep(2 * settleTime)
	used := provider.cpuTime() - before
	e.addTime(what, took)
	e.addTime(what+", processor time", used)
	return used, nil
}

// createSelectedFleet creates ExternalClusters, each with connections of its own to the one target, and their bundles.
// Every selector has one label that all clusters share.
func (e *benchEnv) createSelectedFleet(ctx context.Context, count int) error {
	_, err := e.timeUntilReady(ctx, "ManifestBundle", count, func(ctx context.Context) error {
		return eightAtATime(ctx, count, func(ctx context.Context, i int) error {
			return e.control.Apply(ctx, resourceNamespace, fmt.Sprintf(`
kind: ExternalCluster
metadata: {name: c%[1]d, labels: {env: prod, name: c%[1]d}}
spec: {forProvider: {secretRef: {name: source%[1]d}}, writeConnectionSecretToRef: {name: connection%[1]d}}
---
kind: ManifestBundle
metadata: {name: b%[1]d}
spec:
  forProvider:
    cluster: {selector: {matchLabels: {env: prod, name: c%[1]d}}}
    templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: b%[1]d}}"}]
`, i))
		})
	})
	if err != nil {
		return err
	}
	return e.awaitReady(ctx, "ExternalCluster", count)
}
