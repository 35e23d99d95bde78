package fetch

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

const moveCure = "edit the origin, or set refresh to follow it"

// Fetch gets an origin once and waits for it, with the limits and checks of a Cache.
func Fetch(ctx context.Context, o Options, r Request) (*Artifact, error) {
	return newEnvironment(o, defaultLimits()).fetch(ctx, r)
}

func (e *environment) fetch(ctx context.Context, r Request) (*Artifact, error) {
	r, at, err := r.normalize()
	if err != nil {
		return nil, r.Origin.wrap(err)
	}
	if r.Refresh > 0 {
		r.Pin = Pin{}
	}
	f := &fetcher{
		env: e, origin: r.Origin, at: at, credential: r.Credential,
		held: func(Pin) *Artifact { return nil }, index: newSharedIndex(func() []query { return nil }),
	}
	return f.fetch(ctx, r.Pin, time.Now())
}

// A fetcher gets one origin with one credential. It makes one attempt at a time.
type fetcher struct {
	env        *environment
	origin     Origin
	at         location
	credential Credential
	// held returns an artifact of this fetcher that need not be downloaded again, or nil.
	held func(Pin) *Artifact
	// index is for a chart repository that is no registry.
	index *sharedIndex
	last  lastFile
}

// An attempt is one run of a fetcher.
type attempt struct {
	*fetcher

	client *http.Client
	// pin is zero if the origin is to be resolved.
	pin Pin
	// due is when the attempt was asked for. What was read since then is recent enough for it.
	due time.Time
}

func (f *fetcher) fetch(ctx context.Context, pin Pin, due time.Time) (*Artifact, error) {
	tooSlow := problemf("the download did not finish within %s", f.env.limits.total)
	ctx, cancel := context.WithTimeoutCause(ctx, f.env.limits.total, tooSlow)
	defer cancel()
	client, done := f.env.newClient(f.origin.Insecure, f.credential.ca)
	defer done()
	artifact, err := attempt{f, client, pin, due}.run(ctx)
	if err != nil && ctx.Err() != nil {
		if err = ctx.Err(); errors.Is(context.Cause(ctx), tooSlow) {
			err = tooSlow
		}
	}
	return artifact, f.origin.wrap(err)
}

func (a attempt) run(ctx context.Context) (*Artifact, error) {
	switch {
	case a.origin.Kind == HTTP:
		return a.fetchURL(ctx)
	case a.origin.Kind == OCI:
		return a.fetchArtifact(ctx)
	case a.origin.inRegistry():
		return a.fetchRegistryChart(ctx)
	}
	return a.fetchIndexedChart(ctx)
}

// keep turns a blob into an artifact, unless an equal one is held.
func (a attempt) keep(b *blob, pin Pin) *Artifact {
	if held := a.held(pin); held != nil {
		b.free()
		return held
	}
	return &Artifact{Pin: pin, ContentDigest: strings.TrimPrefix(b.digest, digestPrefix), Size: int(b.size), credential: a.credential.id, blob: b}
}
