package reconciler

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// A fairQueue is a kind's work queue, whose order a fair.Scheduler decides. It wraps client-go's queue, which
// merges requests for one resource, keeps two workers off the same one, and exports the usual metrics.
// It applies --max-reconcile-rate before it picks a resource, so that this rate is shared fairly too.
type fairQueue struct {
	workqueue.TypedInterface[reconcile.Request]
	workqueue.TypedRateLimiter[reconcile.Request]

	flowOf  func(reconcile.Request) fair.Flow
	limiter *rate.Limiter
	// dispatching lets one idle worker at a time wait for work. wake tells that one to look again.
	dispatching, wake chan struct{}
	// used is closed by the first resource that is queued.
	used     chan struct{}
	markUsed func()
	stopped  context.Context //nolint:containedctx // It ends with the queue, whose methods take none.
	stop     context.CancelFunc

	// mu is taken with the wrapped queue's lock held, so that queue must not be called under it.
	mu        sync.Mutex
	scheduler *fair.Scheduler[reconcile.Request]
	// changed holds the resources that a change was announced for, until the scheduler has them.
	changed map[reconcile.Request]bool
	timers  map[reconcile.Request]*dueTimer
	// started is the resource that has left the scheduler and is about to leave the wrapped queue.
	started *reconcile.Request
}

type dueTimer struct {
	*time.Timer

	due time.Time
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = (*fairQueue)(nil)

// newFairQueue returns a queue that gives one namespace up to share workers. flowOf must not block.
func newFairQueue(name string, share int, limiter *rate.Limiter, flowOf func(reconcile.Request) fair.Flow) *fairQueue {
	q := &fairQueue{
		TypedRateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minRequeueDelay, retryBackoff.Max),
		flowOf:           flowOf, limiter: limiter, scheduler: fair.NewScheduler[reconcile.Request](share),
		dispatching: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		changed: map[reconcile.Request]bool{}, timers: map[reconcile.Request]*dueTimer{},
	}
	q.used = make(chan struct{})
	q.markUsed = sync.OnceFunc(func() { close(q.used) })
	q.stopped, q.stop = context.WithCancel(context.Background())
	q.TypedInterface = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[reconcile.Request]{Name: name, Queue: queueStorage{q}, Clock: slowTicks{}})
	return q
}

// Add queues a resource that something has changed for.
func (q *fairQueue) Add(request reconcile.Request) {
	q.mu.Lock()
	q.changed[request] = true
	q.mu.Unlock()
	q.TypedInterface.Add(request)
}

// AddAfter queues a poll or a retry. The earliest one counts, and any reconcile that starts before it cancels it.
func (q *fairQueue) AddAfter(request reconcile.Request, delay time.Duration) {
	add := q.TypedInterface.Add
	if delay <= minRequeueDelay {
		// The reconcile was cut short, as by a conflict, and whatever change it was for still waits.
		add = q.Add
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	due := time.Now().Add(delay)
	if timer := q.timers[request]; timer == nil || due.Before(timer.due) {
		q.cancelTimer(request)
		q.timers[request] = &dueTimer{time.AfterFunc(delay, func() { add(request) }), due}
	}
}

func (q *fairQueue) cancelTimer(request reconcile.Request) {
	if timer := q.timers[request]; timer != nil {
		timer.Stop()
		delete(q.timers, request)
	}
}

// AddRateLimited queues a resource whose reconcile has returned an error.
func (q *fairQueue) AddRateLimited(request reconcile.Request) { q.AddAfter(request, q.When(request)) }

// AddWithOpts is how controller-runtime adds. It gives a low priority to the resources that it finds at start-up.
func (q *fairQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		switch {
		case options.RateLimited:
			q.AddRateLimited(request)
		case options.After > 0:
			q.AddAfter(request, options.After)
		case ptr.Deref(options.Priority, 0) <= handler.LowPriority:
			q.TypedInterface.Add(request)
		default:
			q.Add(request)
		}
	}
}

// Get blocks until a resource may be reconciled.
func (q *fairQueue) Get() (request reconcile.Request, shutdown bool) {
	q.dispatching <- struct{}{}
	defer func() { <-q.dispatching }()
	for q.awaitReady() && q.limiter.Wait(q.stopped) == nil {
		if q.startNext() {
			return q.TypedInterface.Get()
		}
	}
	return request, true
}

// GetWithPriority is Get. The scheduler has no use for priorities.
func (q *fairQueue) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	request, shutdown = q.Get()
	return request, 0, shutdown
}

// awaitReady returns false if the queue is shut down first.
func (q *fairQueue) awaitReady() bool {
	for q.stopped.Err() == nil {
		q.mu.Lock()
		ready, retryAfter := q.scheduler.Ready(time.Now())
		q.mu.Unlock()
		if ready {
			return true
		}
		var retry <-chan time.Time
		if retryAfter > 0 {
			retry = time.After(retryAfter)
		}
		select {
		case <-q.wake:
		case <-retry:
		case <-q.stopped.Done():
		}
	}
	return false
}

func (q *fairQueue) startNext() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	request, found := q.scheduler.Start(time.Now())
	if found {
		q.started = &request
	}
	return found
}

// Done frees the worker of a resource.
func (q *fairQueue) Done(request reconcile.Request) {
	q.mu.Lock()
	q.scheduler.Done(request)
	q.mu.Unlock()
	q.TypedInterface.Done(request)
	q.wakeDispatcher()
}

func (q *fairQueue) wakeDispatcher() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// ShutDown makes Get return at once.
func (q *fairQueue) ShutDown() {
	q.stop()
	q.TypedInterface.ShutDown()
}

// ShutDownWithDrain is ShutDown, but waits for the running reconciles.
func (q *fairQueue) ShutDownWithDrain() {
	q.stop()
	q.TypedInterface.ShutDownWithDrain()
}

// queueStorage makes the scheduler the storage of client-go's queue, which calls it under its own lock.
type queueStorage struct{ q *fairQueue }

// Touch is called for a resource that is waiting already.
func (s queueStorage) Touch(request reconcile.Request) { s.Push(request) }

func (s queueStorage) Push(request reconcile.Request) {
	q := s.q
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.started != nil && *q.started == request: // Its reconcile has not begun, and will see the change.
	case q.changed[request]:
		q.scheduler.AddChange(q.flowOf(request), request, time.Now())
	default:
		q.scheduler.AddRoutine(q.flowOf(request), request)
	}
	delete(q.changed, request)
	q.markUsed()
	q.wakeDispatcher()
}

func (s queueStorage) Len() int {
	s.q.mu.Lock()
	defer s.q.mu.Unlock()
	if s.q.started != nil {
		return s.q.scheduler.Len() + 1
	}
	return s.q.scheduler.Len()
}

func (s queueStorage) Pop() reconcile.Request {
	s.q.mu.Lock()
	defer s.q.mu.Unlock()
	request := *s.q.started
	s.q.started = nil
	s.q.cancelTimer(request)
	return request
}
