package main

import (
	"context"
	"io"
	"net/http"
	"time"
)

// controlPlaneTimeout is just above the minute after which an API server gives up on a request itself.
const controlPlaneTimeout = 65 * time.Second

// A deadlineTransport ends every request but a watch. A proxy that swallows one would otherwise
// hold its resource's worker for good, as client-go sets no deadline.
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
	response.Body = timedBody{response.Body, cancel}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t deadlineTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

type timedBody struct {
	io.ReadCloser

	cancel context.CancelFunc
}

func (b timedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
