package vcluster

import (
	"cmp"
	"context"
	"net/url"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// More virtual clusters inside one another than this are taken for a loop.
const maxNesting = 4

// A place is where a VCluster's release belongs.
type place struct {
	namespace, name string

	host clusterref.Target
	// config is set if the host is that of the provider config.
	config *credentials.Config
}

func (c *controller) placeOf(vc *v1alpha1.VCluster) place {
	owner := ownership.Mark{ControlPlane: c.options.ControlPlaneID, Kind: v1alpha1.VClusterKind, Namespace: vc.Namespace, Name: vc.Name}
	return place{namespace: hostNamespace(vc.Spec.ForProvider, owner), name: cmp.Or(meta.GetExternalName(vc), vc.Name)}
}

func (p *place) String() string { return "virtual cluster " + p.namespace + "/" + p.name }

func (p *place) findHost(ctx context.Context, r *clusterref.Resolver, configs credentials.Loader, vc *v1alpha1.VCluster) (err error) {
	if host := vc.Spec.ForProvider.Host; host != nil {
		p.host, err = r.Target(ctx, vc, *host)
		return errors.Wrap(err, "host")
	}
	if p.config, err = configs.Load(ctx, r, vc); err == nil {
		p.host, err = p.config.VClusterHost(ctx)
	}
	return err
}

// requireTrust guards a field on the config's host, whose credential the namespace itself does not hold.
func (p *place) requireTrust(field string, isSet bool) error {
	if p.config == nil || !isSet {
		return nil
	}
	return p.config.RequireTrust("set forProvider." + field)
}

// namespaceLabels are for a host namespace that we create. A virtual cluster's pods run
// on the host, so a privileged one would give an untrusted namespace the config's nodes.
func (p *place) namespaceLabels() map[string]string {
	if p.config == nil || p.config.RequireTrust("run privileged pods") == nil {
		return nil
	}
	return map[string]string{"pod-security.kubernetes.io/enforce": "baseline"}
}

// binding leaves out the address of a named host, which may be rebuilt behind its name.
func (p *place) binding() ownership.Binding {
	b := ownership.Binding{Backend: "namespace " + p.namespace, ExternalName: p.name}
	switch {
	case p.config == nil:
		b.Cluster = p.host.ID.String()
	case p.host.Kubeconfig != nil:
		b.Backend += " of " + p.host.Kubeconfig.Parts().Server
	default:
		b.Backend += " of the control plane"
	}
	return b
}

// hostSettings returns the host's settings, with the route to it if it has one.
func (p *place) hostSettings() (*rest.Config, error) {
	settings, err := p.host.Access.REST()
	if err == nil && p.host.Access.Dial != nil {
		settings.Dial, settings.Proxy = p.host.Access.Dial, nil
	}
	return settings, err
}

type nestingKey struct{}

// route lets others reach a VCluster whose address is a Service inside its host.
// The way is worked out from the spec: the connection secret, which the
// namespace's users can edit, must not aim the host's credential at another Service.
func (c *controller) route(ctx context.Context, r *clusterref.Resolver, target *clusterref.Target) error {
	vc, ok := target.Cluster.Object.(*v1alpha1.VCluster)
	if !ok {
		return nil
	}
	p := c.placeOf(vc)
	if server, err := url.Parse(target.Kubeconfig.Parts().Server); err != nil || server.Hostname() != p.name+"."+p.namespace {
		return nil //nolint:nilerr // It has some other address.
	}
	depth, _ := ctx.Value(nestingKey{}).(int)
	if depth >= maxNesting {
		return condition.Failf(v1alpha1.ReasonInvalidReference, "the hosts of %s form a loop, or are nested more than %d deep", target.ID, maxNesting)
	}
	err := p.findHost(context.WithValue(ctx, nestingKey{}, depth+1), r, c.configs, vc)
	if err == nil {
		err = p.requireTrust("namespace", vc.Spec.ForProvider.Namespace != "")
	}
	if err != nil || (p.host.Kubeconfig == nil && c.inControlPlane) {
		return errors.Wrap(err, target.ID.String())
	}
	settings, err := p.hostSettings()
	if err != nil {
		return err
	}
	target.Access.Dial = remote.Forwarder{Host: settings, Namespace: p.namespace, Service: p.name}.DialContext
	target.Access.Fingerprint += " through " + p.host.Access.Source + " " + p.host.Access.Fingerprint
	return nil
}
