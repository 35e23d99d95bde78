package reconciler

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

func requestFor(namespace string, n int) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: fmt.Sprint(n)}}
}

// runQueue starts a queue and its workers, which call work. The test's end stops them.
func runQueue(t *testing.T, limit rate.Limit, work func(*fairQueue, reconcile.Request)) *fairQueue {
	t.Helper()
	q := newFairQueue("", maxNamespaceWorkers, rate.NewLimiter(limit, 1), func(r reconcile.Request) fair.Flow { return fair.Flow{Namespace: r.Namespace} })
	var workers sync.WaitGroup
	for range q.scheduler.Workers() {
		workers.Go(func() {
			for request, shutdown := q.Get(); !shutdown; request, shutdown = q.Get() {
				work(q, request)
				q.Done(request)
			}
		})
	}
	t.Cleanup(func() {
		q.ShutDown()
		workers.Wait()
	})
	return q
}

func TestAReconcileCancelsThePendingRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, starts := time.Now(), make(chan time.Duration, 10)
		q := runQueue(t, rate.Inf, func(*fairQueue, reconcile.Request) { starts <- time.Since(start) })
		request := requestFor("a", 0)
		q.AddAfter(request, time.Hour)
		q.AddAfter(request, time.Minute)
		q.AddAfter(request, 2*time.Minute)
		time.Sleep(2 * time.Hour)
		q.AddAfter(request, time.Minute)
		q.Add(request)
		time.Sleep(time.Hour)
		if diff := cmp.Diff([]time.Duration{time.Minute, 2 * time.Hour}, []time.Duration{<-starts, <-starts}); diff != "" || len(starts) > 0 {
			t.Errorf("%d more reconciles, and their starts (-want +got):\n%s", len(starts), diff)
		}
	})
}

func TestTheReconcileRateIsShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		served := make(chan time.Time, 1)
		q := runQueue(t, 10, func(q *fairQueue, request reconcile.Request) {
			if request.Namespace == "busy" {
				q.Add(request)
			} else {
				served <- time.Now()
			}
		})
		for i := range 1000 {
			q.Add(requestFor("busy", i))
		}
		time.Sleep(5 * time.Second)
		for name, delay := range map[string]time.Duration{"change": 0, "poll": time.Minute} {
			due := time.Now().Add(delay)
			q.AddAfter(requestFor("quiet", 0), delay)
			if waited := (<-served).Sub(due); waited > 400*time.Millisecond {
				t.Errorf("A %s waited for %s at ten reconciles a second", name, waited)
			}
		}
	})
}

func TestEveryAddIsFollowedByOneReconcileAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, 2))
		pending, running := map[reconcile.Request]bool{}, map[reconcile.Request]bool{}
		q := runQueue(t, 1000, func(_ *fairQueue, request reconcile.Request) {
			mu.Lock()
			if running[request] {
				t.Errorf("%s has two workers", request)
			}
			delete(pending, request)
			running[request] = true
			takes := time.Duration(random.IntN(2000)) * time.Millisecond
			mu.Unlock()
			time.Sleep(takes)
			mu.Lock()
			defer mu.Unlock()
			delete(running, request)
		})
		for range 5000 {
			mu.Lock()
			request := requestFor(fmt.Sprint(random.IntN(20)), random.IntN(20))
			pending[request] = true
			q.AddAfter(request, time.Duration(random.IntN(3))*minRequeueDelay)
			mu.Unlock()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Minute)
		mu.Lock()
		defer mu.Unlock()
		if len(pending)+q.Len()+len(q.timers)+len(q.changed) > 0 {
			t.Errorf("Left over: %d requests, %d queued, %d timers, %d changes", len(pending), q.Len(), len(q.timers), len(q.changed))
		}
	})
}
