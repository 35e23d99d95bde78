package rke2cluster

import (
	"context"
	"errors"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// findCluster sets e.live.Cluster. If it returns nil and that is still nil, the resource has no cluster.
func (e *external) findCluster(ctx context.Context) error {
	if err := rke2plan.CheckName(e.name()); err != nil {
		if e.scope.Deleting() {
			return nil
		}
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w; set the annotation crossplane.io/external-name or, for a cluster that was made elsewhere, use an ExternalCluster", err)
	}
	cluster, err := e.client.ProvisioningCluster(ctx, e.namespace(), e.name())
	if rancher.IsHidden(err) {
		if e.state.Seen && reconciler.State[watch](e.scope).sawDeletionWith.Load() == e.client {
			e.state.Removing = true
			e.storeState()
		}
		intent := access.Intent{Deleting: e.scope.Deleting(), MayCreate: e.scope.Can(xpv2.ManagementActionCreate)}
		e.cr.Status.AtProvider = v1alpha1.RKE2ClusterObservation{ConnectionObservation: e.cr.Status.AtProvider.ConnectionObservation}
		return e.handleAbsence(access.ExplainHidden(ctx, e.client, e.state.NamedHistory, &e.memory.absence, rancher.IsNotFound(err), intent))
	}
	e.memory.absence.Reset()
	switch {
	case errors.Is(err, rancher.ErrNotServed) && e.scope.Deleting() && e.state.Cluster == "":
		return nil
	case errors.Is(err, rancher.ErrNotServed):
		return condition.Failf(v1alpha1.ReasonRancherUnsupported, "%w; RKE2 and K3s clusters need the API %s, of Rancher 2.6 and later", err, rancher.ProvisioningAPIVersion)
	case err != nil:
		return err
	}
	return e.claimCluster(ctx, cluster)
}

// claimCluster checks that the resource may manage a cluster, and binds the resource to it.
func (e *external) claimCluster(ctx context.Context, cluster *rancher.ProvisioningCluster) error {
	if rke2plan.IsMirror(cluster) {
		return condition.Failf(v1alpha1.ReasonNotOwned, "Rancher's %s has no rkeConfig, and only stands for a cluster that was made elsewhere; "+
			"choose another external name, or use an ExternalCluster for it", e.described())
	}
	if _, err := e.scope.Claim("Rancher's "+e.described(), cluster.Annotations[ownership.AnnotationOwner], e.config.RequireTrust); err != nil {
		// This holds even if the resource was Ready, as its kubeconfig is no longer renewed.
		_, reason := condition.SeverityAndReason(err)
		e.scope.NotReady(reason, err.Error())
		return err
	}
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	e.state.User, e.state.Seen, e.state.Removing = user, true, cluster.DeletionTimestamp != nil
	e.live.Cluster = cluster
	reconciler.State[watch](e.scope).ensure(ctx, e.client, cluster, e.scope.RequeueFunc())
	return e.bind(ctx)
}

// handleAbsence reports why Rancher does not show the cluster. It returns nil if there is none to wait for.
func (e *external) handleAbsence(absent *access.AbsentError) error {
	const howToForget = "remove the annotation " + annotationState
	if absent.RetryAfter > 0 {
		e.scope.RequeueWithin(absent.RetryAfter)
	}
	switch absent.Reason {
	case access.NeverSeen:
		return nil
	case access.CreatePending:
		return condition.Waitf(xpv2.ReasonDeleting, "Rancher may have created the cluster without saying so; looking for it for %s", access.CreateTimeout)
	case access.AccessPending:
		return condition.Waitf(xpv2.ReasonCreating, "waiting for Rancher to give its user access to the new %s", e.described())
	case access.Missing:
		return condition.Waitf(v1alpha1.ReasonClusterNotVisible, "Rancher no longer has %s; if that lasts, a new one is created", e.described())
	case access.Gone:
		if !e.scope.Deleting() {
			e.scope.Warn("ClusterLost", "The "+e.described()+" was deleted in Rancher; creating a new one")
			e.forgetCluster()
		}
		return nil
	case access.NotFound:
		return ranchertoken.NotVisible(e.scope, "Rancher no longer has %s; to create a new one, allow Create in managementPolicies and %s", e.described(), howToForget)
	case access.Forbidden:
		return ranchertoken.NotVisible(e.scope, "Rancher answers 403 for %s: the config's user has lost access to it, or it is gone; restore that access or, if it is gone, %s", e.described(), howToForget)
	case access.ForbiddenToOtherUser, access.CreatedByOtherUser:
		return ranchertoken.NotVisible(e.scope, "Rancher does not show %s to its user %s, so it may still run; go back to a token of %s, give this user access or, if it is gone, %s",
			e.described(), absent.User, e.state.User, howToForget)
	default:
		return absent
	}
}
