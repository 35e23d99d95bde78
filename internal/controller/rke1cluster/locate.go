package rke1cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const (
	// searchWindow is how long a create with an unknown outcome is looked for before it counts as failed.
	searchWindow   = 30 * time.Second
	searchInterval = 2 * time.Second
	// rightsWindow is how long a user's rights on a new cluster are waited for.
	rightsWindow = 2 * time.Minute
	// missingWindow outlasts the moment in which a standard user gets 404, and not yet 403.
	missingWindow = 10 * time.Second

	startAfresh = "remove the annotations " + meta.AnnotationKeyExternalName + " and " + ownership.AnnotationBoundTo
)

// locate finds the resource's cluster. Without an error and without a cluster, it is certain that there is none.
func (e *external) locate(ctx context.Context) error {
	bound, err := e.scope.Bound(e.binding())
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
		if err := e.search(ctx); err != nil || meta.GetExternalName(e.cr) == "" {
			return err
		}
	}
	cluster, err := e.client.Cluster(ctx, meta.GetExternalName(e.cr))
	if rancher.IsNotFound(err) || rancher.IsForbidden(err) {
		return e.unseen(ctx, err)
	}
	e.memory.absence.reset()
	if err != nil {
		return err
	}
	return e.accept(ctx, cluster)
}

// search sets the external name if some cluster has our mark. Rancher cannot filter by that, and names can change.
func (e *external) search(ctx context.Context) error {
	all, err := e.client.Clusters(ctx)
	if err != nil {
		e.memory.absence.reset()
		return err
	}
	all = slices.DeleteFunc(all, rancher.Object.Removing)
	var ours []string
	for _, cluster := range all {
		if cluster.Annotations[ownership.AnnotationOwner] == e.owner() {
			ours = append(ours, cluster.ID)
		}
	}
	switch {
	case len(ours) == 1:
		meta.SetExternalName(e.cr, ours[0])
		return nil
	case len(ours) > 1:
		return condition.Failf(v1alpha1.ReasonBoundElsewhere, "clusters %s all carry this resource's mark; set the external name to the one to keep", strings.Join(ours, ", "))
	case !e.state.CreateSentAt.IsZero():
		if err := e.settleCreate(ctx); err != nil {
			return err
		}
	}
	if namesake := slices.IndexFunc(all, func(c rancher.Object) bool { return c.Name == e.name() }); namesake >= 0 {
		return condition.Failf(v1alpha1.ReasonNotOwned, "Rancher already has a cluster named %s (%s), without this resource's owner mark; "+
			"choose another spec.forProvider.name, or import it: set the external name to its ID and the annotation %s", e.name(), all[namesake].ID, ownership.AnnotationAdopt)
	}
	return nil
}

// settleCreate returns nil once a create with an unknown outcome counts as failed.
func (e *external) settleCreate(ctx context.Context) error {
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	if user != e.state.User {
		e.memory.absence.reset()
		return e.notVisible("Rancher may have created the cluster for user %s, where its user %s cannot see it; "+
			"go back to a token of that user or, if Rancher has no such cluster, remove the annotation %s", e.state.User, user, annotationState)
	}
	remaining := e.memory.absence.remaining("not listed", searchWindow)
	if remaining <= 0 {
		e.memory.absence.reset()
		e.clearState()
		return nil
	}
	e.scope.RequeueWithin(min(remaining, searchInterval))
	if err := e.memory.refusal.err; condition.IsFailure(err) {
		return err
	}
	return condition.Waitf(xpv2.ReasonCreating, "Rancher may have created the cluster without saying so; looking for it for %s before trying again", searchWindow)
}

// accept takes a cluster as the resource's, if it may be.
func (e *external) accept(ctx context.Context, cluster *rancher.Cluster) error {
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

// unseen judges a 403 or a 404. For a standard user a 403 means gone, not yet granted, or revoked.
func (e *external) unseen(ctx context.Context, cause error) error {
	id := meta.GetExternalName(e.cr)
	e.cr.Status.AtProvider = v1alpha1.RKE1ClusterObservation{ID: id, ConnectionObservation: e.cr.Status.AtProvider.ConnectionObservation}
	switch {
	case !e.state.Seen && !e.state.CreateSentAt.IsZero() && e.memory.absence.remaining("never seen", rightsWindow) > 0:
		e.scope.RequeueWithin(searchInterval)
		return condition.Waitf(xpv2.ReasonCreating, "waiting for Rancher to give its user access to the new cluster %s", id)
	case e.scope.Deleting() && rancher.IsNotFound(cause):
		return nil
	case e.scope.Deleting():
		return e.forbiddenWhileDeleting(ctx, id)
	case rancher.IsNotFound(cause) && e.state.Seen && !e.state.CreateSentAt.IsZero() && e.scope.Can(xpv2.ManagementActionCreate):
		return e.replaceMissing(id)
	case rancher.IsNotFound(cause):
		return e.notVisible("Rancher has no cluster with the ID %s; correct the external name or, to create a cluster, %s", id, startAfresh)
	}
	return e.notVisible("Rancher answers 403 for the cluster ID %s: the cluster is gone, or the config's user has no access to it; "+
		"restore that access or, if it is gone and a new one is wanted, %s", id, startAfresh)
}

func (e *external) young() bool { return time.Since(e.state.CreateSentAt) < rightsWindow }

func (e *external) notVisible(format string, args ...any) error {
	err := condition.Failf(v1alpha1.ReasonClusterNotVisible, format, args...)
	e.scope.NotReady(v1alpha1.ReasonClusterNotVisible, err.Error())
	return err
}

func (e *external) forbiddenWhileDeleting(ctx context.Context, id string) error {
	user, err := e.client.User(ctx)
	if err != nil || user == e.state.User {
		return err
	}
	return e.notVisible("Rancher answers 403 for cluster %s, and its user %s has never seen that cluster, so it may still run; go back to a token of %s, "+
		"give this one access, or take Delete out of managementPolicies to leave the cluster", id, user, cmp.Or(e.state.User, "its owner"))
}

// replaceMissing forgets a cluster that we created and that someone deleted, so that it is created again.
func (e *external) replaceMissing(id string) error {
	if remaining := e.memory.absence.remaining("not found", missingWindow); remaining > 0 {
		e.scope.RequeueWithin(remaining)
		return condition.Waitf(v1alpha1.ReasonClusterNotVisible, "Rancher no longer has cluster %s; if that lasts, a new one is created", id)
	}
	e.scope.Warn("ClusterLost", "Cluster "+id+" was deleted in Rancher; creating a new one")
	e.memory.absence.reset()
	meta.RemoveAnnotations(e.cr, meta.AnnotationKeyExternalName)
	e.scope.Unbind()
	e.clearState()
	return condition.Waitf(xpv2.ReasonCreating, "replacing cluster %s, which was deleted in Rancher", id)
}
