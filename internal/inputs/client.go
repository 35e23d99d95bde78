package inputs

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// A Client reads from the control plane's API server in place of client-go, which
// holds a whole list in memory and fails all of it for one value that it cannot decode.
type Client struct {
	rest   *rest.RESTClient
	scheme *runtime.Scheme
}

// NewClient returns a Client. The scheme must have the provider's kinds and the core ones.
func NewClient(config *rest.Config, scheme *runtime.Scheme) (*Client, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.ContentType = &corev1.SchemeGroupVersion, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	restClient, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, errors.Wrap(err, "cannot make a client for the control plane")
	}
	return &Client{restClient, scheme}, nil
}

func (c *Client) get(kind schema.GroupVersionKind) *rest.Request {
	resource, _ := apimeta.UnsafeGuessKindToResource(kind)
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	return c.rest.Get().AbsPath(root, kind.Group, kind.Version).Resource(resource.Resource)
}

// ownKind returns the kind of an object, if it has the Go type of one of the provider's kinds.
func (c *Client) ownKind(object runtime.Object) (schema.GroupVersionKind, bool) {
	kind, err := apiutil.GVKForObject(object, c.scheme)
	if err != nil || kind.Group != v1alpha1.Group {
		return kind, false
	}
	_, _, err = c.scheme.ObjectKinds(object)
	_, unstructured := object.(runtime.Unstructured)
	return kind, err == nil && !unstructured
}

// APIReader returns a reader that gets the provider's own resources as the informers decode them, and leaves the rest to next.
func (c *Client) APIReader(next client.Reader) client.Reader { return apiReader{next, c} }

type apiReader struct {
	client.Reader

	own *Client
}

func (r apiReader) Get(ctx context.Context, name client.ObjectKey, into client.Object, options ...client.GetOption) error {
	kind, own := r.own.ownKind(into)
	if !own {
		return r.Reader.Get(ctx, name, into, options...)
	}
	result := r.own.get(kind).NamespaceIfScoped(name.Namespace, name.Namespace != "").Name(name.Name).Do(ctx)
	data, err := result.Raw()
	if err != nil {
		return result.Error()
	}
	return decodeResource(data, into)
}
