package kustomize

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
)

var isolated atomic.Bool

// Isolate takes the network and other programs away from Kustomize, which has no option for that.
// It replaces http.DefaultTransport, clears PATH and takes over the standard logger, for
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
	log.SetOutput(fatalToPanic{})
	log.SetFlags(0)
	isolated.Store(true)
}

// fatalToPanic drops log messages, and panics with that of log.Fatal before it can end the process.
// Kustomize calls that for some malformed objects, and an exit would tell the user nothing.
type fatalToPanic struct{}

func (fatalToPanic) Write(message []byte) (int, error) {
	var callers [8]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "log.Fatal") {
			panic(string(message))
		}
	}
	return len(message), nil
}
