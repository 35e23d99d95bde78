package externalcluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/cloudtoken"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// cloudRequest asks for the token that the source's exec entry would get, with the provider config's identity.
func (e *external) cloudRequest(ctx context.Context, spec v1alpha1.CloudIdentity) (connectionsecret.Request, error) {
	config, err := e.scope.Config(ctx)
	if err != nil {
		return connectionsecret.Request{}, err
	}
	identity, err := config.Cloud(ctx, kubeconfig.Cloud(spec.Type))
	if err != nil {
		return connectionsecret.Request{}, err
	}
	target, err := sourceTarget(ctx, e.scope.Clusters, e.resource)
	if err != nil {
		return connectionsecret.Request{}, err
	}
	source := target.Kubeconfig
	issuer, err := issuerFor(identity, spec, source)
	if errors.As(err, new(cloudtoken.SettingError)) {
		return connectionsecret.Request{}, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: %w", config, err)
	}
	if err != nil {
		return connectionsecret.Request{}, e.unusableSource("identity", err)
	}
	return connectionsecret.Request{
		RequestDigest: renewal.Digest(slices.Concat([]string{source.EndpointFingerprint(), identity.Digest}, issuer.Principal, issuer.Terms)...),
		Revoked:       e.scope.IsRefused,
		Rewrite:       e.rewriteFrom(source),
		Issue: func(ctx context.Context) (connectionsecret.Issued, error) {
			token, err := issuer.Issue(ctx)
			if err != nil {
				return connectionsecret.Issued{}, err
			}
			return connectionsecret.Issued{Principal: renewal.Digest(issuer.Principal...), Kubeconfig: source.WithToken(token.Value).Bytes(), ExpiresAt: token.ExpiresAt}, nil
		},
	}, nil
}

// issuerFor refuses a kubeconfig that would show the token to anyone but the server that it names.
func issuerFor(identity cloudtoken.Identity, spec v1alpha1.CloudIdentity, source *kubeconfig.Config) (cloudtoken.Issuer, error) {
	plugin := source.Plugin()
	switch parts := source.Parts(); {
	case plugin.Cloud != "" && string(plugin.Cloud) != spec.Type:
		return cloudtoken.Issuer{}, errors.Errorf("its user entry is for %s, and identity.type is %s", plugin.Cloud, spec.Type)
	case !strings.HasPrefix(strings.ToLower(parts.Server), "https:"):
		return cloudtoken.Issuer{}, errors.New("its server is not an https URL")
	case parts.Insecure:
		return cloudtoken.Issuer{}, errors.New("it has insecure-skip-tls-verify, with which anyone on the way could take the token; give certificate-authority-data")
	case parts.ProxyURL != "":
		return cloudtoken.Issuer{}, errors.New("it has a proxy-url; set HTTPS_PROXY for the provider instead")
	}
	plugin.ClusterName, plugin.Region = cmp.Or(spec.ClusterName, plugin.ClusterName), cmp.Or(spec.Region, plugin.Region)
	return identity.IssuerFor(plugin)
}

func (e *external) unusableSource(field string, why error) error {
	return condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot use the kubeconfig in Secret %s with %s: %w", e.resource.Spec.ForProvider.SecretRef.Name, field, why)
}
