package credentials

import (
	"cmp"
	"context"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const defaultTokenKey = "token"

// Gardener is a Gardener project's namespace, with access to the garden cluster that holds it.
type Gardener struct {
	Namespace string
	Access    remote.Access
}

// Rancher is a Rancher server with its API token. The token has no surrounding white space.
type Rancher struct {
	v1alpha1.RancherServer

	Token string
}

// Gardener returns the config's project. Its namespace defaults to that of the kubeconfig's context.
func (c *Config) Gardener(ctx context.Context) (Gardener, error) {
	block := c.spec.Gardener
	if block == nil {
		return Gardener{}, c.missingField("gardener")
	}
	target, err := c.target(ctx, block.Credentials)
	if err != nil {
		return Gardener{}, err
	}
	garden := Gardener{Namespace: block.Namespace, Access: target.Access}
	garden.Access.Backend = "gardener"
	if garden.Namespace == "" && target.Kubeconfig != nil {
		garden.Namespace = target.Kubeconfig.Parts().Namespace
	}
	if garden.Namespace == "" {
		return Gardener{}, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s names no Gardener project; set its spec.gardener.namespace, or a namespace in the kubeconfig's context", c)
	}
	return garden, nil
}

// maxTokenBytes bounds the copy of the token that each resource's client keeps. Rancher's have about 70 bytes.
const maxTokenBytes = 16 << 10

// Rancher returns the config's Rancher server, and redacts its token from messages.
func (c *Config) Rancher(ctx context.Context) (Rancher, error) {
	block := c.spec.Rancher
	if block == nil {
		return Rancher{}, c.missingField("rancher")
	}
	ref := block.Credentials.SecretRef
	if ref == nil {
		return Rancher{}, c.missingField("rancher.credentials.secretRef")
	}
	dataKey := cmp.Or(ref.Key, defaultTokenKey)
	data, err := c.reader.SecretKey(ctx, ref.Namespace, ref.Name, dataKey)
	if err != nil {
		return Rancher{}, errors.Wrap(err, c.description)
	}
	text, err := textenc.Decode(data)
	token := strings.TrimSpace(string(text))
	if err != nil || token == "" {
		return Rancher{}, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: key %q of Secret %s/%s holds no token", c, dataKey, ref.Namespace, ref.Name)
	}
	if len(token) > maxTokenBytes {
		return Rancher{}, condition.Failf(v1alpha1.ReasonInvalidConfig, "%s: key %q of Secret %s/%s is longer than the limit of %d KiB; put only the token in it", c, dataKey, ref.Namespace, ref.Name, maxTokenBytes>>10)
	}
	// A token has the form <name>:<secret>, and a message may quote the secret alone.
	_, secretPart, _ := strings.Cut(token, ":")
	c.reader.Redact(token, secretPart)
	return Rancher{RancherServer: block.RancherServer, Token: token}, nil
}

// VClusterHost returns the host cluster for VClusters that do not set forProvider.host.
func (c *Config) VClusterHost(ctx context.Context) (clusterref.Target, error) {
	if c.spec.VCluster == nil {
		return clusterref.Target{}, errors.Wrap(c.missingField("vcluster"), "forProvider.host is not set")
	}
	return c.target(ctx, c.spec.VCluster.Credentials)
}

// ArgoCDNamespace returns the namespace in which to write Argo CD's cluster Secrets. It fails unless the resource's namespace is trusted.
func (c *Config) ArgoCDNamespace() (string, error) {
	block := c.spec.ArgoCD
	if block == nil {
		return "", c.missingField("argoCD")
	}
	if c.namespaced && block.Namespace != c.namespace {
		return "", condition.Failf(v1alpha1.ReasonInvalidConfig, "spec.argoCD.namespace of %s must be its own namespace, %s; use a ClusterProviderConfig for any other", c, c.namespace)
	}
	return block.Namespace, c.RequireTrust("register clusters with Argo CD")
}

func (c *Config) missingField(field string) error {
	return condition.Failf(v1alpha1.ReasonInvalidConfig, "%s has no spec.%s; add it, or name another config in providerConfigRef", c, field)
}

// target returns the cluster that a block's credentials give access to.
func (c *Config) target(ctx context.Context, credentials v1alpha1.Credentials) (clusterref.Target, error) {
	if credentials.Source == xpv2.CredentialsSourceInjectedIdentity {
		name := string(credentials.Source)
		return clusterref.Target{Access: remote.Access{Source: name, REST: func() (*rest.Config, error) { return rest.CopyConfig(c.controlPlane), nil }}}, nil
	}
	if credentials.SecretRef == nil {
		return clusterref.Target{}, c.missingField("*.credentials.secretRef")
	}
	target, err := c.reader.SecretTarget(ctx, credentials.SecretRef.Namespace, credentials.SecretRef.KeyReference, kubeconfig.Options{})
	return target, errors.Wrap(err, c.description)
}

// AllowedRancherSecrets returns the Secrets in Rancher that a namespace may name without being trusted.
func (c *Config) AllowedRancherSecrets() []string {
	names := make([]string, len(c.spec.AllowedRancherSecrets))
	for i, name := range c.spec.AllowedRancherSecrets {
		names[i] = string(name)
	}
	return names
}
