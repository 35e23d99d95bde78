package main

import (
	"context"
	"io"
	"net/http"
	"time"
)

// controlPlaneTimeout is just above the API server's own request timeout of one minute.
const controlPlaneTimeout = 65 * time.Second

// A deadlineTransport sets a deadline on every request except watches. client-go sets none, so a
// proxy that never answers would otherwise block a reconcile worker forever.
type deadlineTransport struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t deadlineTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("watch") {
		return t.next.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), t.limit)
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

// WrappedRoundTripper lets client-go find the underlying transport, for example to close idle connections.
func (t deadlineTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// A cancelOnClose releases the request's context when the response body is closed. Until then the deadline also covers reading the body.
type cancelOnClose struct {
	io.ReadCloser

	cancel context.CancelFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
