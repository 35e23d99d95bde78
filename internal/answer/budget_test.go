package answer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// Answers grow in steps to sizes that are not known in advance. All must finish, and what they hold at once must stay bounded.
func TestAnswersInFlightAreBoundedAndAllFinish(t *testing.T) {
	const step = 1 << 20
	for _, namespaces := range []int{1, 5} {
		synctest.Test(t, func(t *testing.T) {
			var (
				mu         sync.Mutex
				held, peak int
				readers    sync.WaitGroup
			)
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				held += change
				peak = max(peak, held)
			}
			b, random := newFlightBudget(), rand.New(rand.NewPCG(1, 2))
			for i := range 300 {
				s := &scope{flow: fair.Flow{Namespace: fmt.Sprint(i % namespaces), Cluster: fmt.Sprint(i % 7)}}
				steps, patience := 1+random.IntN(maxCost/step), time.Hour
				if i%10 == 0 {
					patience = time.Second
				}
				readers.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					defer b.end(s)
					for n := 1; n <= steps; n++ {
						if err := b.raise(ctx, s, n*step); err != nil {
							if patience == time.Hour {
								t.Errorf("An answer never got its turn")
							}
							return
						}
						count(step)
						defer count(-step)
						time.Sleep(time.Millisecond)
					}
				})
			}
			readers.Wait()
			limit := min(namespaces*namespaceInFlight, totalInFlight) + min(namespaces, maxOverdrafts)*maxCost + namespaces*(guaranteedInFlight+step)
			if peak > limit || b.total != 0 || len(b.byFlow)+len(b.byNamespace)+len(b.overdrafts)+b.waiting.Len() > 0 {
				t.Errorf("%d namespaces held %d MiB, want at most %d; left: %+v", namespaces, peak>>20, limit>>20, b)
			}
		})
	}
}

func TestStalledAnswersLeaveRoomForOthers(t *testing.T) {
	b := newFlightBudget()
	waits := func(namespace, cluster string, cost int) bool {
		return b.request(&scope{flow: fair.Flow{Namespace: namespace, Cluster: cluster}}, cost) != nil
	}
	stall := func(namespace, cluster string) {
		for full := false; !full; {
			full = waits(namespace, cluster, 1<<20)
		}
	}
	if stall("a", "sick"); waits("a", "healthy", 5<<20) {
		t.Error("One cluster holds up another")
	}
	if stall("a", "also sick"); waits("b", "healthy", maxCost) {
		t.Error("One namespace holds up another")
	}
	if stall("c", "sick"); waits("d", "healthy", 1<<20) {
		t.Error("Three namespaces hold up a fourth's first answer")
	}
}

func TestTheLargestCacheIsEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 100 << 20
		b := &keptBudget{namespaces: map[string]*account{}, perNamespace: func() int { return limit }}
		ctx, cancel := context.WithCancel(t.Context())
		evicted := make(chan string, 10)
		add := func(namespace, name string, percent int) error {
			evict := func(error) { evicted <- name }
			if name == "" {
				evict = nil
			}
			return b.newHolding(fair.WithFlow(ctx, fair.Flow{Namespace: namespace}), evict).Add(limit / 100 * percent)
		}
		want := func(err error, name string) {
			t.Helper()
			synctest.Wait()
			got := ""
			if len(evicted) > 0 {
				got = <-evicted
			}
			if err != nil || got != name {
				t.Fatalf("Got the error %v and the eviction of %q, want that of %q", err, got, name)
			}
		}
		want(add("a", "flood", 90), "")
		want(add("b", "other", 80), "")
		want(add("a", "small", 20), "flood")
		want(add("c", "third", 60), "")
		want(add("d", "fourth", 50), "other")
		wantLimit(t, add("a", "", 51), "in use for this namespace take more than 50 MiB")
		want(add("a", "", 50), "")
		wantLimit(t, add("a", "huge", 60), "watched for this namespace take more than 100 MiB")
		want(nil, "huge")
		cancel()
		if synctest.Wait(); b.total != (usage{}) || len(b.namespaces) > 0 {
			t.Errorf("Left after the context's end: %+v, %v", b.total, b.namespaces)
		}
	})
}
