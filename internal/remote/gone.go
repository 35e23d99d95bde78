package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

var (
	crds        = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
)

// ResolveAnyVersion is Resolve, but falls back to the other versions of the kind's group. It returns ErrNotServed only
// if the API server itself shows that the kind is gone, and its objects with it: discovery is complete and
// lacks the kind, and no CRD or APIService for it remains. Any other error names what ends the doubt.
func (c *Cluster) ResolveAnyVersion(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	resource, err := c.Resolve(ctx, gvk)
	if !errors.Is(err, ErrNotServed) {
		return resource, err
	}
	if resource, err = c.searchGroup(ctx, gvk); err != nil && !errors.Is(err, ErrNotServed) {
		return Resource{}, errors.Wrapf(err, "cannot tell whether objects of the kind %s remain", gvk.Kind)
	}
	return resource, err
}

// searchGroup looks for a kind in every version of its group that the API server lists.
func (c *Cluster) searchGroup(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	root := "/apis"
	if gvk.Group == "" {
		root = "/api"
	}
	holding := answer.Hold(ctx)
	defer holding.Release()
	index, err := c.getIndex(ctx, root, runtime.ContentTypeJSON)
	if err == nil {
		err = holding.Keep(index)
	}
	if err != nil {
		return Resource{}, blameProxy(root, err)
	}
	var doubt error
	listed, otherResources := index.groupVersions(), sets.New[string]()
	for _, gv := range listed {
		if gv.Group != gvk.Group {
			continue
		}
		kinds, err := c.discoverListed(ctx, gv)
		if resource, found := kinds[gvk.Kind]; found {
			return resource, nil
		}
		if err := holding.Keep(kinds); err != nil {
			return Resource{}, err
		}
		for _, other := range kinds {
			otherResources.Insert(other.Resource)
		}
		doubt = cmp.Or(doubt, err)
	}
	// The groups without a dot are built in, so nothing else defines them.
	if doubt == nil && strings.Contains(gvk.Group, ".") {
		doubt = c.checkDefinitions(ctx, gvk, listed, otherResources)
	}
	return Resource{}, cmp.Or(doubt, ErrNotServed)
}

// discoverListed is discover for an API version that the API server has just listed, so that a 404 is not its answer.
func (c *Cluster) discoverListed(ctx context.Context, gv schema.GroupVersion) (map[string]Resource, error) {
	resources, err := c.getResources(ctx, gv)
	switch {
	case apierrors.IsNotFound(err) && gv.Group != "":
		// This also happens for a moment after the group's last CRD is deleted.
		return nil, unavailablef("the cluster lists %s, but %s answers 404; make the proxy in front of the cluster pass that path on or, if there is none, delete the APIService %s",
			gv, apiPath(gv), apiServiceName(gv))
	case err != nil:
		return nil, errors.Wrapf(discoveryError(gv, err), "cannot discover %s", gv)
	}
	return c.kinds.store(c.ctx, gv, resources), nil
}

// checkDefinitions fails unless the API server says that nothing defines a kind which its discovery lacks.
// Discovery alone does not show that: it leaves out a CRD that serves no version, and fills only after the server's start.
func (c *Cluster) checkDefinitions(ctx context.Context, gvk schema.GroupVersionKind, listed []schema.GroupVersion, otherResources sets.Set[string]) error {
	err := c.checkCRDs(ctx, gvk.GroupKind(), otherResources)
	switch {
	case apierrors.IsForbidden(err):
		return errors.New("the cluster does not serve it, and the credential may not see whether its CRD is gone; allow it to list and get customresourcedefinitions")
	case apierrors.IsNotFound(err) && !slices.Contains(listed, crds.GroupVersion()):
		// This server has no CRDs at all.
	case err != nil:
		return blameProxy(apiPath(crds.GroupVersion())+"/"+crds.Resource, err)
	}
	if slices.Contains(listed, gvk.GroupVersion()) {
		return nil
	}
	return c.checkAPIService(ctx, gvk.GroupVersion())
}

// checkCRDs fails if a CRD may store objects of the kind. It does not read those of otherResources, which serve other kinds.
func (c *Cluster) checkCRDs(ctx context.Context, kind schema.GroupKind, otherResources sets.Set[string]) error {
	var names []string
	holding := answer.Hold(ctx)
	defer holding.Release()
	_, err := c.List(ctx, Selector{Resource: crds, MetadataOnly: true}, func(object []byte) error {
		var header objectHeader
		if err := json.Unmarshal(object, &header); err != nil {
			return errNotAPIServer
		}
		name := header.Metadata.Name
		if plural, group, _ := strings.Cut(name, "."); group != kind.Group || otherResources.Has(plural) {
			return nil
		}
		names = append(names, name)
		return holding.Keep(name)
	})
	for i := 0; i < len(names) && err == nil; i++ {
		err = c.checkCRD(ctx, names[i], kind.Kind)
	}
	return err
}

func (c *Cluster) checkCRD(ctx context.Context, name, kind string) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if found, err := c.getObject(ctx, crds, name, &crd); !found {
		return err
	}
	return whyObjectsMayRemain(&crd, kind)
}

// whyObjectsMayRemain returns nil unless the CRD was accepted for a kind that discovery lacks.
func whyObjectsMayRemain(crd *apiextensionsv1.CustomResourceDefinition, kind string) error {
	switch {
	case crd.Status.AcceptedNames.Kind != kind:
		return nil
	case crd.DeletionTimestamp != nil:
		return unavailablef("the CRD %s is still being deleted; if that does not end, remove its finalizers", crd.Name)
	case slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served }):
		return unavailablef("the CRD %s exists, but discovery does not list it yet; if that lasts, check the proxy in front of the cluster", crd.Name)
	}
	return errors.Errorf("the CRD %s serves no version, but still stores its objects; set served: true on one of its versions", crd.Name)
}

// checkAPIService fails if an API version that discovery lacks is registered. Few credentials may
// read APIServices, and a ready server lists them all, so a refusal leaves discovery to decide.
func (c *Cluster) checkAPIService(ctx context.Context, gv schema.GroupVersion) error {
	found, err := c.getObject(ctx, apiServices, apiServiceName(gv), &metav1.PartialObjectMetadata{})
	switch {
	case found:
		return unavailablef("the APIService %s exists, but discovery does not list it; if that lasts, delete the APIService", apiServiceName(gv))
	case isWithheld(err):
		return nil
	}
	return blameProxy(apiPath(apiServices.GroupVersion())+"/"+apiServices.Resource, err)
}

// getObject reads a cluster-scoped object. It returns false and no error if the API server says that there is none.
func (c *Cluster) getObject(ctx context.Context, resource schema.GroupVersionResource, name string, into metav1.Object) (bool, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	response, err := Do(ctx, c.Request(http.MethodGet, resource, "").Name(name))
	switch {
	case IsMissing(err, name):
		return false, nil
	case err != nil:
		return false, err
	case json.Unmarshal(response, into) != nil || into.GetName() != name:
		return false, errNotAPIServer
	}
	return true, nil
}
