package remote

import (
	"context"
	"net/http"
	"time"
)

// probeAfter is how long a request may go unanswered before a probe checks whether the cluster still answers at all.
const probeAfter = time.Second

// errStoppedAnswering ends the requests in flight when the probes time out. Each would
// otherwise hold a worker for requestTimeout, and an outage of many clusters would hold them all.
var errStoppedAnswering = connectionError{text: noAnswerText}

type abortKey struct{}

// abortable returns the context for a request that may be ended with errStoppedAnswering.
func abortable(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, abort := context.WithCancelCause(ctx)
	return context.WithValue(ctx, abortKey{}, abort), abort
}

// abortableTransport makes every request abortable. Its answers are read whole, so none needs its context afterwards.
type abortableTransport struct{ next http.RoundTripper }

func (t abortableTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The context is left to end with its parent, because a large answer counts as held until then.
	ctx, _ := abortable(request.Context())
	return t.next.RoundTrip(request.WithContext(ctx))
}

// track watches over a request until done is called. It ignores one whose context is not abortable.
func (m *monitor) track(ctx context.Context) (done func()) {
	abort, ok := ctx.Value(abortKey{}).(context.CancelCauseFunc)
	if !ok {
		return func() {}
	}
	timer := time.AfterFunc(probeAfter, m.requestProbe)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight[timer] = abort
	return func() {
		timer.Stop()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.inFlight, timer)
	}
}

// abortRequests ends the tracked requests. The caller holds the lock.
func (m *monitor) abortRequests() {
	for _, abort := range m.inFlight {
		abort(errStoppedAnswering)
	}
}
