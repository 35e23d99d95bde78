package externalcluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

const (
	maxListedClusters = 5
	trustedAction     = "get a token for one of Rancher's clusters"
)

// rancherState is kept between reconciles.
type rancherState struct {
	// id is that of the cluster that was last found. It saves listing them all.
	id string
	// revoked means that all tokens have been revoked, and none was issued since.
	revoked bool
}

// rancherTokens fails if the config now names another Rancher than the one that has issued the resource's tokens.
func (e *external) rancherTokens(ctx context.Context, config *credentials.Config) (ranchertoken.Tokens, error) {
	client, err := e.rancher.Connect(ctx, e.scope, config)
	if err == nil {
		_, err = e.scope.CheckBinding(ownership.Binding{Backend: client.URL()})
	}
	return ranchertoken.Tokens{Scope: e.scope, Client: client, Terms: e.resource.Spec.ForProvider.Kubeconfig}, err
}

func (e *external) rancherRequest(ctx context.Context) (connectionsecret.Request, error) {
	config, err := e.scope.Config(ctx)
	if err == nil {
		err = config.RequireTrust(trustedAction)
	}
	if err != nil {
		return connectionsecret.Request{}, err
	}
	if e.tokens, err = e.rancherTokens(ctx, config); err != nil {
		return connectionsecret.Request{}, err
	}
	client := e.tokens.Client
	cluster, err := e.findInRancher(ctx, client)
	if err != nil {
		return connectionsecret.Request{}, err
	}
	var nodes []rancher.Node
	if cluster.AuthEndpoint.Enabled && cluster.AuthEndpoint.FQDN == "" {
		if nodes, err = client.Nodes(ctx, cluster.ID); err != nil {
			return connectionsecret.Request{}, err
		}
	}
	if err := e.updateRecord(func(r *record) { r.RancherConfig = e.resource.GetProviderConfigReference() }); err != nil {
		return connectionsecret.Request{}, err
	}
	if err := e.scope.Bind(ctx, ownership.Binding{Backend: client.URL()}); err != nil {
		return connectionsecret.Request{}, err
	}
	reconciler.State[rancherState](e.scope).revoked = false
	return e.tokens.Request(ctx, cluster, nodes, e.scope.Secret.InUse(ctx).Record.ID)
}

// findInRancher returns the cluster that the spec names, once that has had an API server. Rancher would mint a token for any ID.
func (e *external) findInRancher(ctx context.Context, client *rancher.Client) (*rancher.Cluster, error) {
	wanted, state := e.resource.Spec.ForProvider.Rancher.Cluster, reconciler.State[rancherState](e.scope)
	cluster, err := access.Lookup(ctx, client, wanted, state.id)
	if ambiguous := (*access.AmbiguousError)(nil); errors.As(err, &ambiguous) {
		return nil, condition.Failf(v1alpha1.ReasonInvalidReference, "Rancher has several clusters named %s; set rancher.cluster to one of the IDs %s",
			wanted, abbreviate.List(slices.Sorted(slices.Values(ambiguous.IDs)), maxListedClusters))
	}
	switch {
	case err != nil:
		return nil, err
	case cluster == nil:
		state.id = ""
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "Rancher shows the config's user no cluster with the name or ID %q", wanted)
	}
	if state.id = cluster.ID; !access.HasAPIServer(cluster) {
		return nil, condition.Waitf(v1alpha1.ReasonClusterNotActive, "Rancher reports cluster %s as %.64s", cluster.ID, cluster.State)
	}
	return cluster, nil
}

// pruneRancherTokens revokes the tokens that inUse has replaced, and returns a warning about any that Rancher still accepts.
func (e *external) pruneRancherTokens(ctx context.Context, inUse renewal.Record) (string, error) {
	e.tokens.WarnIfAdmin(ctx)
	err := e.tokens.Prune(ctx, inUse)
	return e.tokens.ReportLingering(), classify(err)
}

// hasRancherTokens reports whether Rancher may hold a token of the resource. It is bound before the first is minted.
func (e *external) hasRancherTokens() bool {
	return e.resource.Annotations[ownership.AnnotationBoundTo] != "" && !reconciler.State[rancherState](e.scope).revoked
}

// issuingConfig returns the config that the tokens came from or, if that is gone, the one that the spec names now.
func (e *external) issuingConfig(ctx context.Context) (*credentials.Config, error) {
	if saved, _ := loadRecord(e.resource); saved.RancherConfig != nil {
		if config, err := e.scope.ConfigForRevocation(ctx, saved.RancherConfig); err == nil {
			return config, nil
		}
	}
	return e.scope.ConfigForRevocation(ctx, e.resource.GetProviderConfigReference())
}

// revokeIfUntrusted takes back the token of a namespace that is no longer allowed or trusted, since that could last for months.
// It does so whatever the spec says now.
func (e *external) revokeIfUntrusted(ctx context.Context) {
	if !e.hasRancherTokens() {
		return
	}
	if config, err := e.issuingConfig(ctx); err == nil && cmp.Or(config.RequireAllowed(), config.RequireTrust(trustedAction)) != nil {
		ranchertoken.WarnNotRevoked(ctx, e.scope, e.revokeRancherTokens(ctx))
	}
}

func (e *external) revokeRancherTokens(ctx context.Context) error {
	if !e.hasRancherTokens() {
		return nil
	}
	config, err := e.issuingConfig(ctx)
	if err != nil {
		return err
	}
	tokens, err := e.rancherTokens(ctx, config)
	if err == nil {
		err = tokens.RevokeAll(ctx)
	}
	if reconciler.State[rancherState](e.scope).revoked = err == nil; err == nil {
		return nil
	}
	// The error may describe the config, which is not for a namespace that may not use it.
	return cmp.Or(config.RequireAllowed(), classify(err))
}

// leaveRancher revokes the tokens of a resource that now has another source. It tries again only while Rancher is down.
func (e *external) leaveRancher(ctx context.Context) {
	if e.resource.Spec.ForProvider.Rancher != nil || e.resource.Annotations[ownership.AnnotationBoundTo] == "" {
		return
	}
	err := e.revokeRancherTokens(ctx)
	ranchertoken.WarnNotRevoked(ctx, e.scope, err)
	if severity, reason := condition.SeverityAndReason(err); severity != condition.Waiting || reason != v1alpha1.ReasonRancherUnreachable {
		e.scope.Unbind()
		_ = e.updateRecord(func(r *record) { r.RancherConfig = nil }) // recordIdentity has read the record.
	}
}
