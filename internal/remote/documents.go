package remote

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

const (
	// maxVersions limits the API versions of a cluster. One with thousands of CRDs has several hundred.
	maxVersions = 10_000
	// maxNameLength is above that of any name, kind or UID.
	maxNameLength = 512

	coreIndexKind  = "APIVersions"
	aggregatedKind = "APIGroupDiscoveryList"
	// acceptAggregated asks for all groups with their resources in one document. Kubernetes 1.27 to 1.29 call it v2beta1.
	acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=" + aggregatedKind +
		",application/json;g=apidiscovery.k8s.io;v=v2beta1;as=" + aggregatedKind + "," + runtime.ContentTypeJSON
)

// An apiIndex is the document at /api or /apis. Its Kind says which of the other fields is filled.
type apiIndex struct {
	Kind     string                             `json:"kind"`
	Versions []string                           `json:"versions"`
	Groups   []metav1.APIGroup                  `json:"groups"`
	Items    []apidiscoveryv2.APIGroupDiscovery `json:"items"`
}

// groupVersions returns the versions that a plain index lists, with each group's preferred version first.
func (i apiIndex) groupVersions() []schema.GroupVersion {
	var versions []schema.GroupVersion
	for _, version := range i.Versions {
		versions = append(versions, schema.GroupVersion{Version: version})
	}
	for _, group := range i.Groups {
		first := len(versions)
		for _, version := range group.Versions {
			position := len(versions)
			if version.Version == group.PreferredVersion.Version {
				position = first
			}
			versions = slices.Insert(versions, position, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	return versions
}

// getIndex reads /api or /apis.
func (c *Cluster) getIndex(ctx context.Context, root, accept string) (apiIndex, error) {
	var index apiIndex
	if err := c.getDocument(ctx, root, accept, &index); err != nil {
		return index, err
	}
	plainKind := "APIGroupList"
	if root == "/api" {
		plainKind = coreIndexKind
	}
	if index.Kind != plainKind && (index.Kind != aggregatedKind || accept != acceptAggregated) {
		return index, errNotAPIServer
	}
	versions := len(index.Versions)
	for _, group := range index.Groups {
		versions += len(group.Versions)
	}
	if versions > maxVersions {
		return apiIndex{}, answer.Limitf("%s lists more than %d API versions; %s", root, maxVersions, answer.CheckServer)
	}
	return index, nil
}

// getResources reads the resources of one API version.
func (c *Cluster) getResources(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	if strings.ContainsAny(gv.Group+gv.Version, "/%?#") || strings.HasPrefix(gv.Group, ".") || strings.HasPrefix(gv.Version, ".") {
		return nil, errors.New("that is not an API version")
	}
	var list metav1.APIResourceList
	if err := c.getDocument(ctx, apiPath(gv), runtime.ContentTypeJSON, &list); err != nil {
		return nil, err
	}
	// Some aggregated servers leave out the document's kind or its version, but none leaves out both.
	if list.Kind != "APIResourceList" && list.GroupVersion != gv.String() {
		return nil, errNotAPIServer
	}
	if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return max(len(r.Name), len(r.Kind)) > maxNameLength }) {
		return nil, errNotAPIServer
	}
	return list.APIResources, nil
}

// Serves reports whether an API version has a resource, or a subresource such as "widgets/status". Nothing is cached.
func (c *Cluster) Serves(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	resources, err := c.getResources(ctx, resource.GroupVersion())
	return slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), discoveryError(resource.GroupVersion(), err)
}

// GetObject reads a cluster-scoped object. It returns false and no error only if the API server itself says that there is none.
func (c *Cluster) GetObject(ctx context.Context, resource schema.GroupVersionResource, name string, into metav1.Object) (bool, error) {
	found, err := c.getObject(ctx, resource, name, into)
	return found, blameProxy(apiPath(resource.GroupVersion())+"/"+resource.Resource, err)
}

// getDocument decodes the response to a GET. It does not wait to retry, because its callers are retried.
func (c *Cluster) getDocument(ctx context.Context, path, accept string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*c.probeTimeout())
	defer cancel()
	ctx, end := answer.WithScope(ctx)
	defer end()
	response, err := send(ctx, c.rest.Get().AbsPath(path).SetHeader("Accept", accept).MaxRetries(0), answer.Object)
	if err == nil && json.Unmarshal(response, into) != nil {
		return errNotAPIServer
	}
	return err
}
