package remote

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/version"
)

// verdictMemory is how long a connection remembers that a credential was replaced or has failed its
// probe. Users whose cache lags may offer it for that long, and must not bring it back.
const verdictMemory = 10 * time.Second

// A credential is one token or certificate of a connection's user. Each has its own
// sockets, because a client certificate is presented only when a socket is opened.
type credential struct {
	fingerprint string
	config      *rest.Config
	transport   http.RoundTripper
	sockets     *http.Transport
	// serial orders the credentials of a connection by when they were offered.
	serial int
}

// newCredential builds its own transport, because client-go's cached ones cannot be closed.
func newCredential(access Access, tracker *connrotation.ConnectionTracker) (*credential, error) {
	config, err := access.REST()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.RateLimiter = version.UserAgent(), -1, nil
	// Drop warnings, because one may quote a value that came from a Secret.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, errors.Wrap(err, "cannot set up a connection")
	}
	dial, proxy := access.Dial, func(*http.Request) (*url.URL, error) { return nil, nil } //nolint:nilnil // A nil URL means no proxy.
	if dial == nil {
		dial, proxy = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext, config.Proxy
	}
	sockets := utilnet.SetTransportDefaults(answer.LimitBuffers(&http.Transport{
		DialContext: connrotation.NewDialerWithTracker(connrotation.DialFunc(dial), tracker).DialContext,
		Proxy:       proxy, TLSClientConfig: tlsConfig, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 32, DisableCompression: config.DisableCompression,
	}))
	transport, err := rest.HTTPWrappersForConfig(config, sockets)
	return &credential{fingerprint: access.Credential, config: config, transport: transport, sockets: sockets}, errors.Wrap(err, "cannot set up a connection")
}

func (c *Cluster) newHTTPClient(backend string) *http.Client {
	return &http.Client{
		Transport: monitoredTransport{c.answers.Transport(metrics.CountRequests(backend, &c.rotation)), c},
		// Never follow a redirect. The transport adds the credential to every request, so another host would get it.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A rotation sends each request with the connection's current credential, and replaces that once a successor has
// passed a probe. Running watches stay on their sockets, and resume with the successor when their time is over.
type rotation struct {
	current atomic.Pointer[credential]

	mu sync.Mutex
	// verdicts holds, by fingerprint, the other credentials that were lately offered or in use.
	verdicts map[string]*verdict
	offered  int
}

// A verdict says whether a credential may share the connection.
type verdict struct {
	// at is zero while the probe runs.
	at       time.Time
	rejected bool
}

// candidateKey is the context key of the credential that a probe tries.
type candidateKey struct{}

func (r *rotation) RoundTrip(request *http.Request) (*http.Response, error) {
	chosen, ok := request.Context().Value(candidateKey{}).(*credential)
	if !ok {
		chosen = r.current.Load()
	}
	return chosen.transport.RoundTrip(request)
}

func (c *Cluster) usesCredential(access Access) bool {
	return c.rotation.current.Load().fingerprint == access.Credential
}

// offer reports whether access, which has the connection's Fingerprint, may use the connection. It probes a new credential in
// the background. One that fails gets a connection of its own, so that its users see the failure and no others do.
func (c *Cluster) offer(access Access) bool {
	if c.usesCredential(access) {
		return true
	}
	if c.monitor.isFailing() {
		return false // Its watches are lost anyway.
	}
	r := &c.rotation
	r.mu.Lock()
	defer r.mu.Unlock()
	for fingerprint, v := range r.verdicts {
		if !v.at.IsZero() && time.Since(v.at) > verdictMemory {
			delete(r.verdicts, fingerprint)
		}
	}
	if v, known := r.verdicts[access.Credential]; known || c.usesCredential(access) {
		return !known || !v.rejected
	}
	candidate, err := newCredential(access, c.sockets)
	if err != nil {
		return false
	}
	r.offered++
	candidate.serial, r.verdicts[access.Credential] = r.offered, &verdict{}
	go c.tryCredential(candidate)
	return true
}

// tryCredential makes a credential the current one if the same cluster accepts it.
func (c *Cluster) tryCredential(candidate *credential) {
	found, err := c.identify(context.WithValue(c.ctx, candidateKey{}, candidate), c.probeGet)
	known := c.monitor.knownIdentity()
	rejected := err != nil || known != Identity{} && known != found

	r, unused := &c.rotation, candidate
	r.mu.Lock()
	if current := r.current.Load(); !rejected && candidate.serial > current.serial {
		unused = current
		r.current.Store(candidate)
		delete(r.verdicts, candidate.fingerprint)
	}
	r.verdicts[unused.fingerprint] = &verdict{at: time.Now(), rejected: rejected}
	r.mu.Unlock()

	c.notifyUsers()
	// A socket that still carries a watch is closed once that has ended, by the idle timeout.
	unused.sockets.CloseIdleConnections()
}

// HealthOf is Health for a user that passes its credential on. It returns ErrConnecting until that very credential has been probed.
func (c *Cluster) HealthOf(access Access) (Identity, error) {
	identity, err := c.Health()
	c.rotation.mu.Lock()
	defer c.rotation.mu.Unlock()
	if v := c.rotation.verdicts[access.Credential]; !c.usesCredential(access) && (v == nil || v.at.IsZero() || v.rejected) {
		return Identity{}, ErrConnecting
	}
	return identity, err
}
