// Package rke2cluster reconciles RKE2Cluster resources. It reads and writes Rancher for the packages that
// decide: rancher/rke2plan plans the writes and judges readiness, and rancher/access says what a 403 means.
//
// A resource creates one cluster and one machine config for each pool, even if the provider crashes or a
// response is lost. It writes nothing while the cluster matches the spec, and keeps one token.
package rke2cluster

import (
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// reconcileTimeout allows for the requests of many pools.
const reconcileTimeout = 2 * time.Minute

// Setup adds the RKE2Cluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	connector := ranchertoken.NewConnector(env)
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.RKE2Cluster]{
		Name: v1alpha1.RKE2ClusterKind, Timeout: reconcileTimeout,
		Connect: func(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE2Cluster) (reconciler.External, error) {
			return connect(ctx, connector, scope, cr)
		},
		// The cluster stays, but the connection secret goes with the resource. A failure does not block the deletion.
		Orphan: func(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE2Cluster) error {
			e, err := connect(ctx, connector, scope, cr)
			if err == nil {
				err = e.tokens().RevokeAll(ctx)
			}
			ranchertoken.WarnNotRevoked(ctx, scope, err)
			return nil
		},
	})
}

// connect fails if the resource now points at another server or cluster than the one it is bound to.
func connect(ctx context.Context, connector ranchertoken.Connector, scope *reconciler.Scope, cr *v1alpha1.RKE2Cluster) (*external, error) {
	e := &external{scope: scope, cr: cr, memory: reconciler.State[memory](scope)}
	var err error
	if e.config, err = scope.Config(ctx); err != nil {
		return nil, err
	}
	if e.client, err = connector.Connect(ctx, scope, e.config); err != nil {
		return nil, err
	}
	if _, err = scope.CheckBinding(e.binding()); err != nil {
		return nil, err
	}
	return e, e.loadState()
}
