package vcluster

import (
	"context"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/vcluster/endpoint"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// publish writes the kubeconfig to the connection secret. While the cluster has no address or
// no usable kubeconfig, it returns a waiting error and leaves the connection secret as it is.
func (e *external) publish(ctx context.Context, state *host.State) error {
	address, err := endpoint.Resolve(e.vc.Spec.ForProvider.Server, state)
	if err != nil {
		return condition.Waitf(v1alpha1.ReasonWaitingForAddress, "%w", err)
	}
	observed := &e.vc.Status.AtProvider.ConnectionObservation
	if !e.scope.Secret.Enabled() {
		*observed = v1alpha1.ConnectionObservation{Endpoint: address.Server}
		return nil
	}
	secret := host.KubeconfigSecretName(e.location.name)
	if len(state.Kubeconfig) == 0 {
		return condition.Waitf(v1alpha1.ReasonWaitingForKubeconfig, "the control plane has not written Secret %s on the host; if that was deleted, restart the control plane's pod", secret)
	}
	config, err := endpoint.Kubeconfig(state.Kubeconfig, e.vc.Name, address)
	if err != nil {
		// The fix is an upgrade with other values. A failure would end the reconcile before that upgrade.
		return condition.Waitf(v1alpha1.ReasonWaitingForKubeconfig, "cannot use the kubeconfig in Secret %s on the host: %w", secret, err)
	}
	published, err := e.scope.Secret.Publish(ctx, config.Bytes(), nil)
	if err == nil {
		*observed = published
	}
	return err
}
