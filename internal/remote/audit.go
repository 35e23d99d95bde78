package remote

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// eventGrace is how long a working stream may take to catch up with a list.
const eventGrace = time.Second

// followAudited is follow, but for an Audited view it gives up on a stream that has missed a change.
func (w *Watch[T]) followAudited(ctx context.Context) error {
	if !w.view.Audited {
		return w.follow(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for {
			waitFor(ctx, nil, w.cluster.options.Poll)
			if ctx.Err() != nil || !w.keepsUp(ctx) {
				return
			}
		}
	}()
	return w.follow(ctx)
}

// keepsUp compares the cache with a list of names and versions. If that list fails, the full one will say why.
func (w *Watch[T]) keepsUp(ctx context.Context) bool {
	scope, listed := w.scope, map[types.NamespacedName]string{}
	scope.MetadataOnly = true
	version, err := w.cluster.List(ctx, scope, func(object []byte) error {
		var header objectHeader
		err := json.Unmarshal(object, &header)
		listed[types.NamespacedName{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}] = header.Metadata.ResourceVersion
		return err
	})
	if err != nil {
		return false
	}
	if w.hasSeen(listed, version) {
		return true
	}
	waitFor(ctx, nil, eventGrace)
	return w.hasSeen(listed, version)
}

// hasSeen reports whether the stream has brought every change up to a list.
func (w *Watch[T]) hasSeen(listed map[types.NamespacedName]string, listVersion string) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for name, version := range listed {
		if version != w.items[name].version && newer(version, w.version) {
			return false
		}
	}
	for name, item := range w.items {
		if _, there := listed[name]; !there && !newer(item.version, listVersion) {
			return false
		}
	}
	return true
}
