package reconciler

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runningPasses lets a shard stop work on a resource that has left it. The next shard starts at once,
// and a pass that went on here would write an older spec over what that one does.
type runningPasses struct{ cancels sync.Map }

// enter must come before the resource is read, so that no move falls in between.
func (r *runningPasses) enter(ctx context.Context, name client.ObjectKey) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	r.cancels.Store(name, cancel)
	return ctx, func() {
		r.cancels.Delete(name)
		cancel()
	}
}

func (r *runningPasses) stop(name client.ObjectKey) {
	stored, _ := r.cancels.Load(name)
	if cancel, running := stored.(context.CancelFunc); running {
		cancel()
	}
}
