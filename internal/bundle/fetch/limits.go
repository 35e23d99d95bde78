package fetch

import (
	"cmp"
	"os"
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
)

const (
	maxRedirects   = 10
	maxHeaderBytes = 64 << 10
	// maxListed is how many charts or versions an error names.
	maxListed = 5
)

// Options are the operator's settings.
type Options struct {
	// AllowLinkLocal allows link-local addresses, where clouds serve the credentials of a node.
	AllowLinkLocal bool
	// Dir holds the downloads. It defaults to the folder for temporary files.
	Dir string
}

// limits are fields so that tests can shrink them.
type limits struct {
	// connect applies to the dial and again to the TLS handshake, and total to all requests of one attempt.
	connect, headers, stall, total time.Duration

	minRefresh time.Duration
	// fresh is how long one session's resolution of a moving origin is good for a session that is new.
	fresh time.Duration
	retry backoff.Exponential

	artifactBytes, indexBytes int64
	// memoryBytes replaces totalBytes while no temporary file can be made.
	namespaceBytes, totalBytes, memoryBytes int64
}

func defaultLimits() limits {
	return limits{
		connect: 10 * time.Second, headers: 30 * time.Second, stall: 30 * time.Second, total: 5 * time.Minute,
		minRefresh: 5 * time.Second, fresh: 10 * time.Second,
		retry:         backoff.Exponential{Initial: 2 * time.Second, Max: 5 * time.Minute},
		artifactBytes: 32 << 20, indexBytes: 256 << 20,
		namespaceBytes: 256 << 20, totalBytes: 2 << 30, memoryBytes: 64 << 20,
	}
}

// limitsFor has smaller quotas for a folder that is memory or cannot be written. Others need that memory, and often that folder too.
func limitsFor(o Options) limits {
	l := defaultLimits()
	file, err := os.CreateTemp(o.Dir, "source-")
	if err == nil {
		_, _ = file.Close(), os.Remove(file.Name()) // It was only a trial.
	}
	if err != nil || isInMemory(cmp.Or(o.Dir, os.TempDir())) {
		l.totalBytes, l.namespaceBytes = l.memoryBytes, l.memoryBytes/2
	}
	return l
}
