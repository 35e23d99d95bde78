package charts

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A jobStandIn stands in for the Job controller and a node: it completes every Job of the test's namespace.
type jobStandIn struct {
	mu sync.Mutex
	// ran names the Jobs in the order of their ends, once for each that was created.
	ran []string
}

func (f *fixture) completeJobs() *jobStandIn {
	s, c := &jobStandIn{}, f.target.Client()
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			jobs := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "batch/v1", "kind": "JobList"}}
			_ = c.List(ctx, jobs, client.InNamespace(f.Namespace)) // The next round tries again.
			for _, job := range jobs.Items {
				if conditions, _, _ := unstructured.NestedSlice(job.Object, "status", "conditions"); conditions == nil {
					s.complete(ctx, c, &job)
				}
			}
		}
	})
	f.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return s
}

func (s *jobStandIn) complete(ctx context.Context, c client.Client, job *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Status().Patch(ctx, job, client.RawPatch(types.MergePatchType, []byte(endOfJob(true)))) == nil {
		s.ran = append(s.ran, job.GetName())
	}
}

// take returns the Jobs that have run since the last call.
func (s *jobStandIn) take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	ran := slices.Clone(s.ran)
	s.ran = nil
	return ran
}
