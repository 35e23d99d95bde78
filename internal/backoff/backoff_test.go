package backoff

import (
	"math"
	"testing"
	"time"
)

func TestExponential(t *testing.T) {
	policy := Exponential{Initial: 500 * time.Millisecond, Max: 30 * time.Second}
	for retries, want := range map[int]time.Duration{
		-1: 500 * time.Millisecond, 0: 500 * time.Millisecond, 1: time.Second, 5: 16 * time.Second,
		6: 30 * time.Second, 40: 30 * time.Second, 64: 30 * time.Second, math.MaxInt: 30 * time.Second,
	} {
		if got := policy.Delay(retries); got != want {
			t.Errorf("after %d retries: got %s, want %s", retries, got, want)
		}
	}
}

func TestProportional(t *testing.T) {
	policy := Proportional{Divisor: 4, Min: time.Second, Max: 15 * time.Second}
	for elapsed, want := range map[time.Duration]time.Duration{
		-time.Second: time.Second, 0: time.Second, 20 * time.Second: 5 * time.Second, time.Hour: 15 * time.Second,
	} {
		if got := policy.Delay(elapsed); got != want {
			t.Errorf("after %s: got %s, want %s", elapsed, got, want)
		}
	}
}
