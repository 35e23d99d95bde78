package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
	"github.com/providerclusters/provider-clusters/internal/parallel"
)

const discoveryWorkers = 8

// errStaleVersion is the failure of an API version whose resources the API server could not fetch.
var errStaleVersion = errors.New("the server behind this API does not answer")

// A servedVersion is what discovery says about one API version.
type servedVersion struct {
	schema.GroupVersion

	resources []metav1.APIResource
	err       error
}

// ServedResources returns every resource that can be listed and deleted, apart from Events. Each comes in the most
// preferred version that has it. failed says, by group, why its resources may be incomplete. Nothing is cached:
// it sends two requests or, to a server without aggregated discovery, one more for each API version.
func (c *Cluster) ServedResources(ctx context.Context) (resources []Resource, failed map[string]error, err error) {
	holding := answer.Hold(ctx)
	defer holding.Release()
	versions, err := c.allVersions(ctx, holding)
	if err != nil {
		return nil, nil, err
	}
	failed = map[string]error{}
	seen := map[schema.GroupResource]bool{{Resource: "events"}: true, {Group: "events.k8s.io", Resource: "events"}: true}
	for _, version := range versions {
		if version.err != nil && failed[version.Group] == nil {
			failed[version.Group] = errors.Wrapf(version.err, "cannot discover %s", version.GroupVersion)
		}
		for _, r := range version.resources {
			gvr := version.WithResource(r.Name)
			if !seen[gvr.GroupResource()] && !strings.Contains(r.Name, "/") && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
				seen[gvr.GroupResource()] = true
				resources = append(resources, Resource{gvr, r.Kind, r.Namespaced})
			}
		}
	}
	return resources, failed, nil
}

// ServedKinds returns every API version as group/version, and each of its kinds as group/version/Kind, sorted.
// failed are the versions whose kinds are unknown. Nothing is cached.
func (c *Cluster) ServedKinds(ctx context.Context) (served, failed []string, err error) {
	holding := answer.Hold(ctx)
	defer holding.Release()
	versions, err := c.allVersions(ctx, holding)
	for _, version := range versions {
		// Only an aggregated API can fail on its own. Any other failure is the API server's, or a proxy's.
		if version.err != nil && !errors.Is(version.err, errStaleVersion) && (!apierrors.IsServiceUnavailable(version.err) || version.Group == "") {
			return nil, nil, errors.Wrapf(version.err, "cannot discover %s", version.GroupVersion)
		}
		if served = append(served, version.String()); version.err != nil {
			failed = append(failed, version.String())
		}
		for _, r := range version.resources {
			served = append(served, version.String()+"/"+r.Kind)
		}
	}
	slices.Sort(served)
	slices.Sort(failed)
	return slices.Compact(served), failed, err
}

func (c *Cluster) allVersions(ctx context.Context, holding *answer.Holding) ([]servedVersion, error) {
	return parallel.FlatMap(ctx, []string{"/api", "/apis"}, 2, func(ctx context.Context, root string) ([]servedVersion, error) {
		return c.servedVersions(ctx, root, holding)
	})
}

// servedVersions returns the API versions under /api or /apis. Those of one group come in order of preference.
func (c *Cluster) servedVersions(ctx context.Context, root string, holding *answer.Holding) ([]servedVersion, error) {
	index, err := c.getIndex(ctx, root, acceptAggregated)
	if err == nil {
		err = holding.Keep(index)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot discover the cluster's APIs")
	}
	if index.Kind == aggregatedKind {
		return aggregatedVersions(index.Items), nil
	}
	return parallel.FlatMap(ctx, index.groupVersions(), discoveryWorkers, func(ctx context.Context, gv schema.GroupVersion) ([]servedVersion, error) {
		resources, err := c.getResources(ctx, gv)
		return []servedVersion{{gv, resources, err}}, errors.Wrap(holding.Add(memsize.Of(resources)+len(fmt.Sprint(err))), "cannot discover the cluster's APIs")
	})
}

func aggregatedVersions(groups []apidiscoveryv2.APIGroupDiscovery) []servedVersion {
	var versions []servedVersion
	for _, group := range groups {
		for _, version := range group.Versions {
			served := servedVersion{GroupVersion: schema.GroupVersion{Group: group.Name, Version: version.Version}}
			if version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
				served.err, version.Resources = errStaleVersion, nil
			}
			for _, r := range version.Resources {
				// A resource without a kind has only subresources.
				if r.ResponseKind != nil && r.ResponseKind.Kind != "" {
					served.resources = append(served.resources, metav1.APIResource{
						Name: r.Resource, Kind: r.ResponseKind.Kind, Namespaced: r.Scope == apidiscoveryv2.ScopeNamespace, Verbs: r.Verbs,
					})
				}
			}
			versions = append(versions, served)
		}
	}
	return versions
}
