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

// ErrNotServed means that a live discovery request did not list the kind. It never comes from the cache.
var ErrNotServed = errors.New("the cluster does not serve this kind")

// A Resource is the API resource that serves a kind.
type Resource struct {
	schema.GroupVersionResource

	Kind       string
	Namespaced bool
}

// A discoveryCache holds only the API versions that were asked for, so a cluster's other CRDs cost nothing.
type discoveryCache struct {
	versions sync.Map // schema.GroupVersion to map[string]Resource, by kind
	lookups  singleflight.Group
}

func (m *discoveryCache) reset() { m.versions.Clear() }

// InvalidateDiscovery removes an API version from the discovery cache. Call it when the cluster has stopped serving one of its kinds.
func (c *Cluster) InvalidateDiscovery(gv schema.GroupVersion) { c.kinds.versions.Delete(gv) }

// Resolve returns the resource for a kind. It sends a discovery request only if the kind is not cached.
func (c *Cluster) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	gv := gvk.GroupVersion()
	if known, ok := c.kinds.versions.Load(gv); ok {
		if resource, ok := known.(map[string]Resource)[gvk.Kind]; ok { //nolint:forcetypeassert // discover stores only this type.
			return resource, nil
		}
	}
	// Concurrent callers share the request, so it runs on the connection's context and not on ctx.
	var found singleflight.Result
	select {
	case found = <-c.kinds.lookups.DoChan(gv.String(), func() (any, error) { return c.discover(c.ctx, gv) }):
	case <-ctx.Done():
		found.Err = classifyReadError(ctx.Err())
	}
	if found.Err != nil {
		return Resource{}, errors.Wrapf(found.Err, "cannot discover %s", gv)
	}
	if resource, ok := found.Val.(map[string]Resource)[gvk.Kind]; ok { //nolint:forcetypeassert // discover returns only this type.
		return resource, nil
	}
	return Resource{}, ErrNotServed
}

// ResolveAnyVersion is Resolve, but falls back to the other versions of the kind's group.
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

// discover reads and caches the resources of one API version, by kind.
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

// getDiscovery decodes a discovery document. After a 404 it leaves into empty and returns nil.
func (c *Cluster) getDiscovery(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*c.options.ProbeTimeout)
	defer cancel()
	response, err := Do(ctx, c.rest.Get().AbsPath(path).MaxRetries(0))
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Wrap(json.Unmarshal(response, into), "cannot decode the answer")
}
