// Package credentials resolves a resource's providerConfigRef to credentials, and enforces the boundary
// between tenants. A ProviderConfig can use only the Secrets of its own namespace, and never the provider's
// own identity. A ClusterProviderConfig serves only its allowedNamespaces, and trusts only its trustedNamespaces.
package credentials

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// A Reader reads configs and their Secrets from the control plane. *clusterref.Resolver is one.
type Reader interface {
	// Get reads a config of either kind.
	Get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error
	// SecretKey returns the value of one key of a Secret.
	SecretKey(ctx context.Context, namespace, name, dataKey string) ([]byte, error)
	// SecretTarget loads the kubeconfig in a Secret, and redacts its credentials from messages.
	SecretTarget(ctx context.Context, namespace string, ref v1alpha1.KeyReference, options kubeconfig.Options) (clusterref.Target, error)
	// Redact redacts values from messages.
	Redact(values ...string)
}

// A Loader loads provider configs.
type Loader struct {
	// ControlPlane holds the provider's own credentials, for configs that use InjectedIdentity.
	ControlPlane *rest.Config
}

// A Config is a ProviderConfig or a ClusterProviderConfig, loaded for a namespace that is allowed to use it.
type Config struct {
	description string
	// namespace is that of the resource that uses the config.
	namespace    string
	namespaced   bool
	spec         v1alpha1.ClusterProviderConfigSpec
	reader       Reader
	controlPlane *rest.Config
}

// Load returns the config that a resource names, and fails if the resource's namespace is not allowed
// to use it. The error for a config that does not exist has the severity Waiting.
func (l Loader) Load(ctx context.Context, r Reader, user resource.ModernManaged) (*Config, error) {
	c, err := l.LoadForRevocation(ctx, r, user.GetNamespace(), user.GetProviderConfigReference())
	if err == nil {
		err = c.RequireAllowed()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// LoadForRevocation is Load without the check of allowedNamespaces. Use it only to take
// back what the namespace got while it was allowed, and show that namespace nothing of the config.
func (l Loader) LoadForRevocation(ctx context.Context, r Reader, namespace string, ref *xpv2.ProviderConfigReference) (*Config, error) {
	if ref == nil {
		ref = &xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigKind, Name: "default"}
	}
	c := &Config{description: ref.Kind + " " + ref.Name, namespace: namespace, reader: r, controlPlane: l.ControlPlane}
	var err, fault error
	switch ref.Kind {
	case v1alpha1.ClusterProviderConfigKind:
		var config v1alpha1.ClusterProviderConfig
		err = r.Get(ctx, ref.Kind, client.ObjectKey{Name: ref.Name}, &config)
		c.spec, fault = config.Spec, inputs.SpecFault(&config)
	case v1alpha1.ProviderConfigKind:
		var config v1alpha1.ProviderConfig
		err = r.Get(ctx, ref.Kind, client.ObjectKey{Namespace: c.namespace, Name: ref.Name}, &config)
		c.spec, c.namespaced, fault = confineToNamespace(config.Spec, c.namespace), true, inputs.SpecFault(&config)
	default:
		return nil, condition.Failf(v1alpha1.ReasonInvalidConfig, "providerConfigRef.kind is %q; it must be ProviderConfig or ClusterProviderConfig", ref.Kind)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForConfig, "%s does not exist; create it, or name another in providerConfigRef", c)
	case err != nil:
		return nil, errors.Wrapf(err, "cannot read %s", c)
	case fault != nil:
		return nil, errors.Wrapf(fault, "cannot use %s", c)
	}
	return c, nil
}

// confineToNamespace converts a ProviderConfig's spec to the equivalent ClusterProviderConfig spec. That allows
// and trusts only the one namespace, and takes every credential from a Secret there, whatever source is set.
func confineToNamespace(local v1alpha1.ProviderConfigSpec, namespace string) v1alpha1.ClusterProviderConfigSpec {
	credentials := func(c v1alpha1.LocalCredentials) v1alpha1.Credentials {
		return v1alpha1.Credentials{Source: xpv2.CredentialsSourceSecret, SecretRef: &v1alpha1.NamespacedKeyReference{KeyReference: c.SecretRef, Namespace: namespace}}
	}
	spec := v1alpha1.ClusterProviderConfigSpec{AllowedNamespaces: []string{namespace}, TrustedNamespaces: []string{namespace}, ArgoCD: local.ArgoCD}
	if block := local.Gardener; block != nil {
		spec.Gardener = &v1alpha1.GardenerConfig{GardenerProject: block.GardenerProject, Credentials: credentials(block.Credentials)}
	}
	if block := local.Rancher; block != nil {
		spec.Rancher = &v1alpha1.RancherConfig{RancherServer: block.RancherServer, Credentials: credentials(block.Credentials)}
	}
	if block := local.VCluster; block != nil {
		spec.VCluster = &v1alpha1.VClusterConfig{Credentials: credentials(block.Credentials)}
	}
	cloud := func(c v1alpha1.LocalCloudCredentials) v1alpha1.CloudCredentials {
		return v1alpha1.CloudCredentials(credentials(v1alpha1.LocalCredentials(c)))
	}
	if block := local.AWS; block != nil {
		spec.AWS = &v1alpha1.AWSConfig{AWSRole: block.AWSRole, Credentials: cloud(block.Credentials)}
	}
	if block := local.GCP; block != nil {
		spec.GCP = &v1alpha1.GCPConfig{Credentials: cloud(block.Credentials)}
	}
	if block := local.Azure; block != nil {
		spec.Azure = &v1alpha1.AzureConfig{AzureCloud: block.AzureCloud, Credentials: cloud(block.Credentials)}
	}
	return spec
}

// String returns the config's kind and name.
func (c *Config) String() string { return c.description }

func (c *Config) isListedIn(namespaces []string) bool {
	return slices.Contains(namespaces, v1alpha1.AnyNamespace) || slices.Contains(namespaces, c.namespace)
}

// RequireAllowed fails unless the config allows the namespace.
func (c *Config) RequireAllowed() error {
	if c.isListedIn(c.spec.AllowedNamespaces) {
		return nil
	}
	return condition.Failf(v1alpha1.ReasonNamespaceNotAllowed, "namespace %s may not use %s; add it to the config's spec.allowedNamespaces", c.namespace, c)
}

// RequireTrust fails unless the config trusts the namespace. action goes into the message, as in "may not import a cluster".
func (c *Config) RequireTrust(action string) error {
	if c.isListedIn(c.spec.TrustedNamespaces) {
		return nil
	}
	return condition.Failf(v1alpha1.ReasonNamespaceNotTrusted, "namespace %s may not %s with %s; add it to the config's spec.trustedNamespaces", c.namespace, action, c)
}
