package offline

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"
	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
)

// A target is the render.Cluster of one bundle. It holds no object, and records what the render asks for.
type target struct {
	cluster                             Cluster
	askedFacts, askedVersion, askedAPIs atomic.Bool
}

// newTarget takes the name and kind from the bundle's reference, unless the user has given them.
func newTarget(cluster Cluster, reference v1alpha1.ClusterReference) *target {
	var id clusterref.ID
	switch {
	case reference.Ref != nil:
		id = clusterref.ID{Kind: reference.Ref.Kind, Name: reference.Ref.Name}
	case reference.SecretRef != nil:
		id = clusterref.ID{Kind: clusterref.SecretKind, Name: reference.SecretRef.Name}
	}
	cluster.Name, cluster.Kind = cmp.Or(cluster.Name, id.Name), cmp.Or(cluster.Kind, id.Kind)
	return &target{cluster: cluster}
}

func (t *target) Facts(context.Context) (render.Facts, error) {
	t.askedFacts.Store(true)
	return t.cluster.Facts, nil
}

func (t *target) Version(context.Context) (string, error) {
	t.askedVersion.Store(true)
	return t.version(), nil
}

// version defaults to that of the linked client-go, as in helm template.
func (t *target) version() string {
	return cmp.Or(t.cluster.KubernetesVersion, common.DefaultCapabilities.KubeVersion.Version)
}

func (t *target) APIs(context.Context) (render.APIs, error) {
	t.askedAPIs.Store(true)
	kubernetes, err := version.ParseGeneric(t.version())
	if err != nil {
		return render.APIs{}, errors.Wrap(err, "cannot read the version of Kubernetes")
	}
	served, err := builtInAPIs(kubernetes)
	served = append(served, t.cluster.APIVersions...)
	slices.Sort(served)
	return render.APIs{Served: slices.Compact(served)}, err
}

func (*target) Lookup(context.Context, render.Ref) ([]byte, error) { return nil, nil }

func (*target) HelmRevisions(context.Context, string, string) ([][]byte, error) { return nil, nil }

// assumptions returns a note on each default that the render has used.
func (t *target) assumptions() []string {
	var notes []string
	if t.askedFacts.Load() && !t.cluster.described {
		notes = append(notes, "cluster has no labels, annotations or endpoint, and only the name and kind that the bundle refers to; --cluster FILE gives the facts")
	}
	switch assumedVersion, assumedAPIs := t.askedVersion.Load() && t.cluster.KubernetesVersion == "", t.askedAPIs.Load() && t.cluster.APIVersions == nil; {
	case assumedVersion && assumedAPIs:
		notes = append(notes, "assuming Kubernetes "+t.version()+" with only its built-in APIs; set kubernetesVersion and apiVersions in --cluster FILE")
	case assumedVersion:
		notes = append(notes, "assuming Kubernetes "+t.version()+"; set kubernetesVersion in --cluster FILE")
	case assumedAPIs:
		notes = append(notes, "assuming only the built-in APIs; set apiVersions in --cluster FILE")
	}
	return notes
}
