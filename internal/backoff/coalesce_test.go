package backoff

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCoalescedTimersShareWakeUpsAndAreNeverLate(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Unix(1700000000, 0)
	wakeUps := map[int64]bool{}
	for range 1000 {
		now, delay := start.Add(time.Duration(random.Int64N(int64(time.Minute)))), time.Duration(random.Int64N(int64(time.Minute)))
		got := Coalesce(now, delay)
		if got > delay || got < delay*6/7 || delay < minCoalesced && got != delay {
			t.Fatalf("A delay of %s became %s", delay, got)
		}
		if delay >= minCoalesced {
			wakeUps[now.Add(got).UnixNano()] = true
		}
	}
	if len(wakeUps) > 60 {
		t.Errorf("The timers of two minutes end at %d instants", len(wakeUps))
	}
}
