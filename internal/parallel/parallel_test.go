package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func always() bool { return true }

func TestForEachKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := ForEach(make([]int, 10), 4, always, func(int) error { time.Sleep(time.Second); return nil })
		if took := time.Since(start); err != nil || took != 3*time.Second {
			t.Errorf("ten items of a second, four at once, took %s: %v", took, err)
		}
	})
}

func TestForEachStopsOnlyWhenTold(t *testing.T) {
	var ran atomic.Int32
	asked, failure := 0, errors.New("refused")
	skipped, err := ForEach([]int{1, 2, 3, 4, 5}, 1, func() bool { asked++; return asked <= 3 }, func(int) error { ran.Add(1); return failure })
	if ran.Load() != 3 || !slices.Equal(skipped, []int{4, 5}) || !errors.Is(err, failure) {
		t.Errorf("ran %d, skipped %v, returned %v", ran.Load(), skipped, err)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "broken") || !strings.Contains(got, "parallel_test.go") {
			t.Errorf("got %q, want the cause and the worker's stack", got)
		}
	}()
	_, _ = ForEach([]int{1}, 1, always, func(int) error { panic("broken") })
}

func TestFlatMapKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got, err := FlatMap(t.Context(), []int{3, 1, 2}, 3, func(_ context.Context, n int) ([]int, error) {
			time.Sleep(time.Duration(n) * time.Second)
			return []int{n, -n}, nil
		})
		if err != nil || !slices.Equal(got, []int{3, -3, 1, -1, 2, -2}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestFlatMapReturnsTheErrorThatCancelledTheRest(t *testing.T) {
	failure := errors.New("refused")
	got, err := FlatMap(t.Context(), []bool{false, false, true}, 3, func(ctx context.Context, fails bool) ([]int, error) {
		if fails {
			return nil, failure
		}
		<-ctx.Done()
		return []int{1}, ctx.Err()
	})
	if got != nil || !errors.Is(err, failure) {
		t.Errorf("got %v, %v", got, err)
	}
}
