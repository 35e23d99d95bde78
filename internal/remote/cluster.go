package remote

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/version"
)

const (
	dialTimeout = 10 * time.Second
	// requestTimeout is long enough for one admission webhook to use its maximum timeout.
	requestTimeout = 35 * time.Second
)

// AcceptMetadata is the Accept header that asks for only an object's metadata.
const AcceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// AcceptMetadataList is the Accept header that asks for only the metadata of a list's objects.
const AcceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

// statusCodecs decodes the API server's error statuses. Every other response is returned as raw JSON.
var statusCodecs = func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return serializer.NewCodecFactory(scheme).WithoutConversion()
}()

// A Cluster is a shared connection to one API server with one credential.
type Cluster struct {
	source, fingerprint string
	options             Options
	ctx                 context.Context //nolint:containedctx // It bounds the connection's probes and watches.
	cancel              context.CancelFunc

	config      *rest.Config
	http        *http.Client
	rest        *rest.RESTClient
	connections *connrotation.Dialer
	answers     *answer.Source
	kinds       discoveryCache
	monitor     monitor

	mu      sync.Mutex
	users   map[user]struct{}
	watches map[watchKey]sharedWatch
	// healthMetric is nil until the first probe has ended.
	healthMetric *float64

	// shared holds the values that Shared returns.
	shared sync.Map
}

func newCluster(ctx context.Context, access Access, options Options) (*Cluster, error) {
	config, err := access.REST()
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		source: access.Source, fingerprint: access.Fingerprint, options: options, config: rest.CopyConfig(config),
		answers: answer.NewSource(), monitor: newMonitor(), users: map[user]struct{}{}, watches: map[watchKey]sharedWatch{},
	}
	c.config.UserAgent, c.config.QPS, c.config.RateLimiter = version.UserAgent(), -1, nil
	// Drop warnings, because one may quote a value that came from a Secret.
	c.config.WarningHandler, c.config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	if c.http, err = c.newHTTPClient(access); err != nil {
		return nil, errors.Wrap(err, "cannot set up a connection")
	}
	plain := rest.CopyConfig(c.config)
	plain.APIPath, plain.ContentConfig = "", rest.ContentConfig{ContentType: runtime.ContentTypeJSON, NegotiatedSerializer: statusCodecs}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(plain, c.http); err != nil {
		return nil, errors.Wrap(err, "cannot set up a client")
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c, nil
}

// newHTTPClient builds a transport for this connection alone, because client-go's cached transports cannot be closed.
func (c *Cluster) newHTTPClient(access Access) (*http.Client, error) {
	tlsConfig, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, err
	}
	dial, proxy := access.Dial, func(*http.Request) (*url.URL, error) { return nil, nil } //nolint:nilnil // A nil URL means no proxy.
	if dial == nil {
		dial, proxy = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext, c.config.Proxy
	}
	c.connections = connrotation.NewDialer(connrotation.DialFunc(dial))
	transport, err := rest.HTTPWrappersForConfig(c.config, utilnet.SetTransportDefaults(answer.LimitBuffers(&http.Transport{
		DialContext: c.connections.DialContext, Proxy: proxy, TLSClientConfig: tlsConfig, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 32, DisableCompression: c.config.DisableCompression,
	})))
	if err != nil {
		return nil, err
	}
	return &http.Client{
		Transport: monitoredTransport{c.answers.Transport(metrics.CountRequests(cmp.Or(access.Backend, "cluster"), transport)), c},
		// Never follow a redirect. The transport adds the credential to every request, so another host would get it.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// Config returns a copy of the connection's config. Use it with HTTPClient to build another client.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// HTTPClient returns the connection's client. It sets no deadline. It reads each answer whole and within the limits, so it cannot watch.
func (c *Cluster) HTTPClient() *http.Client { return c.http }

// Address returns the API server's URL.
func (c *Cluster) Address() string { return c.config.Host }

// Request starts a request for a resource. An empty namespace means all namespaces, or a cluster-scoped resource.
func (c *Cluster) Request(verb string, resource schema.GroupVersionResource, namespace string) *rest.Request {
	return c.rest.Verb(verb).AbsPath(apiPath(resource.GroupVersion())).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// Do sends a request for a resource with a timeout, and returns the response's JSON. Call it within an
// answer.WithScope if the response is decoded.
func Do(ctx context.Context, request *rest.Request) ([]byte, error) {
	response, err := send(ctx, request, answer.Object)
	if err == nil && !looksLikeObject(response) {
		return nil, errNotAPIServer
	}
	return response, err
}

// looksLikeObject tells an API object, list or Status from a proxy's page or greeting, without the cost of parsing it.
func looksLikeObject(response []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(response), []byte("{")) && bytes.Contains(response, []byte(`"kind"`)) && bytes.Contains(response, []byte(`"metadata"`))
}

// send is Do for a response of any form.
func send(ctx context.Context, request *rest.Request, form answer.Form) ([]byte, error) {
	ctx, abort := abortable(ctx)
	defer abort(nil)
	return sendToTheEnd(ctx, request, form)
}

// sendToTheEnd is send, but goes on waiting when the cluster fails its probes.
func sendToTheEnd(ctx context.Context, request *rest.Request, form answer.Form) ([]byte, error) {
	ctx, cancel := context.WithTimeout(answer.Expect(ctx, form), requestTimeout)
	defer cancel()
	ctx, end := answer.WithScope(ctx)
	defer end()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, describeError(err)
	}
	return result.Raw()
}

// Get returns the response to a GET of a path with a short answer, such as /version.
func (c *Cluster) Get(ctx context.Context, path string) ([]byte, error) {
	return send(ctx, c.rest.Get().AbsPath(path), answer.Probe)
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.Group + "/" + gv.Version
}

func (c *Cluster) addUser(u user) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users[u] = struct{}{}; c.healthMetric != nil {
		metrics.ClusterHealthy.WithLabelValues(u.source).Set(*c.healthMetric)
	}
}

func (c *Cluster) removeUser(u user) (last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.users, u)
	return len(c.users) == 0
}

func (c *Cluster) notifyUsers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for u := range c.users {
		u.session.notify()
	}
}
