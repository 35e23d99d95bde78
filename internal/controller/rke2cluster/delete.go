package rke2cluster

import (
	"context"
	"errors"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// observeDeletion reports that the cluster exists until it is gone or turns out to belong to another owner.
func (e *external) observeDeletion(ctx context.Context) (exists bool, err error) {
	err = e.findCluster(ctx)
	if _, reason := condition.SeverityAndReason(err); err != nil && reason != v1alpha1.ReasonNotOwned {
		return false, err
	}
	if e.live.Cluster != nil {
		e.setStatus()
		e.waitFor(v1alpha1.ReasonClusterNotActive, abbreviate.Join("Rancher is removing the cluster", e.live.Message()))
		return true, nil
	}
	if err := e.deleteUnusedConfigs(ctx); err != nil {
		return false, err
	}
	if len(e.state.Configs) > 0 {
		return false, condition.Waitf(xpv2.ReasonDeleting, "looking for the machine config %s, which Rancher may have created", e.state.Configs[0])
	}
	// The tokens are revoked last, because dependent resources may need them for as long as the cluster exists.
	return false, e.tokens().RevokeAll(ctx)
}

// Delete first saves that it is about to delete, because only then does a standard user's 403 mean that the cluster is gone.
func (e *external) Delete(ctx context.Context) error {
	if e.live.Cluster.DeletionTimestamp != nil {
		return nil
	}
	if err := e.memory.backoff.Check(e.scope, e.retryKey()); err != nil {
		return err
	}
	e.state.Removing = true
	if err := e.bind(ctx); err != nil {
		return err
	}
	if err := e.client.DeleteProvisioningCluster(ctx, e.live.Cluster); err != nil {
		e.memory.backoff.RecordFailure(e.retryKey(), err)
		// If Rancher has answered with an error and deleted the cluster all the same, the watch or the next read shows it.
		e.state.Removing = errors.As(err, new(*rancher.ConnectionError)) && !rancher.HadNoEffect(err)
		e.storeState()
		return ranchertoken.Classify(err)
	}
	e.scope.Event("DeletingCluster", "Asked Rancher to remove "+e.described())
	return nil
}
