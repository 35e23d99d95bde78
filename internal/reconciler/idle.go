package reconciler

// This file keeps down what a controller costs while it has nothing to do.

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// firstUse is a source without events, which has synced once its kind has a resource. A controller starts its workers
// only when all its sources have synced, so a kind that nobody uses does without their stacks.
type firstUse struct{ used <-chan struct{} }

var _ source.SyncingSource = firstUse{}

// untilFirstUse takes the place of controller-runtime's limit on syncing. The caches have synced before a controller starts.
const untilFirstUse = 100 * 365 * 24 * time.Hour

func (firstUse) String() string { return "first use" }

func (firstUse) Start(context.Context, workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	return nil
}

func (f firstUse) WaitForSync(ctx context.Context) error {
	select {
	case <-f.used:
	case <-ctx.Done():
	}
	return nil
}

// slowTicks makes client-go's queue refresh its metrics of unfinished work no more often than they are scraped.
// At its own pace of twice a second, the queues would use most of an idle provider's CPU time.
type slowTicks struct{ clock.RealClock }

func (c slowTicks) NewTicker(time.Duration) clock.Ticker {
	return c.RealClock.NewTicker(stateMetricInterval)
}

// NewPlainQueue is the option NewQueue for a controller whose kind is not a managed resource.
func NewPlainQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name, Clock: slowTicks{}})
}
