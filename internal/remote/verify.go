package remote

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// eventGrace is how long a healthy watch may lag behind a list.
const eventGrace = time.Second

// followAndVerify is follow. For a view with VerifyAtPoll it also verifies the cache
// at each poll, and returns if the watch has missed a change.
func (w *Watch[T]) followAndVerify(ctx context.Context) error {
	if !w.view.VerifyAtPoll {
		return w.follow(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for {
			waitFor(ctx, nil, w.cluster.options.Poll)
			if ctx.Err() != nil || !w.verifyCache(ctx) {
				return
			}
		}
	}()
	return w.follow(ctx)
}

// verifyCache reports whether the cache agrees with a metadata-only list. It returns
// false if that list fails, and the full list that follows then reports the error.
func (w *Watch[T]) verifyCache(ctx context.Context) bool {
	selector, listed := w.selector, map[types.NamespacedName]string{}
	selector.MetadataOnly = true
	w.mu.RLock()
	seen := w.version
	w.mu.RUnlock()
	holding := answer.Hold(ctx)
	defer holding.Release()
	version, err := w.cluster.List(ctx, selector, func(object []byte) error {
		var header objectHeader
		if err := json.Unmarshal(object, &header); err != nil {
			return err
		}
		listed[types.NamespacedName{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}] = header.Metadata.ResourceVersion
		return holding.Add(entryOverhead + memsize.Of(header))
	})
	// A list that is older than an event before it comes from a restored etcd.
	if err != nil || IsOlder(version, seen) {
		return false
	}
	if w.cacheCovers(listed, version) {
		return true
	}
	waitFor(ctx, nil, eventGrace)
	return w.cacheCovers(listed, version)
}

// cacheCovers reports whether the watch has delivered every change that the list shows.
func (w *Watch[T]) cacheCovers(listed map[types.NamespacedName]string, listVersion string) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for name, version := range listed {
		if version != w.items[name].version && isNewer(version, w.version) {
			return false
		}
	}
	for name, item := range w.items {
		if _, exists := listed[name]; !exists && !isNewer(item.version, listVersion) {
			return false
		}
	}
	return true
}
