package answer

import (
	"context"
	"math"
	"runtime/debug"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

const (
	// minNamespaceKept is enough for about 100,000 objects of bundles.
	minNamespaceKept = 96 << 20
	// memoryLimitShare is the part of the runtime's soft memory limit that a namespace gets, if that is more. That limit is half of the container's.
	memoryLimitShare = 8
	// guaranteedHeld is what a namespace may hold even if others have used up the total.
	guaranteedHeld = 4 << 20

	keptCure = "manage fewer objects from this namespace, raise the provider's memory limit, or " + CheckServer
)

var kept = &keptBudget{namespaces: map[string]*account{}, perNamespace: sync.OnceValue(func() int {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return max(minNamespaceKept, int(limit/memoryLimitShare))
	}
	return minNamespaceKept
})}

// A keptBudget bounds what is kept of answers. All namespaces together get twice as much as one.
// Holdings that cannot be evicted may use half of either amount, so that there is always room for caches.
type keptBudget struct {
	perNamespace func() int

	mu         sync.Mutex
	total      usage
	namespaces map[string]*account
}

// A usage is a number of bytes, and the part of it that cannot be evicted.
type usage struct{ all, held int }

type account struct {
	usage

	caches map[*Holding]struct{}
}

// A Holding counts memory that is kept of answers, against the budget of a namespace. It is safe for concurrent use.
type Holding struct {
	budget    *keptBudget
	namespace string
	// evict is nil for a holding that cannot be evicted.
	evict func(error)
	stop  func() bool

	// The budget's lock guards the rest.
	size int
	// err is why the holding was evicted.
	err      error
	released bool
}

// Hold returns a holding of the namespace of ctx, which is released when ctx ends. Its Add fails while the budget is used up.
func Hold(ctx context.Context) *Holding { return kept.newHolding(ctx, nil) }

// HoldCache is Hold for memory that can be given up. When the budget is used up, the largest cache is evicted, so that a server which
// sends objects without end does not displace the others. evict is then called in a goroutine of its own, and must drop the memory.
func HoldCache(ctx context.Context, evict func(error)) *Holding { return kept.newHolding(ctx, evict) }

func (b *keptBudget) newHolding(ctx context.Context, evict func(error)) *Holding {
	h := &Holding{budget: b, namespace: fair.FlowOf(ctx).Namespace, evict: evict}
	h.stop = context.AfterFunc(ctx, h.release)
	return h
}

// Keep is Add for the size of a value.
func (h *Holding) Keep(value any) error { return h.Add(memsize.Of(value)) }

// Add counts more bytes, or fewer if size is negative. After an error, the caller must not keep them.
func (h *Holding) Add(size int) error {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if h.released {
		return h.err
	}
	if h.evict == nil && size > 0 {
		if err := b.checkHeld(h.namespace, size); err != nil {
			return err
		}
	}
	b.resize(h, size)
	b.evictLargest(h.namespace)
	return h.err
}

// Release returns all of the holding to the budget.
func (h *Holding) Release() {
	h.stop()
	h.release()
}

func (h *Holding) release() {
	h.budget.mu.Lock()
	defer h.budget.mu.Unlock()
	h.budget.resize(h, -h.size)
	h.released = true
}

func (b *keptBudget) usageOf(namespace string) usage {
	if a := b.namespaces[namespace]; a != nil {
		return a.usage
	}
	return usage{}
}

func (b *keptBudget) checkHeld(namespace string, size int) error {
	switch held, limit := b.usageOf(namespace).held+size, b.perNamespace()/2; {
	case held > limit:
		return Limitf("the answers in use for this namespace take more than %d MiB; %s", limit>>20, keptCure)
	case held > guaranteedHeld && b.total.held+size > 2*limit:
		return Limitf("the answers in use for all namespaces take more than %d MiB; %s", 2*limit>>20, keptCure)
	}
	return nil
}

func (b *keptBudget) resize(h *Holding, change int) {
	if change == 0 {
		return
	}
	a := b.namespaces[h.namespace]
	if a == nil {
		a = &account{caches: map[*Holding]struct{}{}}
		b.namespaces[h.namespace] = a
	}
	h.size, a.all, b.total.all = h.size+change, a.all+change, b.total.all+change
	switch {
	case h.evict == nil:
		a.held, b.total.held = a.held+change, b.total.held+change
	case h.size > 0:
		a.caches[h] = struct{}{}
	default:
		delete(a.caches, h)
	}
	if a.all == 0 {
		delete(b.namespaces, h.namespace)
	}
}

// evictLargest evicts caches until a namespace that has grown is within its budget, and then those of the largest namespaces until the total is.
func (b *keptBudget) evictLargest(namespace string) {
	limit := b.perNamespace()
	for b.usageOf(namespace).all > limit {
		b.evictFrom(b.namespaces[namespace], Limitf("the objects watched for this namespace take more than %d MiB, and these take the most; %s", limit>>20, keptCure))
	}
	for b.total.all > 2*limit {
		var largest *account
		for _, a := range b.namespaces {
			if len(a.caches) > 0 && (largest == nil || a.all > largest.all) {
				largest = a
			}
		}
		if largest == nil {
			return
		}
		b.evictFrom(largest, Limitf("the objects watched for all namespaces take more than %d MiB, and these take the most; %s", 2*limit>>20, keptCure))
	}
}

func (b *keptBudget) evictFrom(a *account, err error) {
	var largest *Holding
	for h := range a.caches {
		if largest == nil || h.size > largest.size {
			largest = h
		}
	}
	b.resize(largest, -largest.size)
	largest.released, largest.err = true, err
	go largest.evict(err)
}
