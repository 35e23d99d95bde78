package shoot

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A project is a pass's access to a Gardener project. Its watches are shared by all the project's Shoots.
type project struct {
	*gardener.Client

	scope     *reconciler.Scope
	config    *credentials.Config
	garden    *remote.Cluster
	namespace string
	shoots    *remote.Watch[shootJSON]
}

func openProject(ctx context.Context, scope *reconciler.Scope) (*project, error) {
	config, err := scope.Config(ctx)
	if err != nil {
		return nil, err
	}
	block, err := config.Gardener(ctx)
	if err != nil {
		return nil, err
	}
	garden, err := scope.Remote.Connect(block.Access)
	if err != nil {
		return nil, err
	}
	p := &project{scope: scope, config: config, garden: garden, namespace: block.Namespace}
	settings := garden.Config()
	settings.WarningHandlerWithContext = p
	client, err := dynamic.NewForConfigAndClient(settings, garden.HTTPClient())
	p.Client = gardener.New(client, p.namespace, shootspec.FieldManager)
	return p, errors.Wrap(err, "cannot set up a client for the garden")
}

// HandleWarningHeaderWithContext passes on Gardener's warnings, such as of a deprecated field.
func (p *project) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	p.scope.Warn("GardenerWarning", text)
}

// shootJSON is a Shoot without its managed fields. As text it takes a fraction of the memory.
type shootJSON []byte

var shootView = remote.View[shootJSON]{
	Audited: true,
	Decode: func(data []byte) (shootJSON, error) {
		var shoot map[string]any
		if err := kjson.Unmarshal(data, &shoot); err != nil {
			return nil, err
		}
		unstructured.RemoveNestedField(shoot, "metadata", "managedFields")
		return json.Marshal(shoot)
	},
}

// cachedShoot returns the watch's copy of a Shoot, or nil.
func (p *project) cachedShoot(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	p.shoots = remote.Subscribe(p.scope.Remote, p.garden, remote.Scope{Resource: gardener.Shoots, Namespace: p.namespace}, shootView, name)
	if err := p.shoots.Synced(ctx); err != nil {
		return nil, p.explainList(err)
	}
	if p.shoots.Polled() {
		p.scope.Warn("CannotWatch", "The credential may not watch Shoots in "+p.namespace+", so changes show only at each poll")
	}
	data, found := p.shoots.Get(p.namespace, name)
	if !found {
		return nil, nil //nolint:nilnil // No Shoot is no error.
	}
	shoot := &unstructured.Unstructured{}
	return shoot, errors.Wrap(kjson.Unmarshal(data, &shoot.Object), "cannot read Gardener's Shoot")
}

func (p *project) explainList(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return condition.Failf(v1alpha1.ReasonInvalidConfig, "%s does not serve Gardener's API; check the kubeconfig of %s: %w", p.garden.Address(), p.config, err)
	case apierrors.IsForbidden(err):
		return explain(errors.Wrapf(err, "%s needs a member of the project whose namespace is %s", p.config, p.namespace))
	}
	return explain(errors.Wrapf(err, "garden %s", p.garden.Address()))
}

// A configMap is as much of one as a Shoot depends on.
type configMap struct {
	owner, revision string
	// authority and authentication are digests of the two keys that matter.
	authority, authentication string
}

func decodeConfigMap(data []byte) (configMap, error) {
	var c corev1.ConfigMap
	err := json.Unmarshal(data, &c)
	return configMap{
		owner: c.Annotations[ownership.AnnotationOwner], revision: c.Annotations[annotationRevision],
		authority: renewal.Digest(c.Data[corev1.ServiceAccountRootCAKey]), authentication: renewal.Digest(c.Data[shootspec.AuthenticationKey]),
	}, err
}

func authorityConfigMapName(shoot string) string { return shoot + ".ca-cluster" }

// configMaps returns the watch of the project's ConfigMaps, which wakes the resource for a Shoot's own.
func (p *project) configMaps(ctx context.Context, shoot string) (*remote.Watch[configMap], error) {
	view := remote.View[configMap]{Audited: true, Decode: decodeConfigMap, Same: func(a, b configMap) bool { return a == b }}
	watch := remote.Subscribe(p.scope.Remote, p.garden, remote.Scope{Resource: gardener.ConfigMaps, Namespace: p.namespace}, view,
		oidcConfigMapName(shoot), authorityConfigMapName(shoot))
	return watch, explain(watch.Synced(ctx))
}

// remember puts the answer to a write in a watch's cache.
func remember[T any](p *project, watch *remote.Watch[T], object *unstructured.Unstructured) (value T, err error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return value, errors.Wrap(err, "cannot encode the garden's answer")
	}
	return watch.Record(p.scope.Remote, data)
}

// explain gives an answer of the garden's its reason. Gardener's status codes
// do not tell bad input from a fault of its own, so its words are passed on.
func explain(err error) error {
	var status apierrors.APIStatus
	switch {
	case !errors.As(err, &status), remote.IsUnreachable(err), remote.IsRefused(err):
		return err
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return condition.Pendingf(v1alpha1.ReasonUpdating, "%w", err)
	}
	return condition.Failf(v1alpha1.ReasonRefusedByGardener, "%w", err)
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return condition.Failf(v1alpha1.ReasonInvalidShoot, "%w", err)
}
