package bundle

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/metrics"
)

const (
	// A reconcile or an input up to these sizes needs no reservation, so nothing that others do holds it up.
	smallReconcileBytes = 2 << 20
	smallInputBytes     = 256 << 10

	// A reconcile waits this long for its render to start, and to end. After that it frees its worker, and is woken.
	maxWaitForStart = 250 * time.Millisecond
	maxWaitForEnd   = 2 * time.Second
)

// ErrQueued means that the bundle waits for a render or for memory. It is woken when it can go on, and need not poll.
var ErrQueued = errors.New("waiting for its turn among large or slow bundles")

// A Renderer turns templates and values into objects.
type Renderer interface {
	Stream(ctx context.Context, request render.Request) (render.Result, error)
}

// Renders runs the renders of all bundles of a process, and limits the memory that they take. It is safe for concurrent use.
type Renders struct {
	renderer Renderer

	// These hold what lasts between reconciles. contents also holds decoded inventories, which are as cheap to lose.
	indexes, contents, secrets sharedLRU
	// largeReconciles is for those above smallReconcileBytes, and smallReconciles for the others while they render again.
	largeReconciles, smallReconciles memoryPool
	// inputs is for those of the renders that run or wait.
	inputs  memoryPool
	backlog backlog
	shared  *sharedRenders
}

// NewRenders returns a Renders that renders with renderer.
func NewRenders(renderer Renderer) *Renders {
	return &Renders{
		renderer: renderer, shared: newSharedRenders(),
		indexes: sharedLRU{limit: 32 << 20}, contents: sharedLRU{limit: 24 << 20}, secrets: sharedLRU{limit: 8 << 20},
		largeReconciles: memoryPool{perCluster: 8 << 20, perNamespace: 24 << 20, shared: 32 << 20},
		smallReconciles: memoryPool{perCluster: 1 << 20, perNamespace: 3 << 20, shared: 4 << 20},
		inputs:          memoryPool{perCluster: 8 << 20, perNamespace: 24 << 20, shared: 32 << 20},
	}
}

// A heldRender is a render between reconciles. Its content is dropped sooner than its index.
type heldRender struct {
	Summary

	index, content *lruEntry
	// dropped keeps a second drop from taking the share of another bundle.
	dropped atomic.Bool
}

// desired returns what is left of the render, or nil if that lacks the index. h may be nil.
func (h *heldRender) desired() *Desired {
	if h == nil {
		return nil
	}
	held, ok := valueOf[*index](h.index)
	if !ok {
		return nil
	}
	d := &Desired{index: held}
	d.content, _ = valueOf[content](h.content)
	return d
}

func (h *heldRender) drop() {
	if h != nil && !h.dropped.Swap(true) {
		h.index.drop()
		h.content.drop()
	}
}

// A renderJob is a render that runs in the background, so that its bundle holds no worker while it waits.
type renderJob struct {
	inputDigest string
	// again means that it renders what was dropped. Its bundle has reserved memory for the result, which is therefore pinned.
	again bool
	begun *atomic.Bool
	stop  context.CancelFunc
	done  chan struct{}

	mu sync.Mutex
	// wake is set once no reconcile waits for the job.
	wake      func()
	cancelled bool
	// These may be read once done is closed.
	held    *heldRender
	pinned  *Desired
	secrets []string
	err     error
}

// start runs a render whose Sink is sink. It releases input when that has ended.
func (r *Renders) start(flow fair.Flow, request render.Request, sink *collector, again bool, input *reservation) *renderJob {
	ctx, stop := context.WithCancel(fair.WithFlow(context.Background(), flow))
	job := &renderJob{inputDigest: request.Digest, again: again, begun: sink.begun, stop: stop, done: make(chan struct{})}
	request.Sink = sink
	go func() {
		defer stop()
		held, d, err := r.shareOrRender(ctx, flow, request, sink, again)
		input.release()
		job.mu.Lock()
		defer job.mu.Unlock()
		if job.err = err; job.cancelled {
			held.drop()
		} else if err == nil {
			if job.held, job.secrets = held, shortestSecrets(d.secrets); again {
				job.pinned = d
			}
		}
		if close(job.done); job.wake != nil && !job.cancelled {
			job.wake()
		}
	}()
	return job
}

// shareOrRender takes the render of another bundle with the same input if it can. With whole, that must hold every object.
func (r *Renders) shareOrRender(ctx context.Context, flow fair.Flow, request render.Request, sink *collector, whole bool) (*heldRender, *Desired, error) {
	key := sharedKey{flow.Namespace, request.Digest}
	held, d, finish := r.shared.join(ctx, key, whole)
	if held != nil {
		return held, d, nil
	}
	if last, _ := r.shared.last(key); last.askedCluster && request.Input.Cluster != nil {
		// The answer is cached, so the render does not hold one of the few children for a round trip to each cluster of a fleet.
		_, _ = request.Input.Cluster.Version(ctx)
	}
	metrics.Renders.Inc()
	result, err := r.renderer.Stream(ctx, request)
	if err != nil {
		finish(sharedResult{})
		return nil, nil, err
	}
	d = sink.finish(result, request.Digest)
	held = &heldRender{Summary: d.Summary, index: r.indexes.add(flow.Namespace, d.index, d.bytes), content: r.contents.add(flow.Namespace, d.content, d.content.memory())}
	if result.AskedCluster || result.Outcome != nil || sink.only != nil && !d.complete() {
		finish(sharedResult{askedCluster: result.AskedCluster})
	} else {
		finish(sharedResult{held: held})
	}
	return held, d, nil
}

// await reports whether the job has ended. Only its first call waits, and only briefly. If it returns false, wake is called at the end.
func (j *renderJob) await(ctx context.Context, wake func()) bool {
	// Only reconciles write wake, one at a time.
	if j.wake == nil {
		if j.wait(ctx, maxWaitForStart); j.begun.Load() {
			j.wait(ctx, maxWaitForEnd-maxWaitForStart)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	select {
	case <-j.done:
		return true
	default:
		j.wake = wake
		return false
	}
}

func (j *renderJob) wait(ctx context.Context, limit time.Duration) {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

// cancel stops the job, or drops its result. j may be nil.
func (j *renderJob) cancel() {
	if j == nil {
		return
	}
	j.stop()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cancelled = true
	j.held.drop()
}
