package fair

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

const (
	testShare = 32
	tick      = 10 * time.Millisecond
	hang      = 30 * time.Second
)

// A simulation runs items in virtual time. One that hangs is retried at once, for ever.
type simulation struct {
	*Scheduler[int]

	now   time.Time
	items []simulatedItem
	ends  map[int]time.Time
}

type simulatedItem struct {
	flow    Flow
	takes   time.Duration
	started bool
}

func newSimulation() *simulation {
	return &simulation{Scheduler: NewScheduler[int](testShare), now: time.Unix(0, 0), ends: map[int]time.Time{}}
}

func (s *simulation) change(flow Flow, takes time.Duration) int {
	s.items = append(s.items, simulatedItem{flow: flow, takes: takes})
	s.AddChange(flow, len(s.items)-1, s.now)
	return len(s.items) - 1
}

func (s *simulation) run(period time.Duration) {
	for end := s.now.Add(period); s.now.Before(end); s.now = s.now.Add(tick) {
		for item, at := range s.ends {
			if !at.After(s.now) {
				delete(s.ends, item)
				if s.Done(item); s.items[item].takes == hang {
					s.AddRoutine(s.items[item].flow, item)
				}
			}
		}
		for item, found := s.Start(s.now); found; item, found = s.Start(s.now) {
			s.ends[item], s.items[item].started = s.now.Add(s.items[item].takes), true
		}
	}
}

// waitOf returns how long a quick change waits for a worker.
func (s *simulation) waitOf(flow Flow) time.Duration {
	start, item := s.now, s.change(flow, tick)
	for !s.items[item].started {
		s.run(tick)
	}
	return s.now.Sub(start)
}

func TestAChangeDoesNotWaitForWorkThatHangs(t *testing.T) {
	for name, tc := range map[string]struct {
		items, namespaces, clusters int
		// apart is the time between the items that hang.
		apart time.Duration
	}{
		"OneCluster":              {100, 1, 1, 0},
		"OneClusterSlowly":        {100, 1, 1, 100 * time.Millisecond},
		"ManyClustersSlowly":      {100, 1, 100, 50 * time.Millisecond},
		"ManyClusters":            {1000, 1, 1000, 0},
		"TenNamespaces":           {1000, 10, 7, tick},
		"ManyNamespaces":          {1000, 1000, 1, 0},
		"AHundredNamespacesApart": {100, 100, 1, 100 * time.Millisecond},
	} {
		s := newSimulation()
		for i := range tc.items {
			s.change(Flow{fmt.Sprint(i % tc.namespaces), fmt.Sprint(i % tc.clusters)}, hang)
			s.run(tc.apart)
		}
		for range 20 {
			if wait := s.waitOf(Flow{Namespace: "other"}); wait > spareInterval+tick {
				t.Fatalf("%s: another namespace waits for %s", name, wait)
			}
			s.run(10 * tick)
			// The namespace's own edits wait until its burst is over.
			for _, cluster := range []string{"other", "0"} {
				if tc.namespaces == 1 {
					if wait := s.waitOf(Flow{"0", cluster}); wait > spareWindow {
						t.Fatalf("%s: the same namespace waits for %s on the cluster %s", name, wait, cluster)
					}
				}
			}
			s.run(3300 * time.Millisecond)
		}
	}
}

func TestSharesOfTheSharedWorkers(t *testing.T) {
	for _, tc := range []struct{ namespaces, clusters, want int }{{1, 1, 16}, {1, 100, 32}, {3, 100, 48}, {100, 1, 64}} {
		s := newSimulation()
		for i := range 1000 {
			s.items = append(s.items, simulatedItem{takes: hang})
			s.AddRoutine(Flow{fmt.Sprint(i % tc.namespaces), fmt.Sprint(i % tc.clusters)}, i)
		}
		if s.run(time.Second); len(s.ends) != tc.want {
			t.Errorf("%d namespaces with %d clusters hold %d workers, want %d", tc.namespaces, tc.clusters, len(s.ends), tc.want)
		}
	}
}

func TestABurstDoesNotHideAnotherNamespacesChange(t *testing.T) {
	s := newSimulation()
	for i := range 100 {
		s.change(Flow{Namespace: fmt.Sprint(i)}, hang)
	}
	s.run(5 * time.Second)
	item := s.change(Flow{Namespace: "other"}, tick)
	for range 10 * maxRecent {
		s.change(Flow{Namespace: "0"}, hang)
	}
	if s.run(tick); !s.items[item].started {
		t.Error("The change has not started")
	}
}

func TestEverythingRunsWithinTheWorkers(t *testing.T) {
	for seed := range uint64(10) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newSimulation()
		namespaces := 1 + random.IntN(200)
		for range 1000 {
			s.change(Flow{fmt.Sprint(random.IntN(namespaces)), fmt.Sprint(random.IntN(5))}, time.Duration(random.IntN(500))*tick)
			if s.run(time.Duration(random.IntN(3)) * tick); len(s.ends) > s.Workers() {
				t.Fatalf("Seed %d: %d items run at once", seed, len(s.ends))
			}
		}
		s.run(3 * time.Minute)
		if left := s.Len() + len(s.running) + len(s.recent) + len(s.shared.byFlow) + len(s.spare.byNamespace); left > 0 {
			t.Errorf("Seed %d: %d entries are left", seed, left)
		}
	}
}
