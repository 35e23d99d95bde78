// Package live implements provider diff and provider tree, which run the controllers' own code against a control
// plane and its clusters. Every connection refuses a request that could store anything, and no result holds a secret value.
package live

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/controller/clusteraccess"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/controller/vcluster"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Options are those of both commands.
type Options struct {
	Config *rest.Config
	// Namespace is for resources that name none. If it is explicit, those that name another are an error.
	Namespace         string
	ExplicitNamespace bool
	ControlPlaneID    string
	// Timeout limits the time for one bundle.
	Timeout  time.Duration
	Fetch    fetch.Options
	Renderer *render.Renderer
}

// A ControlPlane is one run of a command.
type ControlPlane struct {
	options   Options
	client    client.Reader
	scheme    *runtime.Scheme
	previewer *manifestbundle.Previewer

	// proposed holds the ConfigMaps and Secrets of the files.
	proposed map[objectKey]client.Object
	objects  memo[objectKey, client.Object]
	stores   memo[storeKey, *inputs.Store]
}

type storeKey struct {
	namespace string
	proposed  bool
}

// Open returns a ControlPlane whose connections end with ctx.
func Open(ctx context.Context, o Options) (*ControlPlane, error) {
	const probeTimeout = 10 * time.Second
	p := &ControlPlane{options: o, scheme: runtime.NewScheme(), proposed: map[objectKey]client.Object{}}
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	err := builder.AddToScheme(p.scheme)
	if err == nil {
		p.client, err = client.New(readOnly(o.Config), client.Options{Scheme: p.scheme})
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot make a client for the control plane")
	}
	var downloads memo[fetchKey, *fetch.Artifact]
	p.previewer = &manifestbundle.Previewer{
		Renderer: o.Renderer, ControlPlaneID: o.ControlPlaneID, Restrict: readOnlyAccess,
		Pool: remote.NewPool(ctx, remote.Options{Poll: time.Minute, ProbeTimeout: probeTimeout}),
		Resolver: func(namespace string, proposed bool) *clusterref.Resolver {
			return p.resolver(ctx, namespace, proposed)
		},
		Fetch: func(ctx context.Context, request fetch.Request) (*fetch.Artifact, error) {
			key := fetchKey{request.Origin, request.Pin, request.Refresh > 0, strings.Join(request.Credential.Secrets(), "\x00")}
			return downloads.get(key, func() (*fetch.Artifact, error) { return fetch.Fetch(ctx, o.Fetch, request) })
		},
	}
	return p, nil
}

// A fetchKey lets the clusters of a set share a download.
type fetchKey struct {
	origin     fetch.Origin
	pin        fetch.Pin
	follows    bool
	credential string
}

// resolver reads a namespace as a controller does. With proposed, the files' ConfigMaps and Secrets replace the stored ones.
func (p *ControlPlane) resolver(ctx context.Context, namespace string, proposed bool) *clusterref.Resolver {
	store, _ := p.stores.get(storeKey{namespace, proposed}, func() (*inputs.Store, error) {
		reader := contentReader{p.client, p, proposed}
		// A listCache fails only for a kind that is not in the scheme, and only when it is read.
		store, _ := inputs.NewStore(ctx, &listCache{reader: reader, scheme: p.scheme, namespace: namespace}, reader, p.scheme, clusterref.IndexTerms)
		for _, kind := range append(clusterref.ReferenceKinds(), v1alpha1.ManifestBundleKind, v1alpha1.ProviderConfigKind, v1alpha1.ClusterProviderConfigKind) {
			_ = store.Activate(ctx, kind)
		}
		return store, nil
	})
	return clusterref.NewResolver(store.NewReader(namespace, func() {}), map[string]clusterref.Hooks{
		v1alpha1.ClusterAccessKind: clusteraccess.CommandHooks(),
		v1alpha1.VClusterKind:      vcluster.CommandHooks(credentials.Loader{ControlPlane: p.options.Config}, cmp.Or(p.options.ControlPlaneID, "default")),
	})
}

// get reads a bundle or a set, and reports whether it exists.
func (p *ControlPlane) get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) (found bool, err error) {
	switch err := inputs.GetLive(ctx, p.client, name, into); {
	case apimeta.IsNoMatchError(err):
		return false, errors.Errorf("the cluster at %s does not serve the kind %s; point KUBECONFIG or --context at the control plane", p.options.Config.Host, kind)
	case apierrors.IsNotFound(err):
		return false, nil
	default:
		return err == nil, errors.Wrapf(err, "cannot read %s %s", kind, name)
	}
}

// A memo computes the value of each key once. It is safe for concurrent use.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))() //nolint:forcetypeassert // Nothing else is stored.
}

func readOnlyAccess(access remote.Access) remote.Access {
	unrestricted := access.REST
	access.REST = func() (*rest.Config, error) {
		config, err := unrestricted()
		if err != nil {
			return nil, err
		}
		return readOnly(config), nil
	}
	return access
}

func readOnly(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnlyTransport{next} })
	return config
}

// A readOnlyTransport sends only reads and dry runs, so that no mistake in the code above it can change a cluster.
type readOnlyTransport struct{ next http.RoundTripper }

func (t readOnlyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// A DELETE with a body takes its options from there, and ignores those in the query.
	isDryRun := request.URL.Query().Get("dryRun") == metav1.DryRunAll && request.Method != http.MethodDelete
	if request.Method == http.MethodGet || isDryRun {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errors.Errorf("cannot send a %s request, as this command writes nothing", request.Method)
}

// WrappedRoundTripper lets client-go find the underlying transport.
func (t readOnlyTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
