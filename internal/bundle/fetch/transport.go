package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"golang.org/x/net/idna"

	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/version"
)

// An environment is what all fetches of a process share.
type environment struct {
	Options

	limits limits
	store  store
	proxy  func(*http.Request) (*url.URL, error)
}

func newEnvironment(o Options, l limits) *environment {
	return &environment{Options: o, limits: l, store: store{limits: l, dir: cmp.Or(o.Dir, os.TempDir())}, proxy: http.ProxyFromEnvironment}
}

func (e *environment) dialer() *net.Dialer {
	dialer := &net.Dialer{Timeout: e.limits.connect}
	if !e.AllowLinkLocal {
		dialer.Control = checkDial
	}
	return dialer
}

// newClient returns a client for one attempt, so that no connection is shared between credentials or outlives its use.
func (e *environment) newClient(insecure bool, ca string) (client *http.Client, done func()) {
	transport := &http.Transport{
		Proxy: e.proxy, OnProxyConnectResponse: checkTunnel, DialContext: e.dialer().DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: rootsWith(ca)},
		TLSHandshakeTimeout: e.limits.connect, ResponseHeaderTimeout: e.limits.headers, IdleConnTimeout: e.limits.headers,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// Some servers label a .tgz as gzip-encoded. Decoding that would change its digest.
		DisableCompression: true,
	}
	guarded := guardedTransport{env: e, insecure: insecure, next: metrics.CountRequests("source", transport)}
	return &http.Client{Transport: guarded, CheckRedirect: checkRedirect}, transport.CloseIdleConnections
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if code := response.StatusCode; code != http.StatusOK {
		return problemf("the proxy answered %d %s; check the provider's HTTPS_PROXY and NO_PROXY", code, http.StatusText(code))
	}
	return nil
}

func rootsWith(ca string) *x509.CertPool {
	if ca == "" {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM([]byte(ca))
	return pool
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return problemf("the server redirects more than %d times", maxRedirects)
	}
	// The Referer would pass on the query of the previous address.
	request.Header.Del("Referer")
	if leftOrigin(request) {
		request.Header.Del("Authorization")
	}
	return nil
}

// leftOrigin reports whether any of the redirects that led to a request changed the scheme, host or port.
func leftOrigin(request *http.Request) bool {
	for r := request; r.Response != nil; r = r.Response.Request {
		if !sameOrigin(r.URL, r.Response.Request.URL) {
			return true
		}
	}
	return false
}

// A guardedTransport checks every request, also those for redirects and tokens. Its errors and those of its bodies are problems.
type guardedTransport struct {
	env      *environment
	insecure bool
	next     http.RoundTripper
}

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.send(request)
	if err != nil && leftOrigin(request) && !errors.Is(err, context.Canceled) {
		// The target is not named, since it may be signed or differ each time.
		return nil, problemf("cannot follow a redirect to another server: %v", err)
	}
	return response, err
}

func (t guardedTransport) send(request *http.Request) (*http.Response, error) {
	if err := t.check(request.URL); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", version.UserAgent())
	response, err := t.next.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, explain(err)
	}
	stall := t.env.limits.stall
	timer := time.AfterFunc(stall, func() { cancel(problemf("the server sent nothing for %s in the middle of its answer", stall)) })
	response.Body = &watchedBody{body: response.Body, stall: stall, timer: timer, cancel: cancel}
	return response, nil
}

func (t guardedTransport) check(u *url.URL) error {
	if err := checkURL(u, t.insecure); err != nil || t.env.AllowLinkLocal {
		return err
	}
	host := u.Hostname()
	// net/http maps wide digits and the like to ASCII before it tells a proxy the host.
	if slices.ContainsFunc([]byte(host), func(b byte) bool { return b > '~' }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	return checkHost(host)
}

// A watchedBody fails when a read makes no progress for a while.
type watchedBody struct {
	body   io.ReadCloser
	stall  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.body.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is the end of a body.
		err = explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	return b.body.Close()
}

// A boundedReader fails with err once more than left bytes have been read. io.LimitReader would pretend that the end has come.
type boundedReader struct {
	reader io.Reader
	left   int64
	err    error
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, r.err
	}
	n, err := r.reader.Read(p[:min(int64(len(p)), r.left+1)])
	if r.left -= int64(n); r.left < 0 {
		return 0, r.err
	}
	return n, err
}
