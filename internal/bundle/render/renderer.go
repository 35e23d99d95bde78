package render

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// A render starts with the small budget. If it exceeds that, it queues and starts again with the
// large one. All running children together therefore use about 2×48 + 192 MiB at most.
var (
	smallBudget = budget{Memory: 48 << 20, CPU: 200 * time.Millisecond, MaxExtraCPU: 2 * time.Second}
	largeBudget = budget{Memory: 192 << 20, CPU: 5 * time.Second, MaxExtraCPU: time.Minute}
)

const (
	smallChildren = 2
	// A larger input goes straight to the large budget.
	maxSmallInput = 8 << 20

	// These are the schedulers' grace. An edit that needs the large budget may wait for both.
	smallGrace = 250 * time.Millisecond
	largeGrace = 500 * time.Millisecond
	// enginesMinRun is enough for most charts. Their children are too large to suspend, so a burst of them would kill one another.
	enginesMinRun = 2 * time.Second
)

var errNeedsLargeBudget = errors.New("the render needs the large budget")

// A Renderer renders in child processes, which it shares fairly among the flows of its callers' contexts. A program
// should have one, because the limit on children is per Renderer. It is safe for concurrent use and needs no closing.
type Renderer struct {
	small, large *pool
	failures     failureCache
}

// A Request is an input, and where its objects go.
type Request struct {
	Input Input
	// Digest is that of Input.
	Digest string
	// Proven means that the last render of this bundle succeeded, which lets it go before those that have not.
	Proven bool
	Sink   Sink

	// These are set by Stream. newAnswerer returns what answers the queries of one child.
	inquiry     *inquiry
	newAnswerer func() func(query) (reply, error)
}

// A Sink takes objects as they are read from a child, so that its user need not hold them all.
type Sink interface {
	// Begin starts an attempt, and discards the objects of any earlier one.
	Begin()
	// Add takes the next object. An error ends the render.
	Add(object Object) error
}

// NewRenderer returns a Renderer. It starts no process until one is needed.
func NewRenderer() *Renderer {
	return &Renderer{
		small: &pool{budget: smallBudget, reuse: true, scheduler: scheduler{slots: smallChildren, grace: smallGrace}},
		large: &pool{budget: largeBudget, scheduler: scheduler{slots: 1, grace: largeGrace}},
	}
}

// Render returns every object of the input, or an error.
func (r *Renderer) Render(ctx context.Context, in Input) (Result, error) {
	var objects objectList
	result, err := r.Stream(ctx, Request{Input: in, Digest: in.Digest(), Sink: &objects})
	if err == nil {
		result.Objects = objects
	}
	return result, err
}

type objectList []Object

func (l *objectList) Begin() { *l = nil }

func (l *objectList) Add(object Object) error {
	*l = append(*l, object)
	return nil
}

// Stream waits for the request's turn, gives the objects to its Sink, and returns the rest of the result.
// It caches errors that the same input would cause again, so retries are cheap. It does not cache results.
func (r *Renderer) Stream(ctx context.Context, request Request) (Result, error) {
	size := request.Input.Bytes()
	if size > MaxBytes {
		return Result{}, &permanentError{message: fmt.Sprintf("cannot render: the sources and values are larger than the limit of %d MiB; split the bundle", MaxBytes>>20)}
	}
	if request.Input.needsEngines() && engines == nil {
		return Result{}, &permanentError{message: "cannot render: this program has no engines for charts and kustomizations"}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request.inquiry = &inquiry{cluster: request.Input.Cluster}
	request.newAnswerer = func() func(query) (reply, error) { return request.inquiry.answerer(ctx) }
	c := claim{flow: fair.FlowOf(ctx), submitted: time.Now(), proven: request.Proven}
	if request.Input.needsEngines() {
		c.minRun = enginesMinRun
	}
	for {
		result, err := r.renderInAnyPool(ctx, c, request, size)
		if !errors.Is(err, errSlowCluster) {
			result.AskedCluster = len(request.inquiry.answers) > 0
			return result, err
		}
		if err := request.inquiry.await(ctx); err != nil {
			return Result{}, err
		}
	}
}

func (r *Renderer) renderInAnyPool(ctx context.Context, c claim, request Request, size int) (Result, error) {
	cached, failedBefore := r.failures.lookup(c.flow.Namespace, request.Digest)
	if cached.err != nil {
		return Result{}, cached.err
	}
	// A large child is never reused, so no engine's global state reaches another render.
	if !failedBefore && size <= maxSmallInput && !request.Input.needsEngines() {
		if result, err := r.renderInPool(ctx, r.small, c, request); !errors.Is(err, errNeedsLargeBudget) {
			return result, err
		}
	}
	return r.renderInPool(ctx, r.large, c, request)
}

// IsPermanent reports whether the same input would fail in the same way again.
func IsPermanent(err error) bool { return errors.As(err, new(*permanentError)) }

// RetryAfter returns how long a permanent error should be remembered.
func RetryAfter(err error) time.Duration {
	if permanent := (*permanentError)(nil); errors.As(err, &permanent) && permanent.askedCluster && !permanent.overBudget {
		return clusterFailureTTL
	}
	return FailureTTL
}

// renderInPool renders in a child of p, and caches a permanent error or an exceeded small budget.
func (r *Renderer) renderInPool(ctx context.Context, p *pool, c claim, request Request) (result Result, err error) {
	err = p.scheduler.run(ctx, c, func(ctx context.Context, attach func(suspendable)) (wasted bool, err error) {
		// The same input may have failed while this call waited.
		switch cached, failed := r.failures.lookup(c.flow.Namespace, request.Digest); {
		case cached.err != nil:
			return false, cached.err
		case failed && p == r.small:
			return false, errNeedsLargeBudget
		}
		result, err = p.render(ctx, request, attach)
		var permanent *permanentError
		switch {
		case !errors.As(err, &permanent):
		case permanent.overBudget && p == r.small:
			r.failures.add(c.flow.Namespace, request.Digest, nil)
			return false, errNeedsLargeBudget
		case len(request.inquiry.answers) > 0:
			permanent.askedCluster = true
		default:
			r.failures.add(c.flow.Namespace, request.Digest, permanent)
		}
		return err != nil && p == r.large && !isClusterFailure(err), err
	})
	return result, err
}
