package externalcluster

import (
	"bytes"
	"context"
	"fmt"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const defaultGracePeriod = time.Minute

var errReplaced = errors.New("another cluster has taken its address")

func (e *external) deletionPolicy() v1alpha1.ExternalClusterDeletion {
	policy := ptr.Deref(e.resource.Spec.ForProvider.OnDelete, v1alpha1.ExternalClusterDeletion{})
	policy.DeleteNodes = policy.DeleteNodes && e.scope.Can(xpv2.ManagementActionDelete)
	return policy
}

// ServeUsers lets the deletion wait for the cluster's users as long as the cluster can be reached, and then until abandonAfter.
func (e *external) ServeUsers(ctx context.Context, users clusterref.Users) error {
	saved, err := loadRecord(e.resource)
	if err != nil {
		return err
	}
	if issuesTokens(e.resource.Spec.ForProvider) {
		// A token may last only minutes, so it is still renewed.
		e.scope.AsIfNotDeleted(func() { _, err = e.connectIssued(ctx, saved.Identity) })
	} else {
		_, err = e.connectToSavedCluster(ctx, saved.Identity)
	}
	if err == nil {
		return nil
	}
	left := "the objects of " + users.String()
	if e.deletionPolicy().DeleteNodes && saved.NodesGoneAt.IsZero() {
		left += " and the Nodes"
	}
	return e.waitOrAbandon(ctx, err, left)
}

// observeDeletion runs once the cluster's users have cleaned up. It reports Exists while
// Delete has Nodes to delete, and then waits for the grace period.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	policy := e.deletionPolicy()
	saved, err := loadRecord(e.resource)
	if err != nil {
		return reconciler.Observation{}, err
	}
	if !policy.DeleteNodes || !saved.NodesGoneAt.IsZero() {
		return reconciler.Observation{}, e.awaitGracePeriod(policy, saved)
	}
	if e.cluster, err = e.connectToSavedCluster(ctx, saved.Identity); err == nil {
		e.nodesToDelete, err = listNodes(ctx, e.cluster, saved.Identity)
	}
	switch {
	case err != nil:
		return reconciler.Observation{}, e.waitOrAbandon(ctx, err, "the Nodes")
	case len(e.nodesToDelete) > 0:
		e.scope.NotReady(xpv2.ReasonDeleting, fmt.Sprintf("waiting for %s to go, such as %s; %s",
			formatNodeCount(len(e.nodesToDelete)), e.nodesToDelete[0].Name, reconciler.HowToOrphan))
		return reconciler.Observation{Exists: true}, nil
	}
	saved.NodesGoneAt, saved.DeletedBy = time.Now().UTC(), e.resource.UID
	e.scope.Annotate(annotationCluster, saved.String())
	return reconciler.Observation{}, e.awaitGracePeriod(policy, saved)
}

// awaitGracePeriod requeues the resource and returns a waiting error until the grace period is over.
func (e *external) awaitGracePeriod(policy v1alpha1.ExternalClusterDeletion, saved record) error {
	period := ptr.Deref(policy.GracePeriod, metav1.Duration{Duration: defaultGracePeriod}).Duration
	remaining := time.Until(saved.NodesGoneAt.Add(period))
	if !policy.DeleteNodes || remaining <= 0 {
		return nil
	}
	e.scope.RequeueWithin(remaining)
	return condition.Waitf(xpv2.ReasonDeleting, "the Nodes are gone; waiting out the grace period of %s", period)
}

func (e *external) self() clusterref.Cluster {
	return clusterref.Cluster{Kind: v1alpha1.ExternalClusterKind, Object: e.resource}
}

