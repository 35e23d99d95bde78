// Package parallel runs a function on many items with bounded concurrency. Every goroutine has ended when
// a call returns. A worker's panic is raised again in the caller, where it fails one reconcile and not the process.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
)

// ForEach calls work on the items, at most limit at once, which must be above zero. Before it starts each one it calls proceed, from the
// caller's goroutine, and stops at the first false. It returns the items that it did not start, and the first error.
// An error does not stop the other items.
func ForEach[T any](items []T, limit int, proceed func() bool, work func(T) error) (skipped []T, err error) {
	var (
		workers  sync.WaitGroup
		failed   atomic.Pointer[error]
		panicked atomic.Pointer[string]
	)
	run := func(item T) {
		defer func() {
			if cause := recover(); cause != nil {
				panicked.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		if err := work(item); err != nil {
			failed.CompareAndSwap(nil, &err)
		}
	}
	// A worker takes many items, because a new goroutine would have to grow its stack again for each.
	waiting := make(chan T)
	for i, item := range items {
		if !proceed() {
			skipped = items[i:]
			break
		}
		if i >= limit {
			waiting <- item
			continue
		}
		workers.Go(func() {
			for open := true; open; item, open = <-waiting {
				run(item)
			}
		})
	}
	close(waiting)
	workers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
	if first := failed.Load(); first != nil {
		err = *first
	}
	return skipped, err
}

// FlatMap calls fetch on the items, at most limit at once, and joins the results in the order of the items.
// The first error cancels the other calls and is returned.
func FlatMap[In, Out any](ctx context.Context, items []In, limit int, fetch func(context.Context, In) ([]Out, error)) ([]Out, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	indexes, results := make([]int, len(items)), make([][]Out, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	var first atomic.Pointer[error]
	_, _ = ForEach(indexes, limit, func() bool { return first.Load() == nil }, func(i int) error {
		result, err := fetch(ctx, items[i])
		// The error is stored before the cancellation, so that a cancelled call cannot take its place.
		if err != nil && first.CompareAndSwap(nil, &err) {
			cancel()
		}
		results[i] = result
		return nil
	})
	if err := first.Load(); err != nil {
		return nil, *err
	}
	return slices.Concat(results...), nil
}
