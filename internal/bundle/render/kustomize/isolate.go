package kustomize

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"

	"github.com/pkg/errors"
)

var isolated atomic.Bool

// Isolate takes the network and other programs away from Kustomize, which has no option for that.
// It replaces http.DefaultTransport, clears PATH and discards the standard logger's output, for
// the whole process and for good. Call it before the process starts other work.
func Isolate() {
	if isolated.Load() {
		return
	}
	// Kustomize looks for git on the PATH before it makes a temporary folder or starts a process.
	_ = os.Unsetenv("PATH") // It cannot fail on Unix.
	// This stays an *http.Transport, because other libraries assert that type.
	http.DefaultTransport = &http.Transport{
		// Proxy is asked before any dial, and sees the whole URL.
		Proxy: func(r *http.Request) (*url.URL, error) { return nil, remoteError(r.URL.String()) },
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.New("a render has no network")
		},
	}
	log.SetOutput(io.Discard)
	isolated.Store(true)
}
