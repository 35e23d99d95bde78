package stack

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Group is the provider's API group.
const Group = "clusters.m.crossplane.io"

// Parse returns the objects of a YAML stream.
func Parse(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot split the YAML")
		}
		var fields map[string]any
		if err := utilyaml.UnmarshalStrict(document, &fields); err != nil {
			return nil, errors.Wrapf(err, "cannot parse document %d", len(objects)+1)
		}
		if len(fields) > 0 {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
}

// Apply applies the objects of a YAML stream in order; see ApplyObject.
func (c *Cluster) Apply(ctx context.Context, namespace, text string) error {
	objects, err := Parse(text)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := c.ApplyObject(ctx, namespace, o); err != nil {
			return err
		}
	}
	return nil
}

// ApplyObject applies o on the server, with force, and leaves the result in o.
// It fills in a missing apiVersion, and a missing namespace if o needs one.
func (c *Cluster) ApplyObject(ctx context.Context, namespace string, o *unstructured.Unstructured, opts ...client.ApplyOption) error {
	if o.GetAPIVersion() == "" {
		gvk, err := c.Kind(o.GetKind())
		if err != nil {
			return err
		}
		o.SetGroupVersionKind(gvk)
	}
	namespaced, err := c.Client().IsObjectNamespaced(o)
	if err == nil {
		if namespaced && o.GetNamespace() == "" {
			o.SetNamespace(namespace)
		}
		opts = append([]client.ApplyOption{client.FieldOwner(UserAgent), client.ForceOwnership}, opts...)
		err = c.Client().Apply(ctx, client.ApplyConfigurationFromUnstructured(o), opts...)
	}
	return errors.Wrapf(err, "cannot apply %s %s", o.GetKind(), o.GetName())
}

// ErrKindNotServed means that discovery does not list a kind.
var ErrKindNotServed = errors.New("the API server does not serve it")

type kindIndex struct {
	mu    sync.Mutex
	known map[string]schema.GroupVersionKind
}

// Kind resolves a name such as "Secret" or "Widget.example.org". If several groups have a kind
// of that name, the group that the server lists first wins, as it does for kubectl.
func (c *Cluster) Kind(name string) (schema.GroupVersionKind, error) {
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	if gvk, ok := c.kinds.known[name]; ok {
		return gvk, nil
	}
	d, err := discovery.NewDiscoveryClientForConfig(c.Config())
	if err != nil {
		return schema.GroupVersionKind{}, errors.Wrap(err, "cannot build a discovery client")
	}
	// One broken group must not hide the others.
	lists, err := d.ServerPreferredResources()
	if len(lists) == 0 && err != nil {
		return schema.GroupVersionKind{}, errors.Wrap(err, "cannot discover kinds")
	}
	c.kinds.known = map[string]schema.GroupVersionKind{}
	for _, list := range lists {
		for _, r := range list.APIResources {
			gvk := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			c.kinds.known[gvk.GroupKind().String()] = gvk
			if _, taken := c.kinds.known[r.Kind]; !taken {
				c.kinds.known[r.Kind] = gvk
			}
		}
	}
	gvk, ok := c.kinds.known[name]
	if !ok {
		return gvk, errors.Wrapf(ErrKindNotServed, "cannot find kind %q on cluster %s", name, c.Name)
	}
	return gvk, nil
}

// Retry calls fn until it succeeds. If the timeout passes or ctx ends first, it returns the last error.
func Retry(ctx context.Context, timeout time.Duration, fn func() error) error {
	deadline := time.After(timeout)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := fn()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-deadline:
			return errors.Wrapf(err, "after %s", timeout)
		case <-ctx.Done():
			return errors.Wrap(err, "interrupted")
		}
	}
}

// List returns the objects of a kind in a namespace, or in all if it is empty.
func (c *Cluster) List(ctx context.Context, kind, namespace string) ([]unstructured.Unstructured, error) {
	gvk, err := c.Kind(kind)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	err = c.Client().List(ctx, list, client.InNamespace(namespace))
	return list.Items, errors.Wrapf(err, "cannot list %s", kind)
}
