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
	// idleTimeout is how long an idle child is kept for another render.
	idleTimeout = 2 * time.Second
	// A child that rendered this many objects is not reused. Its heap has grown, and starting a
	// new child costs little compared with such a render.
	maxObjectsForReuse = 500
	// Helm and Kustomize give all their objects at the end, so they cannot earn time for them as templates do.
	engineCPUFactor = 4
)

// A pool limits how many children with one budget run at once, and can reuse idle ones.
type pool struct {
	budget    budget
	reuse     bool
	scheduler scheduler
	starts    atomic.Int64 // children started, for tests

	mu   sync.Mutex
	idle []*idleChild
}

type idleChild struct {
	process *process
	timer   *time.Timer
}

// render renders in an idle child, or else in a new one. The caller must have a slot of the scheduler.
func (p *pool) render(ctx context.Context, request Request, attach func(suspendable)) (Result, error) {
	if child := p.takeIdle(); child != nil {
		// The child may have died while it was idle, which is not this input's fault. Retry in a new one.
		if result, err := p.renderIn(ctx, child, request, attach); !errors.Is(err, errChildExited) {
			return result, err
		}
	}
	p.starts.Add(1)
	mode := plainChild
	if request.Input.needsEngines() {
		mode = childWithEngines
	}
	child, err := startProcess(mode)
	if err != nil {
		return Result{}, err
	}
	return p.renderIn(ctx, child, request, attach)
}

func (p *pool) renderIn(ctx context.Context, child *process, request Request, attach func(suspendable)) (Result, error) {
	attach(child)
	b := p.budget
	if request.Input.needsEngines() {
		b.CPU *= engineCPUFactor
	}
	result, err := child.render(ctx, request, b)
	attach(nil)
	if p.reuse && !child.killed && child.objects < maxObjectsForReuse {
		p.putIdle(child)
	} else {
		child.kill()
	}
	return result, err
}

// takeIdle removes and returns the most recently used idle child, or nil.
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

// putIdle keeps child for reuse, and kills it if nobody takes it within idleTimeout.
func (p *pool) putIdle(child *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := &idleChild{process: child}
	entry.timer = time.AfterFunc(idleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, entry); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			child.kill()
		}
	})
	p.idle = append(p.idle, entry)
}
