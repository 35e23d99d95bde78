package externalcluster

import (
	"context"
	"slices"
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
	holders, err := e.tokenHolders(ctx)
	if err != nil {
		return connectionsecret.Request{}, err
	}
	source := holders[len(holders)-1].Kubeconfig
	account, ok := accountOf(source)
	if !ok {
		return connectionsecret.Request{}, e.unusableSource("renew", errors.New("its credential must be a service account's token, with no client certificate"))
	}
	// A token goes only to the server that it was issued by.
	holders = slices.DeleteFunc(holders, func(holder clusterref.Target) bool {
		other, _ := accountOf(holder.Kubeconfig)
		return holder.Kubeconfig.EndpointFingerprint() != source.EndpointFingerprint() || other.Namespace != account.Namespace || other.Name != account.Name
	})
	ttl := ptr.Deref(spec.TTL, metav1.Duration{Duration: defaultRenewalTTL}).Duration
	return connectionsecret.Request{
		RequestDigest: renewal.Digest(source.EndpointFingerprint(), account.Namespace, account.Name, ttl.String()),
		Rewrite:       e.rewriteFrom(source),
		Revoked:       e.scope.IsRefused,
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			token, expiry, err := e.requestToken(ctx, holders, account, ttl)
			return connectionsecret.Issued{Kubeconfig: source.WithToken(token).Bytes(), ExpiresAt: expiry}, err
		},
	}, nil
}

// tokenHolders returns the kubeconfigs that may hold a working token. The last one says which cluster and account are meant.
func (e *external) tokenHolders(ctx context.Context) ([]clusterref.Target, error) {
	var holders []clusterref.Target
	if latest := e.scope.Secret.LastIssued(ctx); latest.Kubeconfig != nil {
		target, err := e.scope.Clusters.OwnTarget(ctx, e.self(), latest.Kubeconfig, latest.Record)
		if _, isAccount := accountOf(target.Kubeconfig); err == nil && isAccount {
			holders = append(holders, target)
		}
	}
	source, err := sourceTarget(ctx, e.scope.Clusters, e.resource)
	if errors.Is(err, inputs.ErrMissing) && len(holders) > 0 && e.sourceIsOnRecord() {
		return holders, nil
	}
	return append(holders, source), err
}

// sourceIsOnRecord reports whether the spec names the source that the tokens descend from. Any other must exist.
func (e *external) sourceIsOnRecord() bool {
	saved, _ := loadRecord(e.resource)
	return saved.RenewedFrom == sourceDigest(e.resource.Spec.ForProvider)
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
func (e *external) requestToken(ctx context.Context, holders []clusterref.Target, account metav1.ObjectMeta, ttl time.Duration) (token string, expiry time.Time, err error) {
	for _, holder := range holders {
		var cluster *remote.Cluster
		if cluster, err = e.scope.Remote.Connect(holder.Access); err == nil {
			_, err = cluster.AwaitHealth(ctx)
		}
		if err == nil {
			token, expiry, err = cluster.RequestToken(ctx, account, ttl)
		}
		if !remote.IsRefused(err) {
			break
		}
	}
	var response apierrors.APIStatus
	switch {
	case apierrors.IsUnauthorized(err):
		err = condition.Failf(v1alpha1.ReasonCredentialRefused, "%w; put a new token in Secret %s", err, e.resource.Spec.ForProvider.SecretRef.Name)
	case err == nil, remote.IsRefused(err), !errors.As(err, &response):
	case remote.IsUnreachable(err), apierrors.IsInternalError(err):
		err = condition.Waitf(v1alpha1.ReasonIssuerUnreachable, "the cluster answers %d", response.Status().Code)
	default:
		// The user chooses the server, so its message is not quoted.
		err = condition.Failf(v1alpha1.ReasonIssuerRefused, "the cluster answers %d; the service account %s/%s needs create on its own serviceaccounts/token",
			response.Status().Code, account.Namespace, account.Name)
	}
	return token, expiry, err
}
