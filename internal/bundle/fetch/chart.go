package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A sharedIndex reads the index of one repository with one credential, for all the charts that are wanted of it.
type sharedIndex struct {
	// queries returns what the others want.
	queries func() []query
	// turn is a lock on the rest, which a cancelled attempt need not wait for.
	turn chan struct{}

	answers   map[query]indexAnswer
	validator validator
	// ended and err are of the last read.
	ended time.Time
	err   error
}

func newSharedIndex(queries func() []query) *sharedIndex {
	return &sharedIndex{queries: queries, turn: make(chan struct{}, 1)}
}

func (x *sharedIndex) find(ctx context.Context, a attempt, q query) (release, error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return release{}, ctx.Err()
	}
	_, answered := x.answers[q]
	if x.ended.Before(a.due) || x.err == nil && !answered {
		err := x.read(ctx, a, q)
		if err != nil && ctx.Err() != nil {
			return release{}, err
		}
		x.ended, x.err = time.Now(), err
	}
	if x.err != nil {
		return release{}, fmt.Errorf("cannot read index.yaml: %w", x.err)
	}
	return x.answers[q].release, x.answers[q].err
}

func (x *sharedIndex) read(ctx context.Context, a attempt, q query) error {
	var since validator
	if _, answered := x.answers[q]; answered {
		since = x.validator
	}
	response, err := a.get(ctx, resolveInRepository(a.at.url, &url.URL{Path: "index.yaml"}), "gzip", since)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	limit := a.env.limits.indexBytes
	switch {
	case response.StatusCode == http.StatusNotModified:
		return nil
	case response.ContentLength > limit:
		return indexTooLarge(limit)
	}
	found := newSearch(append(x.queries(), q))
	if err := readIndex(response.Body, limit, found); err != nil {
		return err
	}
	x.answers, x.validator = found.answers(), validatorOf(response.Header)
	return nil
}

// resolveInRepository resolves an address of an index. As in Helm, a relative one gets the repository's query, which may be a signature.
func resolveInRepository(repository, reference *url.URL) *url.URL {
	folder := *repository
	folder.Path = strings.TrimRight(folder.Path, "/") + "/"
	folder.RawPath = strings.TrimRight(repository.EscapedPath(), "/") + "/"
	resolved := folder.ResolveReference(reference)
	if !reference.IsAbs() && reference.Host == "" {
		resolved.RawQuery = cmp.Or(repository.RawQuery, reference.RawQuery)
	}
	return resolved
}

func (o Origin) query(pin Pin) query { return query{o.Name, cmp.Or(pin.Version, o.Version)} }

func (a attempt) fetchIndexedChart(ctx context.Context) (*Artifact, error) {
	r, err := a.index.find(ctx, a, a.origin.query(a.pin))
	if _, unlisted := errors.AsType[noMatchError](err); unlisted && a.pin.Version != "" {
		return nil, problemf("the recorded version %s has left the repository; to move on, %s", printable(a.pin.Version), moveCure)
	}
	if err != nil {
		return nil, err
	}
	if r.digest != "" {
		if r.digest = normalDigest(r.digest); !digestPattern.MatchString(r.digest) {
			return nil, problemf("the index has a digest for version %s that is not a SHA-256", printable(r.version))
		}
	}
	pin := cmp.Or(a.pin, Pin{r.version, r.digest})
	if held := a.held(pin); held != nil {
		return held, nil
	}
	artifact, err := a.fetchRelease(ctx, r, pin)
	if at, invalid := url.Parse(r.url); isNotFound(err) && invalid == nil {
		err = problemf("the server answered 404 Not Found for %s, which the index names", printable(at.Host+at.Path))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot download version %s: %w", printable(r.version), err)
	}
	return artifact, nil
}

func (a attempt) fetchRelease(ctx context.Context, r release, pin Pin) (*Artifact, error) {
	reference, err := url.Parse(r.url)
	switch {
	case err != nil || r.url == "":
		return nil, problem("the index has no valid URL for it")
	case strings.HasPrefix(r.url, ociScheme):
		return a.fetchReleaseFromRegistry(ctx, r)
	}
	return a.fetchFile(ctx, file{url: resolveInRepository(a.at.url, reference), pin: pin, check: func(b *blob) error {
		if err := checkChart(b); err != nil {
			return err
		}
		return a.checkRelease(r, b.digest)
	}})
}

func checkChart(b *blob) error {
	switch head := b.head(); {
	case htmlStart.Match(head):
		return errHTML
	case !bytes.HasPrefix(head, gzipMagic):
		return problem("the server sent something other than a chart's .tgz")
	}
	return nil
}

// checkRelease compares a chart's digest with the pin, which outranks the index, or else with the index.
func (a attempt) checkRelease(r release, digest string) error {
	switch {
	case digest == a.pin.Digest:
	case r.digest != "" && digest != r.digest:
		return problemf("the chart has the digest %s, but the index says %s; the repository's owner must rebuild the index", digest, r.digest)
	case a.pin.Digest != "":
		return problemf("it was published again, and is now %s instead of the recorded %s; to accept that, %s", digest, a.pin.Digest, moveCure)
	}
	return nil
}

// fetchReleaseFromRegistry serves the repositories that moved their charts to a registry and kept the index.
func (a attempt) fetchReleaseFromRegistry(ctx context.Context, r release) (*Artifact, error) {
	at, err := locateArtifact(r.url, false)
	if err != nil {
		return nil, err
	}
	if at.url.Host == a.at.url.Host {
		at.url.Scheme = a.at.url.Scheme
	}
	repository := a.openRepository(at, a.accessTo(at.url))
	m, err := repository.manifest(ctx, cmp.Or(at.digest, at.tag))
	if err != nil {
		return nil, err
	}
	layers, err := m.chartLayers()
	if err != nil {
		return nil, err
	}
	pin := Pin{r.version, layers[0].Digest}
	if r.digest == m.digest {
		r.digest = pin.Digest
	}
	if err := a.checkRelease(r, pin.Digest); err != nil {
		return nil, err
	}
	return a.fetchLayers(ctx, repository, layers, pin)
}
