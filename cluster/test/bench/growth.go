package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// applyWithNewProvider starts a provider and applies one bundle. It returns the time until
// all objects exist, and the provider's peak memory.
func (e *benchEnv) applyWithNewProvider(ctx context.Context, w workload) (time.Duration, int64, error) {
	provider, err := e.startProvider(ctx)
	if err != nil {
		return 0, 0, err
	}
	e.profile(ctx, provider, w.namespace+"-processor", fmt.Sprint("profile?seconds=", w.objects/200))
	took, err := e.applyUntilReady(ctx, w)
	if err != nil {
		return 0, 0, err
	}
	time.Sleep(settleTime)
	peak := provider.peakMemory()
	e.profile(ctx, provider, w.namespace+"-heap", "heap")
	e.profiling.Wait()
	provider.Kill()
	return took, peak, e.orphanBundle(ctx, w.namespace)
}

// largeBundle compares a bundle of 10,000 objects with one of 1,000.
func largeBundle(ctx context.Context, e *benchEnv) error {
	if err := e.warmUp(ctx); err != nil {
		return err
	}
	// The short time varies most, so it is the mean of three.
	const smallRuns = 3
	var small time.Duration
	for run := range smallRuns {
		took, _, err := e.applyWithNewProvider(ctx, workload{fmt.Sprint("small", run), 1000, "one"})
		if err != nil {
			return err
		}
		small += took / smallRuns
	}
	took, peak, err := e.applyWithNewProvider(ctx, workload{"large", 10_000, "one"})
	if err != nil {
		return err
	}
	e.addTime("1,000 objects", small)
	e.checkRatio("10,000 objects", took, small, "1,000", 11)
	e.checkMemory("Peak memory", peak, 200)
	return nil
}

const (
	unrelatedObjects = 20_000
	unrelatedKinds   = 200
)

// amongUnrelated measures how much memory the provider spends on Secrets and CRDs that it does not use.
func amongUnrelated(ctx context.Context, e *benchEnv) error {
	_, alone, err := e.applyWithNewProvider(ctx, workload{"alone", 1000, "one"})
	if err != nil {
		return err
	}
	payload := []byte(strings.Repeat("0123456789", 1024))
	for _, c := range []*stack.Cluster{e.control, e.target} {
		err := eightAtATime(ctx, unrelatedObjects, func(ctx context.Context, i int) error {
			return c.Client().Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: resourceNamespace, Name: fmt.Sprint("unrelated-", i)}, Data: map[string][]byte{"payload": payload},
			})
		})
		if err != nil {
			return err
		}
	}
	err = eightAtATime(ctx, unrelatedKinds, func(ctx context.Context, i int) error {
		return e.target.Apply(ctx, "", fmt.Sprintf(`{kind: CustomResourceDefinition, metadata: {name: things.g%d.example.org},
  spec: {group: g%[1]d.example.org, scope: Namespaced, names: {kind: Thing, plural: things},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, i))
	})
	if err != nil {
		return err
	}
	took, crowded, err := e.applyWithNewProvider(ctx, workload{"crowded", 1000, "one"})
	if err != nil {
		return err
	}
	e.addMemory("Peak memory without them", alone)
	e.addMemory(fmt.Sprintf("Peak memory with them, and %d CRDs on the target", unrelatedKinds), crowded)
	e.addTime("Submit until all exist", took)
	e.checkMemory("More memory", crowded-alone, 30)
	return nil
}