// connectToSavedCluster connects to the cluster that has the saved identity. It tries the source's
// credential and then the published one, as either Secret may have been deleted already.
func (e *external) connectToSavedCluster(ctx context.Context, saved remote.Identity) (*remote.Cluster, error) {
	if issuesTokens(e.resource.Spec.ForProvider) {
		return e.connectIssued(ctx, saved)
	}
	try := func(target clusterref.Target, err error) (*remote.Cluster, error) {
		if err != nil {
			return nil, err
		}
		cluster, identity, err := e.connect(target)
		if err != nil {
			return nil, err
		}
		return cluster, checkIdentity(saved, identity)
	}
	target, err := sourceTarget(ctx, e.scope.Clusters, e.resource)
	cluster, sourceErr := try(target, err)
	if sourceErr == nil {
		return cluster, e.deleteStaleConnectionSecret(ctx, target.Kubeconfig)
	}
	cluster, publishedErr := try(e.scope.Clusters.ClusterTarget(ctx, e.self(), kubeconfig.Options{}))
	if publishedErr == nil || errors.Is(publishedErr, remote.ErrConnecting) {
		return cluster, publishedErr
	}
	return nil, sourceErr
}

// deleteStaleConnectionSecret deletes the connection secret if it differs from the source and no longer
// works. A resource that is being deleted does not update that Secret, but once it is gone
// sourceKubeconfig gives the cluster's users the source's credential.
func (e *external) deleteStaleConnectionSecret(ctx context.Context, source *kubeconfig.Config) error {
	secret, _ := e.scope.Secret.Read(ctx)
	if secret == nil || !metav1.IsControlledBy(secret, e.resource) || bytes.Equal(secret.Data[clusterref.KubeconfigKey], source.Bytes()) {
		return nil
	}
	published, err := e.scope.Clusters.ClusterTarget(ctx, e.self(), kubeconfig.Options{})
	if err == nil {
		_, _, err = e.connect(published)
	}
	if err == nil || errors.Is(err, remote.ErrConnecting) {
		return nil
	}
	err = e.scope.Writer().Delete(ctx, secret.DeepCopy(), client.Preconditions{UID: &secret.UID})
	if err != nil && !remote.IsMissing(err, secret.Name) {
		return condition.ControlPlanef(err, "cannot delete the outdated connection secret %s", secret.Name)
	}
	return nil
}

// checkIdentity fails unless found is the saved cluster. It returns errReplaced for another cluster at the same address.
func checkIdentity(saved, found remote.Identity) error {
	switch {
	case saved.Same(found):
		return nil
	case saved.Address == found.Address:
		return errReplaced
	case saved.Address == "":
		return condition.Failf(v1alpha1.ReasonBoundElsewhere, "no cluster is on record, as the annotation %s is missing; restore it, or unset onDelete.deleteNodes", annotationCluster)
	}
	return condition.Failf(v1alpha1.ReasonBoundElsewhere, "the kubeconfig leads to another cluster than the one on record, at %s; restore it", saved.Address)
}

// waitOrAbandon handles a deletion that cannot reach the saved cluster, or that the cluster refuses.
// It abandons the remaining steps at once if the cluster was replaced.
func (e *external) waitOrAbandon(ctx context.Context, cause error, left string) error {
	if errors.Is(cause, errReplaced) {
		e.scope.Abandon(ctx, fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, left))
	} else if err := e.scope.WaitOrAbandon(ctx, cause, e.deletionPolicy().AbandonAfter, left); err != nil {
		return err
	}
	e.abandoned = true
	ranchertoken.WarnNotRevoked(ctx, e.scope, e.revokeRancherTokens(ctx))
	return nil
}

// revokeAtDeletion is the last step, since the others need the token.
func (e *external) revokeAtDeletion(ctx context.Context) error {
	if e.abandoned {
		return nil
	}
	if err := e.revokeRancherTokens(ctx); err != nil {
		return e.scope.WaitOrAbandon(ctx, errors.Wrap(err, "cannot revoke the token"), e.deletionPolicy().AbandonAfter, "a token in Rancher, which works until it expires")
	}
	return nil
}
