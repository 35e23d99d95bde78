package remote

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNotServed means that the cluster has said, just now, that it does not serve a kind.
var ErrNotServed = errors.New("the cluster does not serve this kind")

// A Resource is where a kind is served.
type Resource struct {
	schema.GroupVersionResource

	Kind       string
	Namespaced bool
}

// A kindMap holds only the API versions that were asked for, so a cluster's other CRDs cost nothing.
type kindMap struct {
	versions sync.Map // schema.GroupVersion to map[string]Resource, by kind
	lookups  singleflight.Group
}

func (m *kindMap) forgetAll() { m.versions.Clear() }

// ForgetKinds drops what is known of an API version, for when the cluster has stopped serving part of it.
func (c *Cluster) ForgetKinds(gv schema.GroupVersion) { c.kinds.versions.Delete(gv) }

// Resolve returns where a kind is served. It asks the cluster only about a kind that it does not know.
func (c *Cluster) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	gv := gvk.GroupVersion()
	if known, ok := c.kinds.versions.Load(gv); ok {
		if resource, ok := known.(map[string]Resource)[gvk.Kind]; ok { //nolint:forcetypeassert // Only discover stores.
			return resource, nil
		}
	}
	// The lookup is shared, so no one caller may cancel it.
	var found singleflight.Result
	select {
	case found = <-c.kinds.lookups.DoChan(gv.String(), func() (any, error) { return c.discover(c.ctx, gv) }):
	case <-ctx.Done():
		found.Err = brokenOff(ctx.Err())
	}
	if found.Err != nil {
		return Resource{}, errors.Wrapf(found.Err, "cannot discover %s", gv)
	}
	if resource, ok := found.Val.(map[string]Resource)[gvk.Kind]; ok { //nolint:forcetypeassert // That is what discover returns.
		return resource, nil
	}
	return Resource{}, ErrNotServed
}

// ResolveAnyVersion is Resolve, falling back on the other versions of the kind's group.
func (c *Cluster) ResolveAnyVersion(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	resource, err := c.Resolve(ctx, gvk)
	if !errors.Is(err, ErrNotServed) || gvk.Group == "" {
		return resource, err
	}
	var group metav1.APIGroup
	if err := c.getDiscovery(ctx, "/apis/"+gvk.Group, &group); err != nil {
		return Resource{}, errors.Wrapf(err, "cannot discover %s", gvk.Group)
	}
	for _, served := range group.Versions {
		if served.Version == gvk.Version {
			continue
		}
		if resource, err := c.Resolve(ctx, gvk.GroupKind().WithVersion(served.Version)); !errors.Is(err, ErrNotServed) {
			return resource, err
		}
	}
	return Resource{}, ErrNotServed
}

func (c *Cluster) discover(ctx context.Context, gv schema.GroupVersion) (map[string]Resource, error) {
	if strings.ContainsAny(gv.Group+gv.Version, "/%?#") || strings.HasPrefix(gv.Group, ".") || strings.HasPrefix(gv.Version, ".") {
		return nil, errors.New("that is not an API version")
	}
	var list metav1.APIResourceList
	if err := c.getDiscovery(ctx, apiPath(gv), &list); err != nil {
		return nil, err
	}
	kinds := map[string]Resource{}
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") {
			kinds[r.Kind] = Resource{gv.WithResource(r.Name), r.Kind, r.Namespaced}
		}
	}
	c.kinds.versions.Store(gv, kinds)
	return kinds, nil
}

// getDiscovery leaves into empty where the path is not served.
func (c *Cluster) getDiscovery(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*c.options.ProbeTimeout)
	defer cancel()
	answer, err := Do(ctx, c.rest.Get().AbsPath(path).MaxRetries(0))
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Wrap(json.Unmarshal(answer, into), "cannot decode the answer")
}
