package rke1cluster

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
)

const nodeCommandKey = "nodeCommand"

func (e *external) tokens() ranchertoken.Tokens {
	return ranchertoken.Tokens{Scope: e.scope, Client: e.client, Terms: e.cr.Spec.ForProvider.Kubeconfig}
}

// publishCredential keeps the connection secret up to date, and revokes the tokens that it no longer holds.
func (e *external) publishCredential(ctx context.Context) error {
	published, err := e.scope.Secret.Published(ctx)
	e.cr.Status.AtProvider.ConnectionObservation = published.Observation
	if err != nil {
		return err
	}
	if !e.scope.Secret.Enabled() {
		return e.tokens().Prune(ctx, renewal.Record{})
	}
	extraKeys, err := e.extraSecretKeys(ctx)
	if err != nil {
		return err
	}
	// The first kubeconfig waits for an API server, so that dependent resources wait instead of failing to connect.
	if published.Record.ID == "" && !access.HasAPIServer(e.cluster) {
		if extraKeys == nil {
			return nil
		}
		return e.scope.Secret.Write(ctx, extraKeys, nil)
	}
	request, err := e.tokens().Request(ctx, e.cluster, e.nodes, published.Record.ID)
	if err != nil {
		return err
	}
	request.Extra = extraKeys
	credential, err := e.scope.Secret.EnsureCredential(ctx, request)
	e.cr.Status.AtProvider.ConnectionObservation = credential.Observation
	if err != nil {
		return err
	}
	e.tokens().WarnIfAdmin(ctx)
	return e.tokens().Prune(ctx, credential.Record)
}

// extraSecretKeys returns the key nodeCommand for a cluster without pools, once Rancher has the command. Otherwise it returns nil.
func (e *external) extraSecretKeys(ctx context.Context) (map[string][]byte, error) {
	if len(e.cr.Spec.ForProvider.NodePools)+len(e.pools) > 0 {
		return nil, nil //nolint:nilnil // Having no extra key is not an error.
	}
	node, err := access.GetNodeCommand(ctx, e.client, e.cluster.ID, e.state.History, e.scope.Can(xpv2.ManagementActionCreate))
	if node.Command == "" {
		return nil, err
	}
	e.scope.Redactor().Add(node.Token)
	return map[string][]byte{nodeCommandKey: []byte(node.Command)}, nil
}

// revokeAllTokens fails if the resource now points at another server or cluster than the one it is bound to.
func (e *external) revokeAllTokens(ctx context.Context) error {
	if _, err := e.scope.CheckBinding(e.binding()); err != nil {
		return err
	}
	return e.tokens().RevokeAll(ctx)
}
