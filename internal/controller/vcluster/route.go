package vcluster

import (
	"context"
	"net/url"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// maxNesting limits how deeply virtual clusters may be nested. It also ends a loop of host references.
const maxNesting = 4

// nestingKey is the context key of the current nesting depth.
type nestingKey struct{}

// CommandHooks returns how a command reaches VClusters. It runs outside the control plane, so it always needs the port-forward.
func CommandHooks(configs credentials.Loader, controlPlaneID string) clusterref.Hooks {
	c := &controller{configs: configs, options: reconciler.Options{ControlPlaneID: controlPlaneID}}
	return clusterref.Hooks{Route: c.route}
}

// route sets up a port-forward through the host when another resource connects to a VCluster whose address
// resolves only inside that host. The Service to forward to is derived from the spec. Users can edit the
// connection secret, so it must not be able to point the host's credential at another Service.
func (c *controller) route(ctx context.Context, r *clusterref.Resolver, target *clusterref.Target) error {
	vc, ok := target.Cluster.Object.(*v1alpha1.VCluster)
	if !ok {
		return nil
	}
	vc, err := inputs.WithSpec(ctx, r.Reader, vc)
	if err != nil {
		return errors.Wrap(err, target.ID.String())
	}
	l := c.locationOf(vc)
	if server, err := url.Parse(target.Kubeconfig.Parts().Server); err != nil || server.Hostname() != l.name+"."+l.namespace {
		return nil //nolint:nilerr // The cluster has an address that needs no port-forward.
	}
	depth, _ := ctx.Value(nestingKey{}).(int)
	if depth >= maxNesting {
		return condition.Failf(v1alpha1.ReasonInvalidReference, "the hosts of %s form a loop, or are nested more than %d deep", target.ID, maxNesting)
	}
	err = l.findHost(context.WithValue(ctx, nestingKey{}, depth+1), r, c.configs, vc)
	if err == nil {
		err = l.requireTrust("namespace", vc.Spec.ForProvider.Namespace != "")
	}
	if err != nil {
		return errors.Wrap(err, target.ID.String())
	}
	if hostIsControlPlane := l.host.Kubeconfig == nil; hostIsControlPlane && c.runsInControlPlane {
		return nil // The provider's pod can dial the Service directly.
	}
	restConfig, err := l.hostRESTConfig()
	if err != nil {
		return err
	}
	target.RouteThrough(l.host, remote.Forwarder{Host: restConfig, Namespace: l.namespace, Service: l.name}.DialContext)
	return nil
}
