package ranchertoken

import (
	"cmp"
	"context"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const nodeCommandKey = "nodeCommand"

// A Publication describes a cluster that a resource has had Rancher build.
type Publication struct {
	Cluster *rancher.Cluster
	// Nodes are needed only for an authorised endpoint without an FQDN.
	Nodes []rancher.Node
	// HasAPIServer holds back the first kubeconfig, so that dependent resources wait instead of failing to connect.
	HasAPIServer bool
	// Custom means that machines join the cluster by the key nodeCommand.
	Custom bool
	// History and MayRegister are as for access.GetNodeCommand.
	History     access.History
	MayRegister bool
}

// Publish keeps the connection secret and its status up to date, and revokes the tokens that it no longer holds.
func (t Tokens) Publish(ctx context.Context, p Publication, status *v1alpha1.ConnectionObservation) error {
	secret := t.Scope.Secret
	published, err := secret.Published(ctx)
	*status = published.Observation
	if err != nil {
		return err
	}
	if !secret.Enabled() {
		return t.Prune(ctx, renewal.Record{})
	}
	// A failure to read the node command must not hold up the renewal.
	extraKeys, extraErr := t.extraKeys(ctx, p)
	if published.Record.ID == "" && !p.HasAPIServer {
		if extraKeys == nil || extraErr != nil {
			return extraErr
		}
		return secret.Write(ctx, extraKeys, nil)
	}
	request, err := t.Request(ctx, p.Cluster, p.Nodes, published.Record.ID)
	if err != nil {
		return err
	}
	request.Extra = extraKeys
	credential, err := secret.EnsureCredential(ctx, request)
	*status = credential.Observation
	if err != nil {
		return err
	}
	t.WarnIfAdmin(ctx)
	return cmp.Or(t.Prune(ctx, credential.Record), extraErr)
}

// extraKeys returns the key nodeCommand for a custom cluster, once Rancher has the command. Otherwise it returns nil.
// With an error it returns the key as it is published.
func (t Tokens) extraKeys(ctx context.Context, p Publication) (map[string][]byte, error) {
	if !p.Custom {
		return nil, nil //nolint:nilnil // Having no extra key is not an error.
	}
	node, err := access.GetNodeCommand(ctx, t.Client, p.Cluster.ID, p.History, p.MayRegister)
	if err != nil {
		if current, _ := t.Scope.Secret.Read(ctx); current != nil && current.Data[nodeCommandKey] != nil {
			return map[string][]byte{nodeCommandKey: current.Data[nodeCommandKey]}, err
		}
	}
	if node.Command == "" {
		return nil, err
	}
	t.Scope.Redactor().Add(node.Token)
	return map[string][]byte{nodeCommandKey: []byte(node.Command)}, nil
}
