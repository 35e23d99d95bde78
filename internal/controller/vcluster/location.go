package vcluster

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// A releaseLocation is the host, namespace and name of a VCluster's Helm release.
type releaseLocation struct {
	namespace, name string

	// findHost sets these. config is nil if the resource names its own host.
	host   clusterref.Target
	config *credentials.Config
}

func (c *controller) locationOf(vc *v1alpha1.VCluster) releaseLocation {
	owner := ownership.Mark{ControlPlane: c.options.ControlPlaneID, Kind: v1alpha1.VClusterKind, Namespace: vc.Namespace, Name: vc.Name}
	return releaseLocation{
		namespace: cmp.Or(vc.Spec.ForProvider.Namespace, host.DefaultNamespace(owner)),
		name:      cmp.Or(meta.GetExternalName(vc), vc.Name),
	}
}

func (l *releaseLocation) String() string { return "virtual cluster " + l.namespace + "/" + l.name }

// findHost resolves forProvider.host, or the provider config's host if that field is not set.
func (l *releaseLocation) findHost(ctx context.Context, r *clusterref.Resolver, configs credentials.Loader, vc *v1alpha1.VCluster) (err error) {
	if ref := vc.Spec.ForProvider.Host; ref != nil {
		l.host, err = r.Target(ctx, vc, *ref)
		return errors.Wrap(err, "host")
	}
	if l.config, err = configs.Load(ctx, r, vc); err == nil {
		l.host, err = l.config.VClusterHost(ctx)
	}
	return err
}

// requireTrust fails if the field is set, the host is the provider config's, and the config does not trust the
// resource's namespace. That namespace does not own the host's credential, so its use of the host is limited.
func (l *releaseLocation) requireTrust(field string, isSet bool) error {
	if l.config == nil || !isSet {
		return nil
	}
	return l.config.RequireTrust("set forProvider." + field)
}

// namespaceLabels returns the labels for a new host namespace. A virtual cluster's pods run on the
// host, so a privileged pod would give an untrusted namespace control of the nodes of the config's host.
func (l *releaseLocation) namespaceLabels() map[string]string {
	if l.config == nil || l.config.RequireTrust("run privileged pods") == nil {
		return nil
	}
	return map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}
}

// binding returns the location as it is saved in the bound-to annotation. A host that the resource names
// is saved by its ID and not its address, so that the host can be rebuilt under the same name.
func (l *releaseLocation) binding() ownership.Binding {
	b := ownership.Binding{Backend: "namespace " + l.namespace, ExternalName: l.name}
	switch {
	case l.config == nil:
		b.Cluster = l.host.ID.String()
	case l.host.Kubeconfig != nil:
		b.Backend += " of " + l.host.Kubeconfig.Parts().Server
	default:
		b.Backend += " of the control plane"
	}
	return b
}

// hostRESTConfig returns the host's client configuration, with its dialer if it is reached by port-forward.
func (l *releaseLocation) hostRESTConfig() (*rest.Config, error) {
	restConfig, err := l.host.Access.REST()
	if err == nil && l.host.Access.Dial != nil {
		restConfig.Dial, restConfig.Proxy = l.host.Access.Dial, nil
	}
	return restConfig, err
}
