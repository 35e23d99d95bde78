package remote

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

// ErrNotServed means that a live discovery request did not list the kind. It never comes from the cache.
// Only when ResolveAnyVersion returns it does it show that no object of the kind exists.
var ErrNotServed = errors.New("the cluster does not serve this kind")

// A Resource is the API resource that serves a kind.
type Resource struct {
	schema.GroupVersionResource

	Kind       string
	Namespaced bool
}

// A discoveryCache holds only the API versions that were asked for, so a cluster's other CRDs cost nothing.
type discoveryCache struct {
	versions sync.Map // schema.GroupVersion to *cachedVersion
	lookups  singleflight.Group
}

type cachedVersion struct {
	kinds   map[string]Resource
	holding *answer.Holding
}

func (m *discoveryCache) reset() {
	for gv := range m.versions.Range {
		m.drop(gv)
	}
}

func (m *discoveryCache) drop(gv any) {
	old, _ := m.versions.LoadAndDelete(gv)
	releaseVersion(old)
}

func releaseVersion(entry any) {
	if cached, ok := entry.(*cachedVersion); ok {
		cached.holding.Release()
	}
}

// store caches the resources of an API version until ctx ends or the budget evicts them, and returns them by kind.
func (m *discoveryCache) store(ctx context.Context, gv schema.GroupVersion, resources []metav1.APIResource) map[string]Resource {
	cached := &cachedVersion{kinds: map[string]Resource{}}
	for _, r := range resources {
		if !strings.Contains(r.Name, "/") {
			cached.kinds[r.Kind] = Resource{gv.WithResource(r.Name), r.Kind, r.Namespaced}
		}
	}
	cached.holding = answer.HoldCache(ctx, func(error) { m.versions.CompareAndDelete(gv, cached) })
	old, _ := m.versions.Swap(gv, cached)
	releaseVersion(old)
	_ = cached.holding.Keep(cached.kinds) // An error evicts the entry, which only costs another request.
	return cached.kinds
}

// InvalidateDiscovery removes an API version from the discovery cache. Call it when the cluster has stopped serving one of its kinds.
func (c *Cluster) InvalidateDiscovery(gv schema.GroupVersion) { c.kinds.drop(gv) }

// Resolve returns the resource for a kind. It sends a discovery request only if the kind is not cached.
func (c *Cluster) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	gv := gvk.GroupVersion()
	if known, ok := c.kinds.versions.Load(gv); ok {
		if resource, ok := known.(*cachedVersion).kinds[gvk.Kind]; ok { //nolint:forcetypeassert // store stores only this type.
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

// discover reads and caches the resources of one API version, by kind. After a 404 there are none.
func (c *Cluster) discover(ctx context.Context, gv schema.GroupVersion) (map[string]Resource, error) {
	resources, err := c.getResources(ctx, gv)
	switch {
	case err == nil:
		return c.kinds.store(c.ctx, gv, resources), nil
	case apierrors.IsNotFound(err) && gv != corev1.SchemeGroupVersion:
		c.InvalidateDiscovery(gv)
		return nil, nil //nolint:nilnil // A nil map has no kinds.
	}
	return nil, discoveryError(gv, err)
}

// discoveryError adds the cure to the failure of an API version's discovery.
func discoveryError(gv schema.GroupVersion, err error) error {
	if apierrors.IsServiceUnavailable(err) && gv.Group != "" {
		return unavailablef("it answers 503; repair the server behind the APIService %s, or delete that APIService", apiServiceName(gv))
	}
	return blameProxy(apiPath(gv), err)
}

func apiServiceName(gv schema.GroupVersion) string { return gv.Version + "." + gv.Group }

// blameProxy describes a 404 or a foreign document at a path that the API server does serve. The result no
// longer counts as NotFound, and does not quote the response. Any other error is returned unchanged.
func blameProxy(path string, err error) error {
	const cure = "make the proxy in front of the cluster pass that path on"
	switch {
	case apierrors.IsNotFound(err):
		return errors.Errorf("%s answers 404; %s", path, cure)
	case errors.Is(err, errNotAPIServer):
		return errors.Errorf("%s does not answer as a Kubernetes API server; %s", path, cure)
	}
	return err
}

// unavailablef returns an error that callers treat as a server's 503: it concerns one API, and often ends by itself.
func unavailablef(format string, args ...any) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf(format, args...))
}
