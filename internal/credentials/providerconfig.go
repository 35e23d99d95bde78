// Package credentials turns a resource's config reference into plain credentials. It holds a
// namespaced config to the Secrets of its own namespace, and a cluster-wide one to its lists of namespaces.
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
)

// A Loader loads configs.
type Loader struct {
	// ControlPlane is the provider's own access, which InjectedIdentity lends out.
	ControlPlane *rest.Config
}

// A Config is a config of either kind, as one namespace may use it.
type Config struct {
	described  string
	namespace  string
	namespaced bool
	spec       v1alpha1.ClusterProviderConfigSpec
	reader     *clusterref.Resolver
	own        *rest.Config
}

// Load returns the config that a resource names. One that does not exist gives a waiting error.
func (l Loader) Load(ctx context.Context, r *clusterref.Resolver, user resource.ModernManaged) (*Config, error) {
	ref := user.GetProviderConfigReference()
	if ref == nil {
		ref = &xpv2.ProviderConfigReference{Kind: v1alpha1.ClusterProviderConfigKind, Name: "default"}
	}
	c := &Config{described: ref.Kind + " " + ref.Name, namespace: user.GetNamespace(), reader: r, own: l.ControlPlane}
	var err error
	switch ref.Kind {
	case v1alpha1.ClusterProviderConfigKind:
		var config v1alpha1.ClusterProviderConfig
		err = r.Get(ctx, ref.Kind, client.ObjectKey{Name: ref.Name}, &config)
		c.spec = config.Spec
	case v1alpha1.ProviderConfigKind:
		var config v1alpha1.ProviderConfig
		err = r.Get(ctx, ref.Kind, client.ObjectKey{Namespace: c.namespace, Name: ref.Name}, &config)
		c.spec, c.namespaced = confine(config.Spec, c.namespace), true
	default:
		return nil, condition.Failf(v1alpha1.ReasonInvalidConfig, "providerConfigRef.kind is %q; it must be ProviderConfig or ClusterProviderConfig", ref.Kind)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForConfig, "%s does not exist; create it, or name another in providerConfigRef", c)
	case err != nil:
		return nil, errors.Wrapf(err, "cannot read %s", c)
	case !c.listed(c.spec.AllowedNamespaces):
		return nil, condition.Failf(v1alpha1.ReasonNamespaceNotAllowed, "namespace %s may not use %s; add it to the config's spec.allowedNamespaces", c.namespace, c)
	}
	return c, nil
}

// confine returns the cluster-wide spec that gives one namespace just what a namespaced spec does.
func confine(local v1alpha1.ProviderConfigSpec, namespace string) v1alpha1.ClusterProviderConfigSpec {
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
	return spec
}

// String returns the config's kind and name.
func (c *Config) String() string { return c.described }

func (c *Config) listed(namespaces []string) bool {
	return slices.Contains(namespaces, v1alpha1.AnyNamespace) || slices.Contains(namespaces, c.namespace)
}

// RequireTrust fails unless the config trusts the namespace. action completes "may not", as in "import a cluster".
func (c *Config) RequireTrust(action string) error {
	if c.listed(c.spec.TrustedNamespaces) {
		return nil
	}
	return condition.Failf(v1alpha1.ReasonNamespaceNotTrusted, "namespace %s may not %s with %s; add it to the config's spec.trustedNamespaces", c.namespace, action, c)
}
