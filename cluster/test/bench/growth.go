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

// applyAlone has a new provider apply one bundle, and returns the time until all exists and the peak of memory.
func (r *rig) applyAlone(ctx context.Context, w workload) (time.Duration, int64, error) {
	provider, err := r.startProvider(ctx)
	if err != nil {
		return 0, 0, err
	}
	r.profile(ctx, provider, w.namespace+"-processor", fmt.Sprint("profile?seconds=", w.objects/200))
	took, err := r.timeBundle(ctx, w)
	if err == nil {
		_, err = r.awaitRevision(ctx, w.namespace, "")
	}
	if err != nil {
		return 0, 0, err
	}
	time.Sleep(settle)
	peak := provider.peakMemory()
	r.profile(ctx, provider, w.namespace+"-heap", "heap")
	r.profiling.Wait()
	provider.Kill()
	return took, peak, r.forgetBundle(ctx, w.namespace)
}

func largeBundle(ctx context.Context, r *rig) error {
	if _, err := r.timeBare(ctx, workload{"warm-up", 200, "one"}); err != nil {
		return err
	}
	var small timings
	for run := range r.runs {
		took, _, err := r.applyAlone(ctx, workload{fmt.Sprint("small", run), 1000, "one"})
		if err != nil {
			return err
		}
		small = append(small, took)
	}
	took, peak, err := r.applyAlone(ctx, workload{"large", 10_000, "one"})
	if err != nil {
		return err
	}
	note("1,000 objects", small.String())
	judgeRatio("10,000 objects", took, small.median(), "1,000", 12)
	judgeMemory("Peak memory", peak, 300)
	return nil
}

const (
	unrelatedObjects = 20_000
	unrelatedKinds   = 200
)

func amongUnrelated(ctx context.Context, r *rig) error {
	_, alone, err := r.applyAlone(ctx, workload{"alone", 1000, "one"})
	if err != nil {
		return err
	}
	payload := []byte(strings.Repeat("0123456789", 1024))
	for _, c := range []*stack.Cluster{r.control, r.target} {
		err := eightAtATime(ctx, unrelatedObjects, func(ctx context.Context, i int) error {
			return c.Client().Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: fmt.Sprint("unrelated-", i)}, Data: map[string][]byte{"payload": payload},
			})
		})
		if err != nil {
			return err
		}
	}
	err = eightAtATime(ctx, unrelatedKinds, func(ctx context.Context, i int) error {
		return r.target.Apply(ctx, "", fmt.Sprintf(`{kind: CustomResourceDefinition, metadata: {name: things.g%d.example.org},
  spec: {group: g%[1]d.example.org, scope: Namespaced, names: {kind: Thing, plural: things},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, i))
	})
	if err != nil {
		return err
	}
	took, crowded, err := r.applyAlone(ctx, workload{"crowded", 1000, "one"})
	if err != nil {
		return err
	}
	note("Peak memory without them", mebibytes(alone))
	note(fmt.Sprintf("With them, and %d CRDs on the target", unrelatedKinds), fmt.Sprintf("%s, applied in %s", mebibytes(crowded), seconds(took)))
	judgeMemory("More memory", crowded-alone, 30)
	return nil
}
