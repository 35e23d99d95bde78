package inputs

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// freeBytes is what each reconcile may hold without asking, so that one with ordinary inputs never waits.
	freeBytes = 256 << 10
	// Beyond that, reconciles share a pool, of which one namespace may take a part.
	poolBytes, namespacePoolBytes = 48 << 20, 16 << 20
	// maxOversized is how many reconciles may go beyond the pool at once, each of another namespace.
	maxOversized = 2
	// maxReadBytes limits the Secrets and ConfigMaps that one reconcile holds. It is above the limit of a bundle's sources.
	maxReadBytes = 80 << 20
	// maxBudgetWait is how long a reconcile waits in all, before it frees its worker and starts again.
	maxBudgetWait = 30 * time.Second
	// maxFetches is how many objects are fetched at once for one namespace. Their size is not known until they arrive.
	maxFetches = 8
)

var (
	// ErrReadLimit is wrapped by the error for a resource whose Secrets and ConfigMaps are too large together.
	ErrReadLimit = errors.Errorf("the Secrets and ConfigMaps that this resource reads are larger than the limit of %d MiB; split it, or move what it does not use out of them", maxReadBytes>>20)
	// ErrBusy is wrapped by the error for a read that found no free memory in time. The resource is requeued.
	ErrBusy = errors.New("waiting for other resources with large inputs")
)

// A budget bounds the memory that running reconciles hold of their inputs. A reconcile does not know in advance how
// much it will need. If the pool has no room, it therefore waits to become oversized, and then never waits again, so
// reconciles cannot deadlock. The zero value is ready.
type budget struct {
	mu         sync.Mutex
	namespaces map[string]*namespaceBudget
	pooled     int
	oversized  int
	waiters    []*waiter
}

type namespaceBudget struct {
	// accounts counts the open accounts.
	accounts  int
	pooled    int
	oversized bool
	// holders counts the accounts that hold each pooled object, which takes room only once.
	holders map[client.Object]int
	fetches chan struct{}
}

// An account is what one reconcile holds. The budget's lock guards it.
type account struct {
	holdings

	// namespace is nil until the account is opened.
	namespace *namespaceBudget

	free int
	// reserved and pooled are the room that it takes in the pool: for itself alone, and for objects that others may hold too.
	reserved  int
	pooled    []cachedContent
	oversized bool
	deadline  time.Time
}

// holdings are the objects that count towards maxReadBytes.
type holdings struct {
	// latest has the newest held version of each object, and read the size of all that are held.
	latest map[dependency]client.Object
	held   map[client.Object]bool
	read   int
}

func newHoldings() holdings {
	return holdings{latest: map[dependency]client.Object{}, held: map[client.Object]bool{}}
}

type waiter struct {
	account *account
	size    int
	granted chan struct{}
}

// open prepares an account, unless it is open already.
func (b *budget) open(a *account, namespace string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.namespace != nil {
		return
	}
	if b.namespaces == nil {
		b.namespaces = map[string]*namespaceBudget{}
	}
	if b.namespaces[namespace] == nil {
		b.namespaces[namespace] = &namespaceBudget{holders: map[client.Object]int{}, fetches: make(chan struct{}, maxFetches)}
	}
	*a = account{namespace: b.namespaces[namespace], holdings: newHoldings(), free: freeBytes}
	a.namespace.accounts++
}

// close frees all that an account holds. No other call for the account may be running.
func (b *budget) close(a *account, namespace string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.namespace == nil {
		return
	}
	b.leavePool(a)
	if a.oversized {
		a.namespace.oversized = false
		b.oversized--
	}
	// The namespace goes to the back, so that its backlog keeps no other waiting.
	var own []*waiter
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		if w.account.namespace == a.namespace {
			own = append(own, w)
		}
		return w.account.namespace == a.namespace
	})
	b.waiters = append(b.waiters, own...)
	if a.namespace.accounts--; a.namespace.accounts == 0 {
		delete(b.namespaces, namespace)
	}
	*a = account{}
	b.grant()
}

// swap replaces an account's holdings, and returns the former ones. The room that they take stays taken.
func (b *budget) swap(a *account, next holdings) holdings {
	b.mu.Lock()
	defer b.mu.Unlock()
	former := a.holdings
	a.holdings = next
	return former
}

// latest returns the newest version of an object that the account holds, or nil.
func (b *budget) latest(a *account, dep dependency) client.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return a.latest[dep]
}

// replace makes an object that the reconcile has written the newest version, if it held an earlier one.
func (b *budget) replace(a *account, dep dependency, object client.Object) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.latest[dep] != nil {
		a.latest[dep] = object
	}
}

// hold adds an object to an account, for which reserved bytes were set aside. If there is no room,
// it returns how many more to reserve.
func (b *budget) hold(a *account, dep dependency, object client.Object, reserved int) (lacking int, err error) {
	size := SizeOf(object)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case a.held[object]:
		return 0, nil
	case a.read+size > maxReadBytes:
		return 0, ErrReadLimit
	case a.oversized || size <= reserved:
	case size <= a.free:
		a.free -= size
	case a.namespace.holders[object] > 0 || b.takeFromPool(a, size):
		a.namespace.holders[object]++
		a.pooled = append(a.pooled, cachedContent{object, size})
	case !b.becomeOversized(a):
		return size - reserved, nil
	}
	a.held[object], a.latest[dep] = true, object
	a.read += size
	b.grant()
	return 0, nil
}

// reserve sets size bytes aside for an account, and waits if it must. Its error is ErrBusy.
func (b *budget) reserve(ctx context.Context, a *account, size int) error {
	w := &waiter{a, size, make(chan struct{})}
	b.mu.Lock()
	b.waiters = append(b.waiters, w)
	b.grant()
	if a.deadline.IsZero() && slices.Contains(b.waiters, w) {
		a.deadline = time.Now().Add(maxBudgetWait)
	}
	deadline := a.deadline
	b.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiters, w)
	if i < 0 {
		return nil
	}
	b.waiters = slices.Delete(b.waiters, i, i+1)
	return ErrBusy
}

// grant serves every waiter that can be served. One that becomes oversized leaves the pool, which may make room for an earlier one.
func (b *budget) grant() {
	for waiting := -1; waiting != len(b.waiters); {
		waiting = len(b.waiters)
		b.waiters = slices.DeleteFunc(b.waiters, b.serve)
	}
}

func (b *budget) serve(w *waiter) bool {
	switch a := w.account; {
	case a.oversized:
	case w.size <= a.free:
		a.free -= w.size
	case b.takeFromPool(a, w.size):
		a.reserved += w.size
	case !b.becomeOversized(a):
		return false
	}
	close(w.granted)
	return true
}

func (b *budget) takeFromPool(a *account, size int) bool {
	if b.pooled+size > poolBytes || a.namespace.pooled+size > namespacePoolBytes {
		return false
	}
	b.pooled, a.namespace.pooled = b.pooled+size, a.namespace.pooled+size
	return true
}

func (b *budget) becomeOversized(a *account) bool {
	if a.namespace.oversized || b.oversized == maxOversized {
		return false
	}
	b.leavePool(a)
	a.oversized, a.namespace.oversized = true, true
	b.oversized++
	return true
}

func (b *budget) leavePool(a *account) {
	freed := a.reserved
	for _, content := range a.pooled {
		if a.namespace.holders[content.object]--; a.namespace.holders[content.object] == 0 {
			delete(a.namespace.holders, content.object)
			freed += content.size
		}
	}
	b.pooled, a.namespace.pooled = b.pooled-freed, a.namespace.pooled-freed
	a.reserved, a.pooled = 0, nil
}
