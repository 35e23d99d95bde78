package rke1cluster

import (
	"context"
	"strconv"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const (
	defaultTTL     = 720 * time.Hour
	defaultOverlap = 30 * time.Second
	nodeCommandKey = "nodeCommand"
)

func (e *external) terms() (ttl, overlap time.Duration) {
	ttl, overlap = defaultTTL, defaultOverlap
	if asked := e.cr.Spec.ForProvider.Kubeconfig; asked != nil && asked.TTL != nil {
		ttl = asked.TTL.Duration
	}
	if asked := e.cr.Spec.ForProvider.Kubeconfig; asked != nil && asked.Overlap != nil {
		overlap = asked.Overlap.Duration
	}
	return ttl, overlap
}

// publish keeps the connection secret current, and revokes the tokens that it no longer holds.
func (e *external) publish(ctx context.Context) error {
	published, err := e.scope.Secret.Published(ctx)
	e.cr.Status.AtProvider.ConnectionObservation = published.Observation
	if err != nil {
		return err
	}
	if !e.scope.Secret.Wanted() {
		return e.sweepTokens(ctx, renewal.Record{})
	}
	extra, err := e.nodeCommand(ctx)
	if err != nil {
		return err
	}
	// Until there has been an API server, dependants are better off with no kubeconfig.
	if published.Record.ID == "" && !e.cluster.Active() && e.cluster.Version.Running == "" {
		if extra == nil {
			return nil
		}
		return e.scope.Secret.Write(ctx, extra, nil)
	}
	request, err := e.request(ctx, published.Record.ID)
	if err != nil {
		return err
	}
	request.Extra = extra
	credential, err := e.scope.Secret.Keep(ctx, request)
	e.cr.Status.AtProvider.ConnectionObservation = credential.Observation
	if err != nil {
		return err
	}
	return e.sweepTokens(ctx, credential.Record)
}

func credentialTerms(ttl time.Duration, proxy rancher.Proxy, cluster *rancher.Cluster) string {
	return renewal.Digest(ttl.String(), proxy.Server, proxy.CA, strconv.FormatBool(cluster.AuthEndpoint.Enabled))
}

func (e *external) request(ctx context.Context, publishedToken string) (connectionsecret.Request, error) {
	proxy, err := e.client.Proxy(ctx, e.cluster.ID)
	ttl, _ := e.terms()
	return connectionsecret.Request{
		Terms: credentialTerms(ttl, proxy, e.cluster),
		Revoked: func(ctx context.Context, record renewal.Record) (bool, error) {
			token, err := e.client.Token(ctx, record.ID)
			if rancher.IsNotFound(err) {
				return true, nil
			}
			return !token.Usable(), err
		},
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			asked := time.Now()
			token, err := e.mintToken(ctx, ttl, publishedToken)
			if err != nil {
				return connectionsecret.Issued{}, err
			}
			issued := connectionsecret.Issued{ID: token.ID}
			if token.Life() > 0 {
				issued.ExpiresAt = asked.Add(token.Life())
			}
			issued.Kubeconfig, err = buildKubeconfig(e.cluster, e.nodes, proxy, token.Value)
			return issued, err
		},
		Rewrite: func(held *kubeconfig.Config) ([]byte, error) {
			return buildKubeconfig(e.cluster, e.nodes, proxy, held.Parts().Token)
		},
	}, err
}

// nodeCommand returns the extra key of a cluster with no pools, or nil.
func (e *external) nodeCommand(ctx context.Context) (map[string][]byte, error) {
	if len(e.cr.Spec.ForProvider.NodePools)+len(e.pools) > 0 {
		return nil, nil //nolint:nilnil // No key is no error.
	}
	registration, err := e.client.Registration(ctx, e.cluster.ID)
	if err == nil && registration == nil && e.scope.Can(xpv2.ManagementActionCreate) {
		registration, err = e.client.CreateRegistration(ctx, e.cluster.ID)
	}
	if rancher.IsForbidden(err) && e.young() {
		err = nil
	}
	if registration == nil || registration.NodeCommand == "" {
		return nil, err
	}
	e.scope.Hidden().Add(registration.Token)
	return map[string][]byte{nodeCommandKey: []byte(registration.NodeCommand)}, nil
}
