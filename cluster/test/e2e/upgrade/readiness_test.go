package upgrade

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A readinessWatch sees every version of every resource, so it notices a lapse of Ready or Synced however brief.
type readinessWatch struct {
	f       *fixture
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// latest is the last resourceVersion seen, by kind and name.
	latest map[string]string
	lapses []string
}

// watchReadiness returns once the watch has seen every resource.
func (f *fixture) watchReadiness() *readinessWatch {
	ctx, cancel := context.WithCancel(f.t.Context())
	w := &readinessWatch{f: f, cancel: cancel, latest: map[string]string{}}
	for _, kind := range managedKinds() {
		gvk, err := f.Kind(kind)
		framework.Check(f.t, err)
		w.running.Go(func() { w.follow(ctx, gvk) })
	}
	w.catchUp()
	return w
}

// follow reopens the watch whenever it ends, as it does after a change to the kind's CRD.
func (w *readinessWatch) follow(ctx context.Context, gvk schema.GroupVersionKind) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		// Version 0 starts from the API server's cache as it is. With no version, the watch would first
		// wait for that cache to catch up with etcd, which it does not while the kind is idle.
		fromCache := &client.ListOptions{Namespace: w.f.Namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		watch, err := w.f.Client().Watch(ctx, list, fromCache)
		if err != nil {
			continue // If this lasts, catchUp fails.
		}
		for event := range watch.ResultChan() {
			if o, ok := event.Object.(*unstructured.Unstructured); ok {
				w.record(framework.Object{Unstructured: o})
			}
		}
	}
}

func (w *readinessWatch) record(o framework.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest[o.GetKind()+"/"+o.GetName()] = o.GetResourceVersion()
	if !o.Ready() && !slices.Contains(w.lapses, o.Summary()) {
		w.lapses = append(w.lapses, o.Summary())
	}
}

// catchUp waits until the watch has seen the current version of every resource.
func (w *readinessWatch) catchUp() {
	for _, r := range resources {
		w.f.WaitFor(r.kind, r.name, func(o framework.Object) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.latest[r.String()] != o.GetResourceVersion() {
				return errors.Errorf("the watch has not seen the current version of %s", r)
			}
			return nil
		})
	}
}

// stop ends the watch and describes each state in which a resource was not Ready and Synced.
func (w *readinessWatch) stop() []string {
	w.catchUp()
	w.cancel()
	w.running.Wait()
	return w.lapses
}
