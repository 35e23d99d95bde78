package ranchertoken

import (
	"context"
	"strings"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

const (
	defaultTTL     = 720 * time.Hour
	defaultOverlap = 30 * time.Second
)

// Tokens manages one resource's tokens during one reconcile.
type Tokens struct {
	Scope  *reconciler.Scope
	Client *rancher.Client
	// Terms may be nil.
	Terms *v1alpha1.RKE1Kubeconfig
}

func (t Tokens) ttl() time.Duration {
	if t.Terms != nil && t.Terms.TTL != nil {
		return t.Terms.TTL.Duration
	}
	return defaultTTL
}

func (t Tokens) overlap() time.Duration {
	if t.Terms != nil && t.Terms.Overlap != nil {
		return t.Terms.Overlap.Duration
	}
	return defaultOverlap
}

func (t Tokens) inRancher() access.Tokens {
	return access.Tokens{
		API: t.Client, Owner: t.Scope.Mark().String(), Cache: reconciler.State[access.TokenCache](t.Scope),
		OnRevoked: func(name string) { t.Scope.Event("RevokedToken", "Revoked "+t.list(name)) },
	}
}

// list names tokens for a message. A name is public, but would be redacted as a part of the token's value.
func (t Tokens) list(names ...string) string {
	t.Scope.Redactor().Allow(names...)
	return strings.Join(names, ", ")
}

// Request tells the connection secret's publisher how to check and how to replace the token. published names the one in use, if any.
func (t Tokens) Request(ctx context.Context, cluster *rancher.Cluster, nodes []rancher.Node, published string) (connectionsecret.Request, error) {
	proxy, err := t.Client.Proxy(ctx, cluster.ID)
	target := access.Target{Cluster: cluster, Nodes: nodes, Proxy: proxy}
	return connectionsecret.Request{
		RequestDigest: t.RequestDigest(target),
		Revoked: func(ctx context.Context, latest connectionsecret.Credential) (bool, error) {
			return t.inRancher().IsRevoked(ctx, latest.Record.ID)
		},
		Issue:   func(ctx context.Context) (connectionsecret.Issued, error) { return t.issue(ctx, target, published) },
		Rewrite: func(current *kubeconfig.Config) ([]byte, error) { return target.Kubeconfig(current.Parts().Token) },
	}, err
}

// RequestDigest changes when the token must be replaced. Connection secrets store it.
func (t Tokens) RequestDigest(target access.Target) string {
	return renewal.Digest(target.TokenTerms(t.ttl())...)
}

func (t Tokens) issue(ctx context.Context, target access.Target, published string) (connectionsecret.Issued, error) {
	user, err := t.Client.User(ctx)
	if err != nil {
		return connectionsecret.Issued{}, err
	}
	credential, err := t.inRancher().Issue(ctx, target, t.ttl(), published)
	t.Scope.Redactor().Add(credential.Secrets...)
	return connectionsecret.Issued{
		ID: credential.TokenName, Principal: renewal.Digest(t.Client.URL(), user), Kubeconfig: credential.Kubeconfig, ExpiresAt: credential.ExpiresAt,
	}, err
}

// WarnIfAdmin warns that the published token leads to an administrator's. A user who may not read roles is none.
func (t Tokens) WarnIfAdmin(ctx context.Context) {
	if isAdmin, _ := t.Client.IsAdmin(ctx); isAdmin {
		t.Scope.Warn("AdminCredential", "The config's Rancher user is an administrator. Whoever reads the connection secret can have Rancher "+
			"generate a kubeconfig whose token has that user's rights on all of Rancher; use a standard user for each tenant")
	}
}

// Prune revokes the tokens other than the one in use, each after its overlap. With the zero Record it revokes them all.
func (t Tokens) Prune(ctx context.Context, inUse renewal.Record) error {
	retryAfter, err := t.inRancher().Prune(ctx, access.Published{TokenName: inUse.ID, IssuedAt: inUse.IssuedAt}, t.overlap())
	if retryAfter > 0 {
		t.Scope.RequeueWithin(retryAfter)
	}
	return err
}

// lingering returns a message about the deleted tokens that still work, or "".
func (t Tokens) lingering() string {
	names := t.inRancher().Lingering()
	if len(names) == 0 {
		return ""
	}
	return "Rancher still accepts " + t.list(names...) + ", as a finalizer holds up the deletion; " +
		"to revoke it before it expires, remove the finalizers of that Token in Rancher's own cluster"
}

// ReportLingering warns about the deleted tokens that still work, and returns the warning.
func (t Tokens) ReportLingering() string {
	warning := t.lingering()
	if warning != "" {
		t.Scope.Warn("TokenNotRevoked", warning)
	}
	return warning
}

// RevokeAll is for a resource that has no further use for Rancher.
func (t Tokens) RevokeAll(ctx context.Context) error {
	if err := t.inRancher().RevokeAll(ctx); err != nil {
		return err
	}
	if warning := t.lingering(); warning != "" {
		t.Scope.WarnLeftBehind(ctx, "TokenLeft", warning)
	}
	return nil
}

// WarnNotRevoked reports the error of a RevokeAll that is not tried again.
func WarnNotRevoked(ctx context.Context, scope *reconciler.Scope, err error) {
	if err != nil {
		scope.WarnLeftBehind(ctx, "TokenLeft", "Any token of this resource works until it expires: "+err.Error())
	}
}
