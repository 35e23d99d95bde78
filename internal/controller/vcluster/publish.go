package vcluster

import (
	"context"
	"crypto/sha256"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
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
	data, err := e.kubeconfigAt(address, state.Kubeconfig)
	if err != nil {
		// The fix is an upgrade with other values. A failure would end the reconcile before that upgrade.
		return condition.Waitf(v1alpha1.ReasonWaitingForKubeconfig, "cannot use the kubeconfig in Secret %s on the host: %w", secret, err)
	}
	published, err := e.scope.Secret.Publish(ctx, data, nil)
	if err == nil {
		*observed = published
	}
	return err
}

// kubeconfigAt returns the kubeconfig that the control plane has exported, with another address.
func (e *external) kubeconfigAt(address endpoint.Address, exported []byte) ([]byte, error) {
	type key struct {
		address  endpoint.Address
		exported [sha256.Size]byte
	}
	return reconciler.State[connectionsecret.Encoded[key]](e.scope).Get(key{address, sha256.Sum256(exported)}, func() ([]byte, error) {
		config, err := endpoint.Kubeconfig(exported, e.vc.Name, address)
		if err != nil {
			return nil, err
		}
		return config.Bytes(), nil
	})
}
