package rke2cluster

import (
	"context"

	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func (e *external) tokens() ranchertoken.Tokens {
	return ranchertoken.Tokens{Scope: e.scope, Client: e.client, Terms: e.cr.Spec.ForProvider.Kubeconfig}
}

// publishCredential mints a token through /v3, the one API in which its scope is known to be enforced.
func (e *external) publishCredential(ctx context.Context) error {
	live := e.live.Cluster
	if live.Status.ID == "" {
		return nil
	}
	publication := ranchertoken.Publication{
		Cluster:      &rancher.Cluster{Object: rancher.Object{ID: live.Status.ID, Name: live.Name}, AuthEndpoint: live.Spec.AuthEndpoint},
		HasAPIServer: e.live.HasAPIServer(), History: e.state.History,
		Custom: e.live.IsCustom(),
	}
	if endpoint := live.Spec.AuthEndpoint; endpoint.Enabled && endpoint.FQDN == "" && publication.HasAPIServer && e.scope.Secret.Enabled() {
		// The kubeconfig then has a context for each control-plane node.
		cluster, err := e.client.Cluster(ctx, live.Status.ID)
		if err != nil {
			return err
		}
		if err := e.readNodes(ctx); err != nil {
			return err
		}
		publication.Cluster.CACert, publication.Nodes = cluster.CACert, e.live.Nodes
	}
	return e.tokens().Publish(ctx, publication, &e.cr.Status.AtProvider.ConnectionObservation)
}
