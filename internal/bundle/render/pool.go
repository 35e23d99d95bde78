package render

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
)

const (
	// linger is how long a child waits for another render.
	linger = 2 * time.Second
	// After this many objects a child has paid for its start, and has grown.
	retireAfter = 500
)

// A pool bounds the children of one budget, and reuses them while renders keep coming.
type pool struct {
	budget budget
	reuse  bool
	slots  chan struct{}
	starts atomic.Int64

	mu   sync.Mutex
	idle []*idler
}

type idler struct {
	process *process
	timer   *time.Timer
}

func newPool(size int, b budget, reuse bool) *pool {
	return &pool{budget: b, reuse: reuse, slots: make(chan struct{}, size)}
}

// acquire serves callers in the order in which they came.
func (p *pool) acquire(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return errors.Wrap(context.Cause(ctx), "cannot render")
	}
}

func (p *pool) release() { <-p.slots }

// render needs a slot.
func (p *pool) render(ctx context.Context, in Input) (Result, error) {
	if child := p.takeIdle(); child != nil {
		// One that died while it waited says nothing about this input.
		if result, err := p.renderIn(ctx, child, in); !errors.Is(err, errDied) {
			return result, err
		}
	}
	p.starts.Add(1)
	child, err := startProcess()
	if err != nil {
		return Result{}, err
	}
	return p.renderIn(ctx, child, in)
}

func (p *pool) renderIn(ctx context.Context, child *process, in Input) (Result, error) {
	result, err := child.render(ctx, in, p.budget)
	if p.reuse && !child.ended && len(result.Objects) < retireAfter {
		p.keep(child)
	} else {
		child.end()
	}
	return result, err
}

func (p *pool) takeIdle() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return nil
	}
	taken := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	taken.timer.Stop()
	return taken.process
}

func (p *pool) keep(child *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := &idler{process: child}
	kept.timer = time.AfterFunc(linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, kept); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			child.end()
		}
	})
	p.idle = append(p.idle, kept)
}
