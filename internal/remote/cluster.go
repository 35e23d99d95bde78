package remote

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/providerclusters/provider-clusters/internal/answer"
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

// A Cluster is a shared connection to one API server as one user.
type Cluster struct {
	source, fingerprint string
	options             Options
	ctx                 context.Context //nolint:containedctx // It bounds the connection's probes and watches.
	cancel              context.CancelFunc

	rotation rotation
	http     *http.Client
	rest     *rest.RESTClient
	sockets  *connrotation.ConnectionTracker
	answers  *answer.Source
	kinds    discoveryCache
	version  versionCache
	monitor  monitor

	mu      sync.Mutex
	users   map[user]struct{}
	watches map[watchKey]sharedWatch

	// shared holds the values that Shared returns.
	shared sync.Map
}

func newCluster(ctx context.Context, access Access, options Options) (*Cluster, error) {
	c := &Cluster{
		source: access.Source, fingerprint: access.Fingerprint, options: options, sockets: connrotation.NewConnectionTracker(),
		answers: answer.NewSource(), monitor: newMonitor(), users: map[user]struct{}{}, watches: map[watchKey]sharedWatch{},
		rotation: rotation{verdicts: map[string]*verdict{}},
	}
	first, err := newCredential(access, c.sockets)
	if err != nil {
		return nil, err
	}
	c.rotation.current.Store(first)
	c.http = c.newHTTPClient(cmp.Or(access.Backend, "cluster"))
	plain := c.Config()
	plain.APIPath, plain.ContentConfig = "", rest.ContentConfig{ContentType: runtime.ContentTypeJSON, NegotiatedSerializer: statusCodecs}
	if c.rest, err = rest.UnversionedRESTClientForConfigAndClient(plain, c.http); err != nil {
		return nil, errors.Wrap(err, "cannot set up a client")
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c, nil
}

// Config returns a copy of the connection's config. Use it with HTTPClient to build another client.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.rotation.current.Load().config) }

// HTTPClient returns the connection's client. It sets no deadline. It reads each answer whole and within the limits, so it cannot watch.
func (c *Cluster) HTTPClient() *http.Client {
	client := *c.http
	client.Transport = abortableTransport{client.Transport}
	return &client
}

// Address returns the API server's URL.
func (c *Cluster) Address() string { return c.rotation.current.Load().config.Host }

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
	return sendWithoutAbort(ctx, request, form)
}

// sendWithoutAbort is send, but goes on waiting when the cluster fails its probes.
func sendWithoutAbort(ctx context.Context, request *rest.Request, form answer.Form) ([]byte, error) {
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
	c.users[u] = struct{}{}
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
