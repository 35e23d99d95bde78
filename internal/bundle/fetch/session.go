package fetch

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// ErrPending means that the first fetch is running. The session is woken when it has ended.
var ErrPending = errors.New("waiting for a source to be fetched")

const errClosed = problem("the session is closed")

// A Result is the content of an origin.
type Result struct {
	Artifact *Artifact
	// RefreshErr is why the last refresh failed. Artifact is then the last good one.
	RefreshErr error
}

// A Session holds the artifacts of one bundle. It is safe for concurrent use.
type Session struct {
	cache     *Cache
	namespace string
	wake      func()

	// wants has the oldest first.
	wants  []*want
	closed bool
}

// NewSession returns the session of a bundle. wake is called, with no lock held, when Get would give another outcome. It must not block.
func (c *Cache) NewSession(namespace string, wake func()) *Session {
	return &Session{cache: c, namespace: namespace, wake: wake}
}

// A want is one request of a session, and its outcome.
type want struct {
	session *Session
	source  *source
	pin     Pin
	refresh time.Duration
	used    bool
	// job is nil once there is nothing more to fetch.
	job *job

	artifact *Artifact
	err      error
	// served is what Get last returned, and pinned is the content of pin. The caller's next pin is one of them.
	served, pinned *Artifact
}

func (w *want) artifacts() [3]*Artifact { return [...]*Artifact{w.artifact, w.served, w.pinned} }

// Get returns what is known of a request, and starts to fetch it if it is new. It never waits for the network.
// A failure is returned until a retry, which the cache runs by itself, has another outcome.
func (s *Session) Get(r Request) (Result, error) {
	r, at, err := r.normalize()
	if err != nil {
		return Result{}, r.Origin.wrap(err)
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if s.closed {
		return Result{}, r.Origin.wrap(errClosed)
	}
	w := s.wantFor(s.cache.sourceFor(r, at), r)
	if w.used, w.served = true, w.artifact; w.artifact != nil {
		return Result{Artifact: w.artifact, RefreshErr: w.err}, nil
	}
	return Result{}, cmp.Or(w.err, r.Origin.wrap(s.cache.ctx.Err()), ErrPending)
}

func (s *Session) wantFor(src *source, r Request) *want {
	for _, w := range s.wants {
		if w.source == src && w.pin == r.Pin && w.refresh == r.Refresh {
			return w
		}
	}
	w := &want{session: s, source: src, pin: r.Pin, refresh: r.Refresh}
	if w.pinned = src.held(r.Pin); w.pinned == nil {
		w.pinned = s.held(r.Origin, r.Pin)
	}
	switch w.artifact = w.pinned; {
	case r.Pin == Pin{} || r.Refresh > 0:
		s.resolve(w)
	case w.artifact == nil:
		s.cache.join(w, r.Pin, true)
	}
	src.wants[w], s.wants = struct{}{}, append(s.wants, w)
	return w
}

// resolve starts a want that takes whatever its origin gives now.
func (s *Session) resolve(w *want) {
	prior, src := s.predecessor(w), w.source
	if prior != nil {
		if w.artifact = prior.artifact; w.refresh == 0 {
			w.artifact = cmp.Or(prior.served, prior.artifact)
			return
		}
		if prior.source == src && prior.job != nil {
			s.cache.join(w, Pin{}, false)
			return
		}
	}
	latest := src.held(src.latest)
	current := latest != nil && (latest.Pin == w.pin || time.Since(src.resolvedAt) < s.cache.env.limits.fresh)
	if current {
		w.artifact = latest
	}
	if !current || w.refresh > 0 {
		s.cache.join(w, Pin{}, !current)
	}
}

// predecessor returns the want that w continues with another credential, another Refresh or the pin that it was given.
func (s *Session) predecessor(w *want) *want {
	for _, old := range slices.Backward(s.wants) {
		if old.source.key.origin == w.source.key.origin && old.artifact != nil && (old.pin == w.pin || old.served != nil && old.served.Pin == w.pin) {
			return old
		}
	}
	return nil
}

// held returns what this session has of an origin, whichever credential it was fetched with.
func (s *Session) held(origin Origin, pin Pin) *Artifact {
	for _, w := range s.wants {
		for _, a := range w.artifacts() {
			if a != nil && a.Pin == pin && w.source.key.origin == origin {
				return a
			}
		}
	}
	return nil
}

// Retry retries the session's failures, and refreshes its requests with a Refresh, now.
func (s *Session) Retry() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, w := range s.wants {
		if w.job != nil && (w.err != nil || w.artifact != nil) {
			w.job.urgent = true
			s.cache.schedule(w.job)
		}
	}
}

// ReleaseUnused drops what Get was not asked for since the last call, and cancels its fetch unless another session wants it.
func (s *Session) ReleaseUnused() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.wants = slices.DeleteFunc(s.wants, func(w *want) bool {
		unused := !w.used
		if w.used = false; unused {
			s.cache.release(w)
		}
		return unused
	})
}

// Close drops everything. Artifacts that the caller still has stay readable.
func (s *Session) Close() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, w := range s.wants {
		s.cache.release(w)
	}
	s.wants, s.closed = nil, true
}
