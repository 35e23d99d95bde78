package manifestbundle

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var factsView = &inputs.View{Of: func(cluster client.Object) any { return []any{cluster.GetLabels(), annotationFacts(cluster)} }}

// answers holds what the renders of one epoch were told about their cluster. A nil pointer means that none has asked.
type answers struct {
	facts   atomic.Pointer[render.Facts]
	version atomic.Pointer[string]
}

// A renderCluster is the render.Cluster of one reconcile. A render may outlast that, so it holds no Scope.
type renderCluster struct {
	target.Reader

	facts render.Facts
	// err is why there is no connection, and factsErr why there are no facts.
	err, factsErr error
	answered      *answers
}

func (c renderCluster) Facts(context.Context) (render.Facts, error) {
	if err := cmp.Or(c.err, c.factsErr); err != nil {
		return render.Facts{}, err
	}
	c.answered.facts.Store(&c.facts)
	return c.facts, nil
}

// Version is the first request of every render that sends any.
func (c renderCluster) Version(ctx context.Context) (string, error) {
	if c.err != nil {
		return "", c.err
	}
	if _, err := c.Connection.Health(); err != nil && !errors.Is(err, remote.ErrConnecting) {
		return "", err
	}
	version, err := c.Reader.Version(ctx)
	if err == nil {
		c.answered.version.Store(&version)
	}
	return version, err
}

// Lookup is the exception: the values of password are read back without a call of Version.
func (c renderCluster) Lookup(ctx context.Context, ref render.Ref) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	return c.Reader.Lookup(ctx, ref)
}

// facts describes the cluster that connect has found. With track, a change to its labels or annotations triggers a reconcile.
func (e *external) facts(ctx context.Context, track bool) (render.Facts, error) {
	return factsOf(ctx, e.scope.Clusters, e.found, track)
}

func factsOf(ctx context.Context, clusters *clusterref.Resolver, found clusterref.Target, track bool) (render.Facts, error) {
	var (
		described metav1.Object
		err       error
	)
	switch cluster := found.Cluster; {
	case cluster == nil:
		described, err = clusters.Secret(ctx, clusters.Namespace(), found.ID.Name)
	case track:
		var tracked clusterref.Cluster
		tracked, err = clusters.ClusterView(ctx, found.ID, factsView)
		described = tracked.Object
	default:
		described = cluster.Object
	}
	if err != nil {
		return render.Facts{}, err
	}
	return render.Facts{
		Name: found.ID.Name, Kind: found.ID.Kind, Endpoint: found.Kubeconfig.Parts().Server,
		Labels: maps.Clone(described.GetLabels()), Annotations: annotationFacts(described),
	}, nil
}

// annotationFacts leaves out the bookkeeping of controllers, and the copies of the object that tools keep, which for a Secret hold its data.
func annotationFacts(object metav1.Object) map[string]string {
	_, isSecret := object.(*corev1.Secret)
	facts := map[string]string{}
	for key, value := range object.GetAnnotations() {
		isBookkeeping := strings.HasPrefix(key, v1alpha1.Group+"/") || strings.HasPrefix(key, "crossplane.io/external-create-") || strings.HasPrefix(key, "crossplane.io/reconcile-")
		if !isBookkeeping && key != corev1.LastAppliedConfigAnnotation && (!isSecret || !strings.HasPrefix(value, "{")) {
			facts[key] = value
		}
	}
	return facts
}

// hasChanged reports whether a render was told something that is no longer so. A cluster that does not answer has not changed.
func (c renderCluster) hasChanged(ctx context.Context) bool {
	if c.err != nil {
		return false
	}
	if told := c.answered.facts.Load(); told != nil && c.factsErr == nil && !reflect.DeepEqual(*told, c.facts) {
		return true
	}
	told := c.answered.version.Load()
	if _, err := c.Connection.Health(); told == nil || err != nil {
		return false
	}
	version, err := c.Reader.Version(ctx)
	return err == nil && version != *told
}
