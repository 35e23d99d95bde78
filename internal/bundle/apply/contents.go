package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const searchWorkers = 8

// Contents lists the objects in a Namespace, or of a CRD, that any bundle applies or has released, or that are marked keep.
// It asks the server, sorts the result, and leaves out objects that are being deleted.
func (k *Kind) Contents(ctx context.Context, parent inventory.ID) ([]*Live, error) {
	resources, namespace, err := k.resourcesIn(ctx, parent)
	if err != nil {
		return nil, err
	}
	holding := answer.Hold(ctx)
	found, err := parallel.FlatMap(ctx, resources, searchWorkers, func(ctx context.Context, resource remote.Resource) ([]*Live, error) {
		return k.client.listMarked(ctx, resource, namespace, holding)
	})
	slices.SortFunc(found, func(a, b *Live) int { return a.ID.Compare(b.ID) })
	return found, err
}

// VisitContents visits every object in a Namespace, or of a CRD, that is not being deleted. The calls do not overlap.
func (k *Kind) VisitContents(ctx context.Context, parent inventory.ID, visit func(inventory.ID)) error {
	resources, namespace, err := k.resourcesIn(ctx, parent)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	_, err = parallel.FlatMap(ctx, resources, searchWorkers, func(ctx context.Context, resource remote.Resource) ([]struct{}, error) {
		return nil, k.client.listContents(ctx, resource, namespace, func(live *Live, _ *metav1.ObjectMeta) error {
			mu.Lock()
			defer mu.Unlock()
			visit(live.ID)
			return nil
		})
	})
	return err
}

// resourcesIn says where the contents of a Namespace or CRD are.
func (k *Kind) resourcesIn(ctx context.Context, parent inventory.ID) (resources []remote.Resource, namespace string, err error) {
	if IsNamespace(parent) {
		resources, err = k.client.namespacedResources(ctx)
		return resources, parent.Name, err
	}
	resources, err = k.resourcesOfCRD(ctx, parent)
	return resources, "", err
}

// listMarked lists the objects of one resource that carry any bundle's mark or a keep mark.
func (c *Client) listMarked(ctx context.Context, resource remote.Resource, namespace string, holding *answer.Holding) (found []*Live, err error) {
	err = c.listContents(ctx, resource, namespace, func(live *Live, _ *metav1.ObjectMeta) error {
		if !live.isMarked() {
			return nil
		}
		found = append(found, live)
		return holding.Keep(live)
	})
	return found, err
}

// listContents visits the objects of one resource that are not being deleted.
func (c *Client) listContents(ctx context.Context, resource remote.Resource, namespace string, visit func(*Live, *metav1.ObjectMeta) error) error {
	kind := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
	_, err := c.cluster.List(ctx, remote.Selector{Resource: resource.GroupVersionResource, Namespace: namespace, MetadataOnly: true}, func(data []byte) error {
		metadata, err := decodeMetadata(data)
		if err != nil || metadata.DeletionTimestamp != nil {
			return err
		}
		return visit(liveOf(kind, &metadata), &metadata)
	})
	if apierrors.IsNotFound(err) {
		// The kind may have been removed since discovery, but the answer may also be a proxy's. The next search will tell.
		return apierrors.NewServiceUnavailable("cannot list " + resource.GroupResource().String() + ": the cluster lists this resource, but does not serve it")
	}
	return errors.Wrapf(err, "cannot list %s", resource.GroupResource())
}

// namespacedResources returns every kind that the deletion of a namespace would delete.
func (c *Client) namespacedResources(ctx context.Context) ([]remote.Resource, error) {
	resources, failed, err := c.cluster.ServedResources(ctx)
	if groups := slices.Sorted(maps.Keys(failed)); len(groups) > 0 {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot discover the API group %q: %v; repair or delete its APIService", groups[0], failed[groups[0]]))
	}
	return slices.DeleteFunc(resources, func(r remote.Resource) bool { return !r.Namespaced }), err
}

// maxForeign bounds the memory of ForeignData.
const maxForeign = 5000

// Foreign is an object that no bundle applies.
type Foreign struct {
	ID  inventory.ID
	UID string
	// Owners are the UIDs of its owner references.
	Owners []string
}

// GoesWith reports whether the garbage collector deletes the object once those with the given UIDs are gone.
func (f Foreign) GoesWith(deleted sets.Set[string]) bool {
	return len(f.Owners) > 0 && deleted.HasAll(f.Owners...)
}

// ForeignData lists the claims in a Namespace, or the objects of a CRD, that Contents leaves out. For a volume it returns its claim.
// It stops after the first that has no owners, as one is enough to need an approval.
func (k *Kind) ForeignData(ctx context.Context, parent inventory.ID) (found []Foreign, err error) {
	if IsVolume(parent) {
		return k.boundClaim(ctx, parent)
	}
	resources, namespace := []remote.Resource{{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), Kind: claimKind.Kind}}, parent.Name
	if IsCRD(parent) {
		namespace = ""
		resources, err = k.resourcesOfCRD(ctx, parent)
	}
	if err != nil || len(resources) == 0 {
		return nil, err
	}
	enough, holding := errors.New("enough"), answer.Hold(ctx)
	err = k.client.listContents(ctx, resources[0], namespace, func(live *Live, metadata *metav1.ObjectMeta) error {
		if live.isMarked() {
			return nil
		}
		foreign := Foreign{ID: live.ID, UID: live.UID}
		// The last one counts as having no owners, because the rest are not looked at.
		if len(found) < maxForeign {
			for _, owner := range metadata.OwnerReferences {
				foreign.Owners = append(foreign.Owners, string(owner.UID))
			}
		}
		if found = append(found, foreign); len(foreign.Owners) == 0 {
			return enough
		}
		return holding.Keep(foreign)
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return found, err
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

// boundClaim returns the claim that a volume is bound to, as its own owner: it counts unless it is deleted too.
func (k *Kind) boundClaim(ctx context.Context, id inventory.ID) ([]Foreign, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	response, err := k.write(ctx, id, k.request(http.MethodGet, id))
	if err != nil {
		return nil, err
	}
	var volume corev1.PersistentVolume
	if err := json.Unmarshal(response, &volume); err != nil {
		return nil, errors.Wrap(err, "cannot decode the volume")
	}
	claim := volume.Spec.ClaimRef
	if claim == nil || volume.Status.Phase != corev1.VolumeBound {
		return nil, nil
	}
	uid := string(claim.UID)
	return []Foreign{{inventory.ID{Kind: claimKind.Kind, Namespace: claim.Namespace, Name: claim.Name}, uid, []string{uid}}}, nil
}

// ErrUnsearchable means that a CRD serves no version, so its objects cannot be listed.
var ErrUnsearchable = errors.New("it serves no version")

func (k *Kind) resourcesOfCRD(ctx context.Context, crd inventory.ID) ([]remote.Resource, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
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
