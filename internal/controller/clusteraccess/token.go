package clusteraccess

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const defaultTTL = 24 * time.Hour

// ensureToken keeps a working token of the account in the connection secret, if the resource has one.
func (e *external) ensureToken(ctx context.Context, account grant.Object) error {
	template, err := e.kubeconfigTemplate()
	if err != nil {
		return err
	}
	ttl := ptr.Deref(e.resource.Spec.ForProvider.TTL, metav1.Duration{Duration: defaultTTL}).Duration
	credential, err := e.scope.Secret.EnsureCredential(ctx, connectionsecret.Request{
		RequestDigest: renewal.Digest(template.EndpointFingerprint(), account.UID, ttl.String()),
		Revoked:       e.scope.IsRefused,
		Verify:        e.probe,
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			token, expiry, err := e.cluster.RequestToken(ctx, metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name, UID: types.UID(account.UID)}, ttl)
			if apierrors.IsConflict(err) || remote.IsMissing(err, account.Name) {
				return connectionsecret.Issued{}, condition.Waitf(v1alpha1.ReasonUpdating, "%s has just been deleted", account)
			}
			return connectionsecret.Issued{Kubeconfig: template.WithToken(token).Bytes(), ExpiresAt: expiry}, refusal("request a token for "+account.String(), err)
		},
		Rewrite: func(current *kubeconfig.Config) ([]byte, error) {
			token := current.Parts().Token
			key := [3]string{template.EndpointFingerprint(), template.Parts().Namespace, token}
			return reconciler.State[connectionsecret.Encoded[[3]string]](e.scope).Get(key, func() ([]byte, error) { return template.WithToken(token).Bytes(), nil })
		},
	})
	status := &e.resource.Status.AtProvider
	status.ConnectionObservation = credential.Observation
	status.Revision, _ = e.scope.Secret.Revision(ctx) // EnsureCredential has reported any error.
	if err != nil && credential.Record.Expired(time.Now()) {
		return e.fail(err)
	}
	if err != nil || credential.Kubeconfig == nil {
		return err
	}
	return e.probe(ctx, credential)
}

func (e *external) probe(ctx context.Context, credential connectionsecret.Credential) error {
	_, _, err := e.scope.Probe(ctx, credential)
	if apierrors.IsUnauthorized(err) && strings.Contains(e.cluster.Address(), "/k8s/clusters/") {
		return errors.WithMessage(err, "Rancher's proxy passes a service account's token on only if JWT authentication is enabled for the cluster; "+
			"enable that, or set cluster.context to one that bypasses the proxy")
	}
	return errors.Wrap(err, "cannot use the account's token")
}

// kubeconfigTemplate has the cluster's address, and nothing of its own credential.
func (e *external) kubeconfigTemplate() (*kubeconfig.Config, error) {
	from := e.target.Kubeconfig.Parts()
	parts := kubeconfig.Parts{Server: from.Server, CA: from.CA, TLSServerName: from.TLSServerName, Insecure: from.Insecure, DisableCompression: from.DisableCompression}
	if proxy, err := url.Parse(from.ProxyURL); err == nil {
		proxy.User = nil
		parts.ProxyURL = proxy.String()
	}
	for _, g := range e.resource.Spec.ForProvider.Grants {
		if parts.Namespace == "" && len(g.Namespaces) > 0 {
			parts.Namespace = g.Namespaces[0]
		}
	}
	return kubeconfig.FromParts(e.resource.Name, parts)
}
