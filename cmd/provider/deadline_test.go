package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestOnlyAWatchOutlastsTheDeadline(t *testing.T) {
	const limit = 100 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/silent" {
			_ = http.NewResponseController(w).Flush()
		}
		if r.URL.Query().Has("watch") {
			time.Sleep(3 * limit)
			return
		}
		select {
		case <-r.Context().Done():
		case <-time.After(30 * time.Second):
		}
	}))
	defer server.Close()
	client := &http.Client{Transport: deadlineTransport{http.DefaultTransport, limit}}
	for path, want := range map[string]error{"/silent": context.DeadlineExceeded, "/stalled": context.DeadlineExceeded, "/?watch=true": nil} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Do(request)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}
