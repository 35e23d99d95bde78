package render

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
)

// ErrBusy means that too many large or slow renders are queued. Try again soon.
var ErrBusy = errors.New("waiting for other large or slow bundles to be rendered")

// A render starts with the small budget. If it exceeds that, it queues and starts again with the
// large one. A runaway template therefore delays ordinary renders only briefly, and all children
// together use about 2×48 + 192 MiB at most.
var (
	smallBudget = budget{Memory: 48 << 20, CPU: 200 * time.Millisecond, MaxExtraCPU: 2 * time.Second}
	largeBudget = budget{Memory: 192 << 20, CPU: 5 * time.Second, MaxExtraCPU: time.Minute}
)

const (
	smallChildren = 2
	// Each queued render blocks one of the caller's workers, which other bundles need.
	maxLargeQueued = 3
	// A larger input goes straight to the large budget.
	maxSmallInput = 8 << 20

	maxCachedFailures = 4096
	// Failures expire because a render that just missed the time limit may succeed on another try.
	failureTTL = time.Hour
)

// A Renderer renders in child processes. A program should share one, because the limit on
// children is per Renderer. It is safe for concurrent use and needs no closing.
type Renderer struct {
	small, large *pool
	largeQueue   chan struct{}

	mu       sync.Mutex
	failures map[string]cachedFailure // by digest of the input
}

// A cachedFailure records that an input failed, so that a retry does not repeat the work.
type cachedFailure struct {
	// err is nil if the input only exceeded the small budget, and should go straight to the large one.
	err     error
	expires time.Time
}

// NewRenderer returns a Renderer. It starts no process until one is needed.
func NewRenderer() *Renderer {
	return &Renderer{
		small:      newPool(smallChildren, smallBudget, true),
		large:      newPool(1, largeBudget, false),
		largeQueue: make(chan struct{}, maxLargeQueued),
		failures:   map[string]cachedFailure{},
	}
}

// Render returns every object of the input, or an error. It caches errors that the same input
// would cause again, so retries are cheap. It does not cache results.
func (r *Renderer) Render(ctx context.Context, in Input) (Result, error) {
	size := in.size()
	if size > MaxBytes {
		return Result{}, errors.Errorf("cannot render: the sources and values are larger than the limit of %d MiB; split the bundle", MaxBytes>>20)
	}
	digest := in.Digest()
	cached, failedBefore := r.lookupFailure(digest)
	if !failedBefore && size <= maxSmallInput {
		result, err := r.renderInPool(ctx, r.small, in, digest)
		if !errors.Is(err, errNeedsLargeBudget) {
			return result, err
		}
	}
	if cached.err != nil {
		return Result{}, cached.err
	}
	select {
	case r.largeQueue <- struct{}{}:
		defer func() { <-r.largeQueue }()
		return r.renderInPool(ctx, r.large, in, digest)
	default:
		return Result{}, ErrBusy
	}
}

var errNeedsLargeBudget = errors.New("the render needs the large budget")

// renderInPool renders in a child of p, and caches a permanent error or an exceeded small budget.
func (r *Renderer) renderInPool(ctx context.Context, p *pool, in Input, digest string) (Result, error) {
	if err := p.acquire(ctx); err != nil {
		return Result{}, err
	}
	defer p.release()
	if cached, _ := r.lookupFailure(digest); cached.err != nil { // The same input may have failed while this call waited.
		return Result{}, cached.err
	}
	result, err := p.render(ctx, in)
	var permanent *permanentError
	if !errors.As(err, &permanent) {
		return result, err
	}
	if permanent.overBudget && p == r.small {
		r.cacheFailure(digest, nil)
		return Result{}, errNeedsLargeBudget
	}
	r.cacheFailure(digest, permanent)
	return Result{}, permanent
}

func (r *Renderer) lookupFailure(digest string) (cachedFailure, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cached := r.failures[digest]; time.Now().Before(cached.expires) {
		return cached, true
	}
	delete(r.failures, digest)
	return cachedFailure{}, false
}

// cacheFailure saves a failure. If the cache is full it evicts an arbitrary entry.
func (r *Renderer) cacheFailure(digest string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for victim := range r.failures {
		if len(r.failures) < maxCachedFailures {
			break
		}
		delete(r.failures, victim)
	}
	r.failures[digest] = cachedFailure{err: err, expires: time.Now().Add(failureTTL)}
}
