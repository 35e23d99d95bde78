// Package externalcluster observes a cluster that was created elsewhere, and publishes its credential
// once that has passed a probe. It copies the credential from a Secret, or gets and renews a token from a cloud, from
// Rancher or from the cluster itself. The only change that it makes to a cluster is to delete the Nodes, if onDelete asks
// for it. It does so after the cluster's users have cleaned up, and only on the cluster whose identity it saved.
package externalcluster

import (
	"cmp"
	"context"
	"weak"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Setup adds the ExternalCluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	rancher := ranchertoken.NewConnector(env)
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ExternalCluster]{
		Name:  v1alpha1.ExternalClusterKind,
		Hooks: clusterref.Hooks{Fallback: sourceKubeconfig},
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ExternalCluster) (reconciler.External, error) {
			return &external{scope: scope, resource: resource, rancher: rancher}, nil
		},
		// The connection secret goes with the resource, so its token is revoked under every policy.
		Orphan: func(ctx context.Context, scope *reconciler.Scope, resource *v1alpha1.ExternalCluster) error {
			e := &external{scope: scope, resource: resource, rancher: rancher}
			ranchertoken.WarnNotRevoked(ctx, scope, e.revokeRancherTokens(ctx))
			return nil
		},
	})
}

type external struct {
	scope    *reconciler.Scope
	resource *v1alpha1.ExternalCluster
	rancher  ranchertoken.Connector

	// tokens is set by rancherRequest.
	tokens ranchertoken.Tokens
	// Observe sets cluster and nodesToDelete for Delete.
	cluster       *remote.Cluster
	nodesToDelete []nodeMetadata
	// abandoned means that this reconcile has given up the rest of the deletion.
	abandoned bool
}

// sourceTarget returns the cluster in the kubeconfig that the resource's secretRef names.
func sourceTarget(ctx context.Context, r *clusterref.Resolver, resource *v1alpha1.ExternalCluster) (clusterref.Target, error) {
	spec := resource.Spec.ForProvider
	if own := resource.GetWriteConnectionSecretToReference(); own != nil && own.Name == spec.SecretRef.Name {
		return clusterref.Target{}, condition.Failf(v1alpha1.ReasonInvalidReference, "Secret %s cannot be both the source and the connection secret; name another in writeConnectionSecretToRef", own.Name)
	}
	return r.SecretTarget(ctx, resource.Namespace, spec.SecretRef, kubeconfig.Options{Context: spec.Context, Server: spec.Server, DropCredential: spec.Identity != nil})
}

// sourceKubeconfig lets the cluster's users clean up with the source's credential
// after a foreground deletion has removed the connection secret.
func sourceKubeconfig(ctx context.Context, r *clusterref.Resolver, cluster clusterref.Cluster) ([]byte, error) {
	resource, ok := cluster.Object.(*v1alpha1.ExternalCluster)
	if !ok {
		return nil, errors.Errorf("%s is not an ExternalCluster", cluster)
	}
	if issuesTokens(resource.Spec.ForProvider) {
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s is being deleted, and has yet to publish its token again", cluster)
	}
	target, err := sourceTarget(ctx, r, resource)
	if err != nil {
		return nil, errors.Wrapf(err, "%s is being deleted", cluster)
	}
	return target.Kubeconfig.Bytes(), nil
}

// connect returns a target's connection, and the identity or error from its latest probe.
func (e *external) connect(target clusterref.Target) (*remote.Cluster, remote.Identity, error) {
	// It publishes this very credential, so its users need no second connection with probes of its own.
	target.Access.SharedAs = e.self().Source()
	cluster, err := e.scope.Remote.Connect(target.Access)
	if err != nil {
		return nil, remote.Identity{}, err
	}
	identity, err := cluster.HealthOf(target.Access)
	return cluster, identity, err
}

// Observe also publishes the connection secret, so it never leaves work for Create or Update.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		observation, err := e.observeDeletion(ctx)
		if err == nil && !observation.Exists {
			err = e.revokeAtDeletion(ctx)
		}
		return observation, err
	}
	err := reconciler.Classify(e.observeCluster(ctx))
	if _, reason := condition.SeverityAndReason(err); reason == v1alpha1.ReasonCredentialRefused || reason == v1alpha1.ReasonLimitExceeded {
		e.scope.NotReady(reason, err.Error())
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, err
}

// observeCluster publishes a credential that works, and sets the status.
// While there is none, the connection secret stays as it is.
func (e *external) observeCluster(ctx context.Context) (err error) {
	var (
		cluster *remote.Cluster
		warning string
	)
	e.revokeIfUntrusted(ctx)
	if issuesTokens(e.resource.Spec.ForProvider) {
		cluster, warning, err = e.publishIssued(ctx)
	} else {
		cluster, err = e.publishCopy(ctx)
	}
	versions := reconciler.State[versionPoller](e.scope)
	if err != nil {
		versions.expire()
		return err
	}
	e.leaveRancher(ctx)
	version, fetched, err := versions.latest(ctx, cluster, e.scope.RequeueFunc())
	if err != nil {
		return err
	}
	if version != "" {
		e.resource.Status.AtProvider.KubernetesVersion = version
	}
	message, err := e.countNodes(ctx, cluster)
	if err != nil {
		return err
	}
	if !fetched {
		return remote.ErrConnecting
	}
	e.scope.ReadyWith(cmp.Or(warning, message))
	return nil
}

// publishCopy publishes the source's own credential, and returns its connection.
func (e *external) publishCopy(ctx context.Context) (*remote.Cluster, error) {
	target, err := sourceTarget(ctx, e.scope.Clusters, e.resource)
	if err != nil {
		return nil, err
	}
	cluster, identity, err := e.connect(target)
	if err == nil {
		err = e.recordIdentity(ctx, identity)
	}
	if err != nil {
		return nil, err
	}
	// The resolver returns the same Config for as long as the source stays the same.
	encoded := reconciler.State[connectionsecret.Encoded[weak.Pointer[kubeconfig.Config]]](e.scope)
	data, _ := encoded.Get(weak.Make(target.Kubeconfig), func() ([]byte, error) { return target.Kubeconfig.Bytes(), nil })
	observation, err := e.scope.Secret.Publish(ctx, data, nil)
	if err != nil {
		return nil, err
	}
	return cluster, e.setConnectionStatus(ctx, observation)
}

// recordIdentity saves which cluster has passed the probe.
func (e *external) recordIdentity(ctx context.Context, identity remote.Identity) error {
	err := e.updateRecord(func(r *record) {
		if r.Identity, r.RenewedFrom = identity, ""; e.resource.Spec.ForProvider.Renew != nil {
			r.RenewedFrom = sourceDigest(e.resource.Spec.ForProvider)
		}
	})
	if err != nil {
		return err
	}
	return e.scope.Bind(ctx, ownership.Binding{})
}

func (e *external) setConnectionStatus(ctx context.Context, observation v1alpha1.ConnectionObservation) (err error) {
	status := &e.resource.Status.AtProvider
	status.ConnectionObservation = observation
	status.Revision, err = e.scope.Secret.Revision(ctx)
	return err
}

// Create is never called, as Observe always reports that the cluster exists.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }
