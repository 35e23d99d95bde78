// Package rke1cluster keeps Rancher's RKE1 clusters and their node pools as their resources say.
//
// A resource makes one cluster, whatever crashes or replies are lost. It writes
// nothing at rest, never takes away the last etcd or control-plane node, and
// holds one token, which works on its cluster alone.
package rke1cluster

import (
	"context"
	"time"

	"k8s.io/utils/lru"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/version"
)

const (
	maxClients = 64
	// reconcileTimeout has room for a cluster update, in which Rancher tries S3 credentials, and many pools.
	reconcileTimeout = 2 * time.Minute
)

// Setup adds the RKE1Cluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	c := connector{clients: lru.New(maxClients)}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.RKE1Cluster]{
		Name: v1alpha1.RKE1ClusterKind, BackendNames: true, Timeout: reconcileTimeout,
		Connect: func(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) (reconciler.External, error) {
			return c.connect(ctx, scope, cr)
		},
		Orphan: c.orphan,
	})
}

// A connector shares one client, and its connections, among the resources of a config.
type connector struct{ clients *lru.Cache }

func (c connector) connect(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) (*external, error) {
	config, err := scope.Config(ctx)
	if err != nil {
		return nil, err
	}
	server, err := config.Rancher(ctx)
	if err != nil {
		return nil, err
	}
	client, err := c.client(rancher.Config{
		URL: server.URL, Token: server.Token, CABundle: server.CABundle,
		InsecureSkipTLSVerify: server.InsecureSkipTLSVerify, UserAgent: version.UserAgent(),
	})
	if err != nil {
		return nil, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: %w", config, err)
	}
	state, err := readState(cr)
	if err != nil {
		return nil, err
	}
	return &external{scope: scope, cr: cr, config: config, client: client, state: state, memory: reconciler.Memory[memory](scope)}, nil
}

func (c connector) client(config rancher.Config) (*rancher.Client, error) {
	cached, _ := c.clients.Get(config)
	if client, ok := cached.(*rancher.Client); ok {
		return client, nil
	}
	client, err := rancher.New(config)
	if err == nil {
		c.clients.Add(config, client)
	}
	return client, err
}

// orphan revokes the resource's tokens, since their Secret goes with it. The cluster stays.
func (c connector) orphan(ctx context.Context, scope *reconciler.Scope, cr *v1alpha1.RKE1Cluster) error {
	e, err := c.connect(ctx, scope, cr)
	if err == nil {
		err = e.revokeTokens(ctx)
	}
	if err != nil {
		scope.Warn("TokenLeft", "Any token of this resource works until it expires: "+err.Error())
	}
	return nil
}
