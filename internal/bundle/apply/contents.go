package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const searchWorkers = 8

// Contents searches a Namespace or a CRD, on the server, for objects that any bundle holds, has held or is to keep.
// They are in order, and those that are being deleted are left out.
func (k *Kind) Contents(ctx context.Context, container inventory.ID) ([]*Live, error) {
	var (
		resources []remote.Resource
		namespace string
		err       error
	)
	if IsNamespace(container) {
		namespace = container.Name
		resources, err = k.view.namespacedResources(ctx)
	} else {
		resources, err = k.definedBy(ctx, container)
	}
	if err != nil {
		return nil, err
	}
	found, err := gather(ctx, resources, func(ctx context.Context, resource remote.Resource) ([]*Live, error) {
		return k.view.marked(ctx, resource, namespace)
	})
	slices.SortFunc(found, func(a, b *Live) int { return a.ID.Compare(b.ID) })
	return found, err
}

// gather runs fetch on each input, side by side, and joins the results.
func gather[In, Out any](ctx context.Context, inputs []In, fetch func(context.Context, In) ([]Out, error)) ([]Out, error) {
	var (
		mu  sync.Mutex
		all []Out
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(searchWorkers)
	for _, input := range inputs {
		group.Go(func() error {
			some, err := fetch(ctx, input)
			mu.Lock()
			defer mu.Unlock()
			all = append(all, some...)
			return err
		})
	}
	err := group.Wait()
	return all, err
}

func (v *View) marked(ctx context.Context, resource remote.Resource, namespace string) ([]*Live, error) {
	var found []*Live
	kind := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
	_, err := v.cluster.List(ctx, remote.Scope{Resource: resource.GroupVersionResource, Namespace: namespace, MetadataOnly: true}, func(data []byte) error {
		metadata, err := decodeMetadata(data)
		live := liveOf(kind, &metadata)
		if !live.Terminating && !live.inherited() && (live.Keep || live.Released || live.Owner != "" || len(live.Labels) > 0 || len(live.Managers) > 0) {
			found = append(found, live)
		}
		return err
	})
	if apierrors.IsNotFound(err) && namespace != "" {
		// The kind has gone since discovery, with its objects.
		return nil, nil
	}
	return found, errors.Wrapf(err, "cannot list %s", resource.GroupResource())
}

func (v *View) getJSON(ctx context.Context, path string, into any) error {
	answer, err := v.cluster.Get(ctx, path)
	if err == nil {
		err = json.Unmarshal(answer, into)
	}
	return errors.Wrapf(err, "cannot read %s", path)
}

// namespacedResources returns every kind that the deletion of a namespace would delete.
func (v *View) namespacedResources(ctx context.Context) ([]remote.Resource, error) {
	var list metav1.APIGroupList
	if err := v.getJSON(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	core := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}}
	return gather(ctx, append(list.Groups, core), v.resourcesOf)
}

// resourcesOf looks at all versions of a group, as a kind need not be in the preferred one.
func (v *View) resourcesOf(ctx context.Context, group metav1.APIGroup) ([]remote.Resource, error) {
	var resources []remote.Resource
	for _, version := range group.Versions {
		path := "/apis/" + version.GroupVersion
		if group.Name == "" {
			path = "/api/" + version.Version
		}
		var list metav1.APIResourceList
		if err := v.getJSON(ctx, path, &list); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		for _, r := range list.APIResources {
			known := slices.ContainsFunc(resources, func(other remote.Resource) bool { return other.Resource == r.Name })
			if !known && r.Namespaced && r.Kind != "Event" && !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
				gvr := schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: r.Name}
				resources = append(resources, remote.Resource{GroupVersionResource: gvr, Kind: r.Kind, Namespaced: true})
			}
		}
	}
	return resources, nil
}

// A Definition is the part of a CRD that says which kind it serves.
type Definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind   string `json:"kind"`
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Storage bool   `json:"storage"`
		} `json:"versions"`
	} `json:"spec"`
}

// Served returns the kind in each version that is served. The stored one, which needs no conversion, comes first.
func (d Definition) Served() []schema.GroupVersionKind {
	var served []schema.GroupVersionKind
	for _, version := range d.Spec.Versions {
		gvk := schema.GroupVersionKind{Group: d.Spec.Group, Version: version.Name, Kind: d.Spec.Names.Kind}
		if version.Served && version.Storage {
			served = slices.Insert(served, 0, gvk)
		} else if version.Served {
			served = append(served, gvk)
		}
	}
	return served
}

// ErrUnsearchable means that a CRD serves no version, so what it has stored cannot be seen.
var ErrUnsearchable = errors.New("it serves no version")

func (k *Kind) definedBy(ctx context.Context, crd inventory.ID) ([]remote.Resource, error) {
	answer, err := k.write(ctx, crd, k.request(http.MethodGet, crd))
	if err != nil {
		return nil, err
	}
	var definition struct {
		Definition

		Status struct {
			AcceptedNames struct {
				Kind string `json:"kind"`
			} `json:"acceptedNames"`
		} `json:"status"`
	}
	if err := json.Unmarshal(answer, &definition); err != nil {
		return nil, errors.Wrap(err, "cannot decode the CRD")
	}
	served := definition.Served()
	switch {
	case definition.Status.AcceptedNames.Kind == "":
		// It has never served anything.
		return nil, nil
	case len(served) == 0:
		return nil, ErrUnsearchable
	}
	return []remote.Resource{{GroupVersionResource: served[0].GroupVersion().WithResource(definition.Spec.Names.Plural), Kind: served[0].Kind}}, nil
}
