package host

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const requestTimeout = 35 * time.Second

// errForeignAnswer is the error for a JSON object from a proxy, which decodes as an empty object or list.
var errForeignAnswer = errors.New("the answer is not that of a Kubernetes API server")

// A Client reads and repairs the virtual cluster of one name in one namespace of a host.
type Client struct {
	API       client.Client
	Namespace string
	Name      string
}

// NewAPIClient returns a value for Client.API that uses an existing connection to the host.
// It knows the kinds that this package uses, so it makes no discovery requests.
func NewAPIClient(host *rest.Config, connection *http.Client) (client.Client, error) {
	kinds := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Namespace", "Node"} {
		kinds.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeRoot)
	}
	for _, kind := range []string{"PersistentVolumeClaim", "Pod"} {
		kinds.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	for _, group := range chartKinds {
		for _, kind := range group.kinds {
			scope := meta.RESTScopeNamespace
			if strings.HasPrefix(kind, "Cluster") {
				scope = meta.RESTScopeRoot
			}
			kinds.Add(schema.FromAPIVersionAndKind(group.apiVersion, kind), scope)
		}
	}
	bounded := *connection
	bounded.Timeout = requestTimeout
	c, err := client.New(host, client.Options{HTTPClient: &bounded, Mapper: kinds})
	return c, errors.Wrap(err, "cannot set up a client for the host")
}

// Delete deletes the object that was read. A newer object of the same name is not deleted.
func (c Client) Delete(ctx context.Context, object client.Object) error {
	err := c.API.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	if remote.IsMissing(err, object.GetName()) {
		return nil
	}
	return errors.Wrapf(err, "cannot delete %s on the host", object.GetName())
}

// list reads the objects in c's namespace that have the labels.
func (c Client) list(ctx context.Context, into client.ObjectList, labels map[string]string) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	err := c.API.List(ctx, into, client.InNamespace(c.Namespace), client.MatchingLabels(labels))
	if err == nil && into.GetResourceVersion() == "" {
		return errForeignAnswer
	}
	return err
}

func (c Client) listMetadata(ctx context.Context, kind string, labels map[string]string) ([]metav1.PartialObjectMetadata, error) {
	var found metav1.PartialObjectMetadataList
	found.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
	err := c.list(ctx, &found, labels)
	return found.Items, errors.Wrapf(err, "cannot list %ss in the host's namespace %s", kind, c.Namespace)
}

// get reads an object in c's namespace. It returns nil if the object does not exist.
func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c Client, kind, name string) (P, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	object := P(new(T))
	err := c.API.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, object)
	if remote.IsMissing(err, name) {
		return nil, nil
	}
	if err == nil && object.GetName() != name {
		err = errForeignAnswer
	}
	return object, errors.Wrapf(err, "cannot read %s %s on the host", kind, name)
}

// isOwnedAndLive reports whether the object carries owner's mark and is not being deleted.
func isOwnedAndLive(object client.Object, owner ownership.Mark) bool {
	return object.GetDeletionTimestamp() == nil && object.GetAnnotations()[ownership.AnnotationOwner] == owner.String()
}
