// Package rke1cluster reconciles RKE1Cluster resources. It translates between the API and the packages
// that decide: rancher/access finds the cluster and manages its token, and rancher/rke1plan plans the writes.
//
// A resource creates one cluster, even if the provider crashes or a response is lost. It writes
// nothing while the cluster matches the spec, never removes the last etcd or control-plane node,
// and keeps one token.
package rke1cluster

import (
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// reconcileTimeout allows for a cluster update, during which Rancher checks S3 credentials, and for writes to many pools.
const reconcileTimeout = 2 * time.Minute

// Setup adds the RKE1Cluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	c := connector{ranchertoken.NewConnector(env)}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.RKE1Cluster]{
		Name: v1alpha1.RKE1ClusterKind, BackendAssignsName: true, Timeout: reconcileTimeout,
		Connect: func(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) (reconciler.External, error) {
			return c.connect(ctx, scope, cr)
		},
		Orphan: c.orphan,
	})
}

type connector struct{ rancher ranchertoken.Connector }

func (c connector) connect(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) (*external, error) {
	config, err := scope.Config(ctx)
	if err != nil {
		return nil, err
	}
	client, err := c.rancher.Connect(ctx, scope, config)
	if err != nil {
		return nil, err
	}
	state, err := readState(cr)
	if err != nil {
		return nil, err
	}
	return &external{scope: scope, cr: cr, config: config, client: client, state: state, memory: reconciler.State[memory](scope)}, nil
}

// orphan runs when the resource is deleted and its cluster is to stay. It revokes the tokens, because
// the connection secret is deleted with the resource. A failure does not block the deletion.
func (c connector) orphan(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) error {
	e, err := c.connect(ctx, scope, cr)
	if err == nil {
		err = e.revokeAllTokens(ctx)
	}
	ranchertoken.WarnNotRevoked(ctx, scope, err)
	return nil
}
