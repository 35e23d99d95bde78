package plan

import (
	"testing"
	"time"
)

func TestRetryBackoff(t *testing.T) {
	var p RetryState
	now := time.Unix(1000, 0)
	for _, seconds := range []int{2, 4, 8, 16, 32, 64, 120, 120} {
		want := time.Duration(seconds) * time.Second
		p.Record("a", nil, now)
		if got := p.Delay("a", now); got != want {
			t.Fatalf("got %s, want %d s", got, seconds)
		}
		now = now.Add(want)
	}
	if p.Record("a", nil, now); p.Delay("b", now) != 0 {
		t.Error("a corrected change has to wait")
	}
}
