package render

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const (
	runawayTime = 5 * time.Second
	standInTick = 50 * time.Millisecond
)

// A standInChild stands in for a child process. It works only while it is not suspended.
type standInChild struct {
	memory    int64
	suspended atomic.Bool
}

func (c *standInChild) suspend(limit int64) (int64, bool) {
	c.suspended.Store(c.memory <= limit)
	return c.memory, c.memory <= limit
}

func (c *standInChild) resume() { c.suspended.Store(false) }

// simulate runs a render that needs so much time and memory, and returns how long it was delayed.
func simulate(t *testing.T, s *scheduler, flow fair.Flow, proven bool, work time.Duration, memory int64) time.Duration {
	t.Helper()
	start := time.Now()
	err := s.run(t.Context(), claim{flow, start, proven, 0}, func(ctx context.Context, attach func(suspendable)) (bool, error) {
		child := &standInChild{memory: memory}
		attach(child)
		defer attach(nil)
		for left := work; left > 0; {
			if time.Sleep(standInTick); ctx.Err() != nil {
				return true, context.Cause(ctx)
			}
			if !child.suspended.Load() {
				left -= standInTick
			}
		}
		return work >= runawayTime, nil
	})
	if err != nil {
		t.Error(err)
	}
	return time.Since(start) - work
}

func TestAnEditDoesNotWaitForRunaways(t *testing.T) {
	quiet := fair.Flow{Namespace: "quiet"}
	cases := map[string]struct {
		namespaces int
		proven     bool
		memory     int64
		editor     fair.Flow
	}{
		"OneNamespace":       {1, false, 1 << 20, quiet},
		"SeveralNamespaces":  {8, false, 1 << 20, quiet},
		"ANamespaceEach":     {40, false, 1 << 20, quiet},
		"FormerlyGood":       {40, true, 1 << 20, quiet},
		"TooLargeToSuspend":  {8, true, 150 << 20, quiet},
		"AnotherClusterOfIt": {1, true, 1 << 20, fair.Flow{Namespace: "0", Cluster: "other"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &scheduler{slots: 1, grace: largeGrace}
				var runaways sync.WaitGroup
				for i := range 40 {
					runaways.Go(func() {
						simulate(t, s, fair.Flow{Namespace: fmt.Sprint(i % tc.namespaces)}, tc.proven, runawayTime, tc.memory)
					})
					time.Sleep(time.Millisecond)
				}
				for edit := range 20 {
					if delay := simulate(t, s, tc.editor, true, time.Second, 100<<20); delay > largeGrace {
						t.Errorf("edit %d was delayed by %s", edit, delay)
					}
					time.Sleep(7 * time.Second)
				}
				runaways.Wait()
				if len(s.running)+len(s.suspended)+len(s.recent)+s.waiting.Len() > 0 {
					t.Error("a ticket is left")
				}
			})
		})
	}
}

func TestABurstOfChartsKillsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &scheduler{slots: 1, grace: largeGrace}
		var charts sync.WaitGroup
		for i := range 20 {
			charts.Go(func() {
				_ = s.run(t.Context(), claim{fair.Flow{Namespace: fmt.Sprint(i)}, time.Now(), i%2 == 0, enginesMinRun}, func(ctx context.Context, _ func(suspendable)) (bool, error) {
					if time.Sleep(time.Second); ctx.Err() != nil {
						t.Errorf("chart %d was killed", i)
					}
					return false, nil
				})
			})
			time.Sleep(700 * time.Millisecond)
		}
		charts.Wait()
	})
}

func TestEndlessEditsStarveNoRender(t *testing.T) {
	for _, memory := range []int64{1 << 20, 150 << 20} {
		synctest.Test(t, func(t *testing.T) {
			s := &scheduler{slots: 1, grace: largeGrace}
			var ended atomic.Bool
			var editors sync.WaitGroup
			for i := range 3 {
				editors.Go(func() {
					for deadline := time.Now().Add(10 * time.Minute); !ended.Load() && time.Now().Before(deadline); {
						time.Sleep(time.Duration(i+1) * time.Millisecond)
						simulate(t, s, fair.Flow{Namespace: fmt.Sprint(i)}, true, 300*time.Millisecond, 100<<20)
					}
				})
			}
			if delay := simulate(t, s, fair.Flow{Namespace: "slow"}, false, runawayTime, memory); delay > 4*maxOvertaking { // Each of the four namespaces may have its turn first.
				t.Errorf("a render of %d MiB was delayed by %s", memory>>20, delay)
			}
			ended.Store(true)
			editors.Wait()
		})
	}
}

func TestANamespaceWhoseRenderRanAwayCannotPreemptAgainAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, noisy := &scheduler{slots: 1, grace: largeGrace}, fair.Flow{Namespace: "noisy"}
		simulate(t, s, noisy, true, runawayTime, 1<<20)
		var again sync.WaitGroup
		again.Go(func() {
			time.Sleep(time.Second)
			simulate(t, s, noisy, true, runawayTime, 1<<20)
		})
		if delay := simulate(t, s, fair.Flow{Namespace: "quiet"}, true, 3*time.Second, 100<<20); delay > 0 {
			t.Errorf("the render was delayed by %s", delay)
		}
		again.Wait()
	})
}
