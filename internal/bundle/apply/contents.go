package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const searchWorkers = 8

// Contents lists the objects in a Namespace, or of a CRD, that any bundle applies or has released, or that are marked keep.
// It asks the server, sorts the result, and leaves out objects that are being deleted.
func (k *Kind) Contents(ctx context.Context, parent inventory.ID) ([]*Live, error) {
	var (
		resources []remote.Resource
		namespace string
		err       error
	)
	if IsNamespace(parent) {
		namespace = parent.Name
		resources, err = k.client.namespacedResources(ctx)
	} else {
		resources, err = k.resourcesOfCRD(ctx, parent)
	}
	if err != nil {
		return nil, err
	}
	found, err := parallel.FlatMap(ctx, resources, searchWorkers, func(ctx context.Context, resource remote.Resource) ([]*Live, error) {
		return k.client.listMarked(ctx, resource, namespace)
	})
	slices.SortFunc(found, func(a, b *Live) int { return a.ID.Compare(b.ID) })
	return found, err
}

// listMarked lists the objects of one resource that carry any bundle's mark or a keep annotation.
func (c *Client) listMarked(ctx context.Context, resource remote.Resource, namespace string) ([]*Live, error) {
	var found []*Live
	kind := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
	_, err := c.cluster.List(ctx, remote.Selector{Resource: resource.GroupVersionResource, Namespace: namespace, MetadataOnly: true}, func(data []byte) error {
		metadata, err := decodeMetadata(data)
		live := liveOf(kind, &metadata)
		marked := live.Keep || live.Released || live.OwnerMark != "" || len(live.Labels) > 0 || len(live.Managers) > 0
		if marked && !live.Terminating && !live.hasCopiedAnnotations() {
			found = append(found, live)
		}
		return err
	})
	if apierrors.IsNotFound(err) && namespace != "" {
		// The kind was removed after discovery, and its objects with it.
		return nil, nil
	}
	return found, errors.Wrapf(err, "cannot list %s", resource.GroupResource())
}

func (c *Client) getJSON(ctx context.Context, path string, into any) error {
	response, err := c.cluster.Get(ctx, path)
	if err == nil {
		err = json.Unmarshal(response, into)
	}
	return errors.Wrapf(err, "cannot read %s", path)
}

// namespacedResources returns every kind that the deletion of a namespace would delete.
func (c *Client) namespacedResources(ctx context.Context) ([]remote.Resource, error) {
	var list metav1.APIGroupList
	if err := c.getJSON(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	core := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}}
	return parallel.FlatMap(ctx, append(list.Groups, core), searchWorkers, c.resourcesOf)
}

// resourcesOf reads every version of a group, because the preferred version need not have every kind.
func (c *Client) resourcesOf(ctx context.Context, group metav1.APIGroup) ([]remote.Resource, error) {
	var resources []remote.Resource
	for _, version := range group.Versions {
		path := "/apis/" + version.GroupVersion
		if group.Name == "" {
			path = "/api/" + version.Version
		}
		var list metav1.APIResourceList
		if err := c.getJSON(ctx, path, &list); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		for _, r := range list.APIResources {
			known := slices.ContainsFunc(resources, func(other remote.Resource) bool { return other.Resource == r.Name })
			deletable := !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete")
			if !known && deletable && r.Namespaced && r.Kind != "Event" {
				gvr := schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: r.Name}
				resources = append(resources, remote.Resource{GroupVersionResource: gvr, Kind: r.Kind, Namespaced: true})
			}
		}
	}
	return resources, nil
}

// A CRD is the part of a CustomResourceDefinition that says which kind it serves.
type CRD struct {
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
func (d CRD) Served() []schema.GroupVersionKind {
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

// ErrUnsearchable means that a CRD serves no version, so its objects cannot be listed.
var ErrUnsearchable = errors.New("it serves no version")

func (k *Kind) resourcesOfCRD(ctx context.Context, crd inventory.ID) ([]remote.Resource, error) {
	response, err := k.write(ctx, crd, k.request(http.MethodGet, crd))
	if err != nil {
		return nil, err
	}
	var decoded struct {
		CRD

		Status struct {
			AcceptedNames struct {
				Kind string `json:"kind"`
			} `json:"acceptedNames"`
		} `json:"status"`
	}
	if err := json.Unmarshal(response, &decoded); err != nil {
		return nil, errors.Wrap(err, "cannot decode the CRD")
	}
	served := decoded.Served()
	switch {
	case decoded.Status.AcceptedNames.Kind == "":
		// The CRD was never established, so it has no objects.
		return nil, nil
	case len(served) == 0:
		return nil, ErrUnsearchable
	}
	return []remote.Resource{{GroupVersionResource: served[0].GroupVersion().WithResource(decoded.Spec.Names.Plural), Kind: served[0].Kind}}, nil
}
