package bundle

import (
	"context"
	"sync"

	"k8s.io/utils/lru"
)

// maxSharedRenders is how many inputs the process remembers the render of.
const maxSharedRenders = 1024

// sharedRenders lets the bundles of a namespace that have the same input make and hold one render, as the bundles of a
// set do. That works for a render that has not asked about its cluster and has generated nothing. It is safe for concurrent use.
type sharedRenders struct {
	mu sync.Mutex
	// running has a channel for each input that a bundle is rendering for all, which is closed when that has ended.
	running map[sharedKey]chan struct{}
	// known maps a sharedKey to the sharedResult of its last render.
	known *lru.Cache
}

type sharedKey struct{ namespace, inputDigest string }

type sharedResult struct {
	// held is nil if each bundle must render for itself. It does not keep its index and content from being dropped.
	held         *heldRender
	askedCluster bool
}

func newSharedRenders() *sharedRenders {
	return &sharedRenders{running: map[sharedKey]chan struct{}{}, known: lru.New(maxSharedRenders)}
}

func (s *sharedRenders) last(key sharedKey) (result sharedResult, known bool) {
	value, _ := s.known.Get(key)
	result, known = value.(sharedResult)
	return result, known
}

// join returns a share of another bundle's render, and waits for one that is running. With whole, only one
// that holds every object will do. If it returns nil, the caller must render and then call finish.
func (s *sharedRenders) join(ctx context.Context, key sharedKey, whole bool) (held *heldRender, desired *Desired, finish func(sharedResult)) {
	publish := func(result sharedResult) {
		// A render that was cancelled says nothing about its input.
		if result.held != nil || ctx.Err() == nil {
			s.known.Add(key, result)
		}
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		last, known := s.last(key)
		if held, desired = last.held.share(whole); held != nil || known && last.held == nil {
			s.mu.Unlock()
			break
		}
		done, running := s.running[key]
		if !running {
			done = make(chan struct{})
			s.running[key] = done
			s.mu.Unlock()
			return nil, nil, func(result sharedResult) {
				s.mu.Lock()
				defer s.mu.Unlock()
				publish(result)
				delete(s.running, key)
				close(done)
			}
		}
		s.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return held, desired, publish
}

// share returns another handle on a render, unless a part of that has been dropped. h may be nil.
func (h *heldRender) share(whole bool) (*heldRender, *Desired) {
	desired := h.desired()
	if desired == nil || whole && !desired.complete() {
		return nil, nil
	}
	shared := &heldRender{Summary: h.Summary, index: h.index.retain(), content: h.content.retain()}
	if shared.index == nil || shared.content == nil {
		shared.drop()
		return nil, nil
	}
	return shared, desired
}
