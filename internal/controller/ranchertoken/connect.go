// Package ranchertoken is what the kinds share that reach a cluster through Rancher: the client for a provider
// config, the pace of retries and polls, and a token that is scoped to one cluster, renewed in the connection secret, and revoked once nothing holds it.
package ranchertoken

import (
	"context"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/version"
)

// A Connector gives resources the client of their config's Rancher.
type Connector struct{ clients *access.ClientCache }

// NewConnector returns the Connector that all kinds share.
func NewConnector(env *reconciler.Environment) Connector {
	return Connector{reconciler.Shared(env, access.NewClientCache)}
}

// heldClient keeps a resource's connections when more configs are in use than the shared cache holds.
type heldClient struct {
	client *rancher.Client
	config rancher.Config
}

// Connect sends no request.
func (c Connector) Connect(ctx context.Context, scope *reconciler.Scope, config *credentials.Config) (*rancher.Client, error) {
	server, err := config.Rancher(ctx)
	if err != nil {
		return nil, err
	}
	wanted := rancher.Config{
		URL: server.URL, Token: server.Token, CABundle: server.CABundle,
		InsecureSkipTLSVerify: server.InsecureSkipTLSVerify, UserAgent: version.UserAgent(),
	}
	held := reconciler.State[heldClient](scope)
	if held.client == nil || held.config != wanted {
		client, err := c.clients.Get(wanted)
		if err != nil {
			return nil, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: %w", config, err)
		}
		*held = heldClient{client, wanted}
	}
	return held.client, nil
}
