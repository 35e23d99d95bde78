package reconciler

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/inputs"
)

const (
	// largeResourceBytes is the size above which a resource counts towards largeBytesAtOnce.
	largeResourceBytes = 64 << 10
	// largeBytesAtOnce limits the large resources of one namespace that are being reconciled. A reconcile holds several copies.
	largeBytesAtOnce = 8 << 20
)

// largeReconciles makes the large resources of each namespace take turns, whatever their kind. The zero value is ready for use.
type largeReconciles struct {
	mu         sync.Mutex
	namespaces map[string]*namespaceTurns
}

type namespaceTurns struct {
	bytes *semaphore.Weighted
	// callers counts those that hold bytes or wait for them.
	callers int
}

// awaitTurn waits until a resource may be loaded, or ctx ends. Call the result when its reconcile is over.
func (r *reconciler) awaitTurn(ctx context.Context, name client.ObjectKey) func() {
	cached := r.newManaged()
	if r.env.Manager.GetClient().Get(ctx, name, cached, client.UnsafeDisableDeepCopy) != nil {
		return func() {}
	}
	return r.env.large.acquire(ctx, name.Namespace, inputs.Footprint(cached))
}

func (l *largeReconciles) acquire(ctx context.Context, namespace string, size int) func() {
	if size <= largeResourceBytes {
		return func() {}
	}
	turns, weight := l.count(namespace, 1), int64(min(size, largeBytesAtOnce))
	if turns.bytes.Acquire(ctx, weight) != nil {
		weight = 0
	}
	return func() {
		turns.bytes.Release(weight)
		l.count(namespace, -1)
	}
}

// count changes the number of a namespace's callers, and forgets a namespace that has none.
func (l *largeReconciles) count(namespace string, change int) *namespaceTurns {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.namespaces == nil {
		l.namespaces = map[string]*namespaceTurns{}
	}
	turns := l.namespaces[namespace]
	if turns == nil {
		turns = &namespaceTurns{bytes: semaphore.NewWeighted(largeBytesAtOnce)}
		l.namespaces[namespace] = turns
	}
	if turns.callers += change; turns.callers == 0 {
		delete(l.namespaces, namespace)
	}
	return turns
}
