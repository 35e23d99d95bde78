// Package externalcluster watches a cluster that was made elsewhere and publishes its credential once
// that has passed a probe. Its only write to a cluster is the deletion of Nodes, when asked for, after
// the cluster's other users have cleaned up, and only on the cluster that it last saw.
package externalcluster

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Setup adds the ExternalCluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	scheme := env.Manager.GetScheme()
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ExternalCluster]{
		Name:  v1alpha1.ExternalClusterKind,
		Hooks: clusterref.Hooks{Fallback: sourceKubeconfig},
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ExternalCluster) (reconciler.External, error) {
			return &external{scope: scope, resource: resource, scheme: scheme}, nil
		},
		// Its users need it to clean up, whatever its own policies are.
		Orphan: func(ctx context.Context, scope *reconciler.Scope, resource *v1alpha1.ExternalCluster) error {
			_, err := (&external{scope: scope, resource: resource, scheme: scheme}).observeDeletion(ctx)
			return err
		},
	})
}

type external struct {
	scope    *reconciler.Scope
	resource *v1alpha1.ExternalCluster
	scheme   *runtime.Scheme

	// cluster and doomed are what Observe leaves for Delete.
	cluster *remote.Cluster
	doomed  []nodeMetadata
}

// source returns the cluster that the resource's own secretRef leads to.
func source(ctx context.Context, r *clusterref.Resolver, resource *v1alpha1.ExternalCluster) (clusterref.Target, error) {
	spec := resource.Spec.ForProvider
	if own := resource.GetWriteConnectionSecretToReference(); own != nil && own.Name == spec.SecretRef.Name {
		return clusterref.Target{}, condition.Failf(v1alpha1.ReasonInvalidReference, "Secret %s cannot be both the source and the connection secret; name another in writeConnectionSecretToRef", own.Name)
	}
	return r.SecretTarget(ctx, resource.Namespace, spec.SecretRef, kubeconfig.Options{Context: spec.Context, Server: spec.Server})
}

// sourceKubeconfig lets bundles clean up after a foreground deletion has taken the connection secret.
func sourceKubeconfig(ctx context.Context, r *clusterref.Resolver, cluster clusterref.Cluster) ([]byte, error) {
	resource, ok := cluster.Object.(*v1alpha1.ExternalCluster)
	if !ok {
		return nil, errors.Errorf("%s is not an ExternalCluster", cluster)
	}
	target, err := source(ctx, r, resource)
	if err != nil {
		return nil, errors.Wrapf(err, "%s is being deleted", cluster)
	}
	return target.Kubeconfig.Bytes(), nil
}

// probed returns a target's connection and what its latest probe found.
func (e *external) probed(target clusterref.Target) (*remote.Cluster, remote.Identity, error) {
	cluster, err := e.scope.Remote.Connect(target.Access)
	if err != nil {
		return nil, remote.Identity{}, err
	}
	identity, err := cluster.Health()
	return cluster, identity, err
}

func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	err := reconciler.Classify(e.follow(ctx))
	if _, reason := condition.Of(err); reason == v1alpha1.ReasonCredentialRefused {
		e.scope.NotReady(reason, err.Error())
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, err
}

// follow publishes a credential that works. While there is none, the last one stays.
func (e *external) follow(ctx context.Context) error {
	target, err := source(ctx, e.scope.Clusters, e.resource)
	if err != nil {
		return err
	}
	versions := reconciler.Memory[versionPoller](e.scope)
	cluster, identity, err := e.probed(target)
	if err != nil {
		versions.expire()
		return err
	}
	if _, err := e.record(); err != nil {
		return err
	}
	e.scope.Annotate(annotationCluster, record{Identity: identity}.String())
	if err := e.scope.Bind(ctx, ownership.Binding{}); err != nil {
		return err
	}
	if err := e.publish(ctx, target.Kubeconfig); err != nil {
		return err
	}
	version, answered := versions.latest(ctx, cluster, e.scope.Waker())
	if version != "" {
		e.resource.Status.AtProvider.KubernetesVersion = version
	}
	remark, err := e.countNodes(ctx, cluster)
	if err != nil {
		return err
	}
	if !answered {
		return remote.ErrConnecting
	}
	e.scope.ReadyWith(remark)
	return nil
}

func (e *external) publish(ctx context.Context, config *kubeconfig.Config) error {
	observation, err := e.scope.Secret.Publish(ctx, config.Bytes(), nil)
	if err != nil {
		return err
	}
	status := &e.resource.Status.AtProvider
	status.ConnectionObservation, status.Revision = observation, ""
	secret, err := e.scope.Secret.Read(ctx)
	if secret != nil {
		status.Revision = secret.ResourceVersion
	}
	return err
}

// Create is never called: the cluster is someone else's to make.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }
