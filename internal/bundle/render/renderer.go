package render

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
)

// ErrBusy means that too many demanding renders are waiting. Try again soon.
var ErrBusy = errors.New("waiting for other large or slow bundles to be rendered")

// Every render first gets the small budget, and only one that outgrows it queues
// for the large one. So a runaway holds up ordinary renders for a moment at
// most, and all children together stay near 2×48 + 192 MiB.
var (
	smallBudget = budget{Memory: 48 << 20, CPU: 200 * time.Millisecond, MaxCredit: 2 * time.Second}
	largeBudget = budget{Memory: 192 << 20, CPU: 5 * time.Second, MaxCredit: time.Minute}
)

const (
	smallChildren = 2
	// More would keep the caller's workers from other bundles.
	maxLargeQueued = 3
	maxSmallInput  = 8 << 20

	maxVerdicts = 4096
	// A render close to the time limit may pass on another try.
	verdictLife = time.Hour
)

// A Renderer renders in child processes. Share one: its bounds are on all its
// renders together. It is safe for concurrent use and needs no closing.
type Renderer struct {
	small, large *pool
	largeQueue   chan struct{}

	mu       sync.Mutex
	verdicts map[string]verdict // by digest of the input
}

// A verdict is what an input has shown: that it is refused, or else that it
// needs the large budget.
type verdict struct {
	refusal error
	expires time.Time
}

// NewRenderer returns a Renderer. It starts no process until one is needed.
func NewRenderer() *Renderer {
	return &Renderer{
		small:      newPool(smallChildren, smallBudget, true),
		large:      newPool(1, largeBudget, false),
		largeQueue: make(chan struct{}, maxLargeQueued),
		verdicts:   map[string]verdict{},
	}
}

// Render returns every object of the input, or an error. A refusal is
// remembered, so asking again costs nothing; a Result is not.
func (r *Renderer) Render(ctx context.Context, in Input) (Result, error) {
	size := in.size()
	if size > MaxBytes {
		return Result{}, errors.Errorf("cannot render: the sources and values are larger than the limit of %d MiB; split the bundle", MaxBytes>>20)
	}
	digest := in.Digest()
	v, known := r.recall(digest)
	if !known && size <= maxSmallInput {
		result, err := r.attempt(ctx, r.small, in, digest)
		if !errors.Is(err, errOutgrown) {
			return result, err
		}
	}
	if v.refusal != nil {
		return Result{}, v.refusal
	}
	select {
	case r.largeQueue <- struct{}{}:
		defer func() { <-r.largeQueue }()
		return r.attempt(ctx, r.large, in, digest)
	default:
		return Result{}, ErrBusy
	}
}

var errOutgrown = errors.New("the render needs the large budget")

func (r *Renderer) attempt(ctx context.Context, p *pool, in Input, digest string) (Result, error) {
	if err := p.acquire(ctx); err != nil {
		return Result{}, err
	}
	defer p.release()
	if v, _ := r.recall(digest); v.refusal != nil { // Equal input may have been ahead in the queue.
		return Result{}, v.refusal
	}
	result, err := p.render(ctx, in)
	var refused *refusal
	if !errors.As(err, &refused) {
		return result, err
	}
	if refused.overBudget && p == r.small {
		r.remember(digest, nil)
		return Result{}, errOutgrown
	}
	r.remember(digest, refused)
	return Result{}, refused
}

func (r *Renderer) recall(digest string) (verdict, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if v := r.verdicts[digest]; time.Now().Before(v.expires) {
		return v, true
	}
	delete(r.verdicts, digest)
	return verdict{}, false
}

func (r *Renderer) remember(digest string, refusal error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for victim := range r.verdicts {
		if len(r.verdicts) < maxVerdicts {
			break
		}
		delete(r.verdicts, victim)
	}
	r.verdicts[digest] = verdict{refusal: refusal, expires: time.Now().Add(verdictLife)}
}
