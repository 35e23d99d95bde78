package externalcluster

import (
	"context"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const defaultRenewalTTL = 24 * time.Hour

// renewalRequest lets a service account request its next token with its latest one. The source Secret is needed only for the first.
func (e *external) renewalRequest(ctx context.Context, spec v1alpha1.TokenRenewal) (connectionsecret.Request, error) {
	last := e.scope.Secret.LastIssued(ctx)
	// Its kubeconfig stays nil if there is none, or it is damaged.
	latest, _ := e.scope.Clusters.OwnTarget(ctx, e.self(), last.Kubeconfig, last.Record)
	first, err := sourceTarget(ctx, e.scope.Clusters, e.resource)
	if _, isAccount := accountOf(latest.Kubeconfig); errors.Is(err, inputs.ErrMissing) && isAccount && e.descendsFromSource(last) {
		first, err = latest, nil
	}
	if err != nil {
		return connectionsecret.Request{}, err
	}
	source := first.Kubeconfig
	account, ok := accountOf(source)
	if !ok {
		return connectionsecret.Request{}, e.unusableSource("renew", errors.New("its credential must be a service account's token, with no client certificate"))
	}
	ttl := ptr.Deref(spec.TTL, metav1.Duration{Duration: defaultRenewalTTL}).Duration
	return connectionsecret.Request{
		RequestDigest: renewal.Digest(source.EndpointFingerprint(), account.Namespace, account.Name, ttl.String()),
		Rewrite:       e.rewriteFrom(source),
		Revoked:       e.scope.IsRefused,
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			token, expiry, err := e.requestToken(ctx, e.tokenHolders(ctx, first, latest.Kubeconfig), account, ttl)
			return connectionsecret.Issued{Kubeconfig: source.WithToken(token).Bytes(), ExpiresAt: expiry}, err
		},
	}, nil
}

// tokenHolders returns the ways to reach the source's cluster as its account. The latest token comes first, and goes only to the server that issued it.
func (e *external) tokenHolders(ctx context.Context, source clusterref.Target, latest *kubeconfig.Config) []remote.Access {
	holders := []remote.Access{source.Access}
	if latest == nil {
		return holders
	}
	old, now := latest.Parts(), source.Kubeconfig.Parts()
	sameServer := old.Server == now.Server && old.ProxyURL == now.ProxyURL && old.Insecure == now.Insecure
	if !sameServer || kubeconfig.SubjectOf(nil, old.Token).User != kubeconfig.SubjectOf(nil, now.Token).User {
		return holders
	}
	// The source has the current CA.
	target, err := e.scope.Clusters.OwnTarget(ctx, e.self(), source.Kubeconfig.WithToken(old.Token).Bytes(), renewal.Record{})
	if err != nil {
		return holders
	}
	target.Access.Source, target.Access.SharedAs = target.Access.Source+" renewal", target.Access.Source
	return append([]remote.Access{target.Access}, holders...)
}

// descendsFromSource reports whether a token was renewed from the source that the spec names. Any other source must exist.
// A resource that was applied again from Git has no record of that, and goes by the connection secret's.
func (e *external) descendsFromSource(token connectionsecret.Credential) bool {
	saved, _ := loadRecord(e.resource)
	return saved.RenewedFrom == sourceDigest(e.resource.Spec.ForProvider) || saved.RenewedFrom == "" && !token.Record.IssuedAt.IsZero()
}

func sourceDigest(spec v1alpha1.ExternalClusterParameters) string {
	return renewal.Digest(spec.SecretRef.Name, spec.SecretRef.Key, spec.Context, spec.Server)
}

func accountOf(config *kubeconfig.Config) (metav1.ObjectMeta, bool) {
	if config == nil {
		return metav1.ObjectMeta{}, false
	}
	parts := config.Parts()
	namespace, name, ok := kubeconfig.SubjectOf(nil, parts.Token).ServiceAccount()
	return metav1.ObjectMeta{Namespace: namespace, Name: name}, ok && len(parts.ClientCert) == 0
}

// requestToken uses the first of the holders that the cluster accepts.
func (e *external) requestToken(ctx context.Context, holders []remote.Access, account metav1.ObjectMeta, ttl time.Duration) (token string, expiry time.Time, err error) {
	for _, holder := range holders {
		var cluster *remote.Cluster
		if cluster, err = e.scope.Remote.Connect(holder); err == nil {
			_, err = cluster.AwaitHealth(ctx)
		}
		if err == nil {
			token, expiry, err = cluster.RequestToken(ctx, account, ttl)
			err = classifyTokenRequest(err, account)
		}
		if !remote.IsRefused(err) {
			break
		}
	}
	if apierrors.IsUnauthorized(err) {
		err = condition.Failf(v1alpha1.ReasonCredentialRefused, "%w; put a new token in Secret %s", err, e.resource.Spec.ForProvider.SecretRef.Name)
	}
	return token, expiry, err
}

// classifyTokenRequest treats a cluster that passes its probes as an issuer. The user chooses the server, so its message is not quoted.
func classifyTokenRequest(err error, account metav1.ObjectMeta) error {
	var response apierrors.APIStatus
	switch answered := errors.As(err, &response); {
	case err == nil, remote.IsRefused(err):
		return err
	case !answered:
		return condition.Waitf(v1alpha1.ReasonIssuerUnreachable, "the cluster gives no token: %w", err)
	case remote.IsUnreachable(err), apierrors.IsInternalError(err):
		return condition.Waitf(v1alpha1.ReasonIssuerUnreachable, "the cluster answers %d", response.Status().Code)
	}
	return condition.Failf(v1alpha1.ReasonIssuerRefused, "the cluster answers %d; the service account %s/%s needs create on its own serviceaccounts/token",
		response.Status().Code, account.Namespace, account.Name)
}
