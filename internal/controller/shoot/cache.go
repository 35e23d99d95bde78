package shoot

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// shootJSON is a cached Shoot without its managedFields. JSON text takes a fraction of the memory of a decoded object.
type shootJSON []byte

var shootView = remote.View[shootJSON]{
	VerifyAtPoll: true,
	Decode: func(data []byte) (shootJSON, error) {
		var shoot map[string]any
		if err := kjson.Unmarshal(data, &shoot); err != nil {
			return nil, err
		}
		unstructured.RemoveNestedField(shoot, "metadata", "managedFields")
		return json.Marshal(shoot)
	},
}

// cachedShoot subscribes the resource to changes of a Shoot. It returns the cached copy, or nil.
func (p *project) cachedShoot(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	p.shoots = remote.Subscribe(p.scope.Remote, p.garden, remote.Selector{Resource: gardener.Shoots, Namespace: p.namespace}, shootView, name)
	if err := p.shoots.Synced(ctx); err != nil {
		return nil, p.classifyListError(err)
	}
	if p.shoots.Polled() {
		p.scope.Warn("CannotWatch", "The credential may not watch Shoots in "+p.namespace+", so changes show only at each poll")
	}
	data, found := p.shoots.Get(p.namespace, name)
	if !found {
		return nil, nil //nolint:nilnil // A missing Shoot is not an error.
	}
	if err := answer.HoldLarge(ctx, answer.Cost(data)); err != nil {
		return nil, errors.Wrap(err, "cannot read Gardener's Shoot")
	}
	shoot := &unstructured.Unstructured{}
	return shoot, errors.Wrap(kjson.Unmarshal(data, &shoot.Object), "cannot read Gardener's Shoot")
}

// A configMapSummary is the cached form of a ConfigMap. It holds only what a Shoot depends on.
type configMapSummary struct {
	owner, revision string
	// caDigest and oidcDigest are digests of the keys ca.crt and config.yaml.
	caDigest, oidcDigest string
}

func decodeConfigMap(data []byte) (configMapSummary, error) {
	var c corev1.ConfigMap
	err := json.Unmarshal(data, &c)
	return configMapSummary{
		owner: c.Annotations[ownership.AnnotationOwner], revision: c.Annotations[annotationRevision],
		caDigest: renewal.Digest(c.Data[corev1.ServiceAccountRootCAKey]), oidcDigest: renewal.Digest(c.Data[plan.AuthenticationKey]),
	}, err
}

// caConfigMapName names the ConfigMap in which Gardener publishes a Shoot's CA.
func caConfigMapName(shoot string) string { return shoot + ".ca-cluster" }

// configMaps returns the watch of the project's ConfigMaps. A change to the Shoot's OIDC or CA ConfigMap triggers a reconcile.
func (p *project) configMaps(ctx context.Context, shoot string) (*remote.Watch[configMapSummary], error) {
	view := remote.View[configMapSummary]{VerifyAtPoll: true, Decode: decodeConfigMap, IgnoreChange: func(a, b configMapSummary) bool { return a == b }}
	watch := remote.Subscribe(p.scope.Remote, p.garden, remote.Selector{Resource: gardener.ConfigMaps, Namespace: p.namespace}, view,
		oidcConfigMapName(shoot), caConfigMapName(shoot))
	return watch, classify(watch.Synced(ctx))
}

// cacheWrite stores an object from the garden in a watch's cache, so that the next reconcile does not see an older version.
func cacheWrite[T any](p *project, watch *remote.Watch[T], object *unstructured.Unstructured) (value T, err error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return value, errors.Wrap(err, "cannot encode the garden's answer")
	}
	return watch.CacheWrite(p.scope.Remote, data)
}
