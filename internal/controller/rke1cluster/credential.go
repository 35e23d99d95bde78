package rke1cluster

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
)

func (e *external) tokens() ranchertoken.Tokens {
	return ranchertoken.Tokens{Scope: e.scope, Client: e.client, Terms: e.cr.Spec.ForProvider.Kubeconfig}
}

func (e *external) publishCredential(ctx context.Context) error {
	return e.tokens().Publish(ctx, ranchertoken.Publication{
		Cluster: e.cluster, Nodes: e.nodes, HasAPIServer: access.HasAPIServer(e.cluster),
		Custom:  len(e.cr.Spec.ForProvider.NodePools)+len(e.pools) == 0,
		History: e.state.History, MayRegister: e.scope.Can(xpv2.ManagementActionCreate),
	}, &e.cr.Status.AtProvider.ConnectionObservation)
}

// revokeAllTokens fails if the resource now points at another server or cluster than the one it is bound to.
func (e *external) revokeAllTokens(ctx context.Context) error {
	if _, err := e.scope.CheckBinding(e.binding()); err != nil {
		return err
	}
	return e.tokens().RevokeAll(ctx)
}
