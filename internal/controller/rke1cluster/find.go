package rke1cluster

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const howToUnbind = "remove the annotations " + meta.AnnotationKeyExternalName + " and " + ownership.AnnotationBoundTo

func (e *external) finder() access.Finder {
	return access.Finder{API: e.client, Owner: e.ownerMark(), History: e.state.History, Timer: &e.memory.absence}
}

// findCluster sets e.cluster. If it returns nil and e.cluster is still nil, the resource certainly has no cluster.
func (e *external) findCluster(ctx context.Context) error {
	bound, err := e.scope.CheckBinding(e.binding())
	if err != nil {
		return err
	}
	if meta.GetExternalName(e.cr) == "" && bound.ExternalName != "" {
		meta.SetExternalName(e.cr, bound.ExternalName)
	}
	if e.state.ID != "" && e.state.ID != meta.GetExternalName(e.cr) {
		e.clearState()
	}
	if meta.GetExternalName(e.cr) == "" {
		if err := e.searchByOwnerMark(ctx); err != nil || meta.GetExternalName(e.cr) == "" {
			return err
		}
	}
	id := meta.GetExternalName(e.cr)
	cluster, err := e.finder().Get(ctx, id, access.Intent{Deleting: e.scope.Deleting(), MayCreate: e.scope.Can(xpv2.ManagementActionCreate)})
	if absent, ok := errors.AsType[*access.AbsentError](err); ok {
		e.cr.Status.AtProvider = v1alpha1.RKE1ClusterObservation{ID: id, ConnectionObservation: e.cr.Status.AtProvider.ConnectionObservation}
		return e.handleAbsence(id, absent)
	}
	if err != nil {
		return err
	}
	return e.claimCluster(ctx, cluster)
}

// searchByOwnerMark sets the external name if a cluster has the resource's owner mark.
func (e *external) searchByOwnerMark(ctx context.Context) error {
	result, err := e.finder().Search(ctx, e.clusterName())
	if absent, ok := errors.AsType[*access.AbsentError](err); ok {
		return e.handleAbsence("", absent)
	}
	if ambiguous, ok := errors.AsType[*access.AmbiguousError](err); ok {
		return condition.Failf(v1alpha1.ReasonBoundElsewhere, "clusters %s all carry this resource's mark; set the external name to the one to keep", strings.Join(ambiguous.IDs, ", "))
	}
	if err != nil {
		return err
	}
	if result.CreateFailed {
		e.clearState()
	}
	if result.SameNameID != "" {
		return condition.Failf(v1alpha1.ReasonNotOwned, "Rancher already has a cluster named %s (%s), without this resource's owner mark; "+
			"choose another spec.forProvider.name, or import it: set the external name to its ID and the annotation %s", e.clusterName(), result.SameNameID, ownership.AnnotationAdopt)
	}
	if result.ID != "" {
		meta.SetExternalName(e.cr, result.ID)
	}
	return nil
}

// claimCluster checks that the resource may manage a cluster, and binds the resource to it.
func (e *external) claimCluster(ctx context.Context, cluster *rancher.Cluster) error {
	claim, err := e.scope.Claim("Rancher cluster "+cluster.ID, cluster.Annotations[ownership.AnnotationOwner], e.config.RequireTrust)
	if err != nil {
		return err
	}
	if !rke1plan.IsRKE1(cluster.Document) && !e.scope.Deleting() {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher cluster %s is not an RKE1 cluster: it has no rancherKubernetesEngineConfig", cluster.ID)
	}
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	next := e.state
	next.ID, next.User, next.Seen = cluster.ID, user, true
	e.setState(next)
	e.cluster, e.claim = cluster, claim
	return e.bind(ctx)
}

// handleAbsence reports why Rancher does not show the cluster. It returns nil only if a deletion is complete.
func (e *external) handleAbsence(id string, absent *access.AbsentError) error {
	if absent.RetryAfter > 0 {
		e.scope.RequeueWithin(absent.RetryAfter)
	}
	switch absent.Reason {
	case access.CreatePending:
		// Rancher answers some invalid specs with 500, which leaves the outcome unknown. That error is more useful to show.
		if err := e.memory.createBackoff.Err; condition.IsFailure(err) {
			return err
		}
		return condition.Waitf(xpv2.ReasonCreating, "Rancher may have created the cluster without saying so; looking for it for %s before trying again", access.CreateTimeout)
	case access.CreatedByOtherUser:
		return ranchertoken.NotVisible(e.scope, "Rancher may have created the cluster for user %s, where its user %s cannot see it; "+
			"go back to a token of that user or, if Rancher has no such cluster, remove the annotation %s", e.state.User, absent.User, annotationState)
	case access.AccessPending:
		return condition.Waitf(xpv2.ReasonCreating, "waiting for Rancher to give its user access to the new cluster %s", id)
	case access.Missing:
		return condition.Waitf(v1alpha1.ReasonClusterNotVisible, "Rancher no longer has cluster %s; if that lasts, a new one is created", id)
	case access.Gone:
		if e.scope.Deleting() {
			return nil
		}
		return e.forgetLostCluster(id)
	case access.NotFound:
		return ranchertoken.NotVisible(e.scope, "Rancher has no cluster with the ID %s; correct the external name or, to create a cluster, %s", id, howToUnbind)
	case access.Forbidden:
		return ranchertoken.NotVisible(e.scope, "Rancher answers 403 for the cluster ID %s: the cluster is gone, or the config's user has no access to it; "+
			"restore that access or, if it is gone and a new one is wanted, %s", id, howToUnbind)
	case access.ForbiddenToOtherUser:
		return ranchertoken.NotVisible(e.scope, "Rancher answers 403 for cluster %s, and its user %s has never seen that cluster, so it may still run; go back to a token of %s, "+
			"give this one access, or take Delete out of managementPolicies to leave the cluster", id, absent.User, cmp.Or(e.state.User, "its owner"))
	default:
		return absent
	}
}

// forgetLostCluster unbinds the resource from a cluster that someone deleted in Rancher, so that the next reconcile creates a new one.
func (e *external) forgetLostCluster(id string) error {
	e.scope.Warn("ClusterLost", "Cluster "+id+" was deleted in Rancher; creating a new one")
	meta.RemoveAnnotations(e.cr, meta.AnnotationKeyExternalName)
	e.scope.Unbind()
	e.clearState()
	return condition.Waitf(xpv2.ReasonCreating, "replacing cluster %s, which was deleted in Rancher", id)
}

func isNotOwned(err error) bool {
	_, reason := condition.SeverityAndReason(err)
	return reason == v1alpha1.ReasonNotOwned
}
