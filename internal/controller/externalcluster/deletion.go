package externalcluster

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const defaultGracePeriod = time.Minute

var errReplaced = errors.New("another cluster has taken its address")

// observeDeletion advances a deletion through its three steps: wait for the cluster's users to clean up,
// delete the Nodes, and wait for the grace period. It reports Exists while Delete has Nodes to delete.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	policy := ptr.Deref(e.resource.Spec.ForProvider.OnDelete, v1alpha1.ExternalClusterDeletion{})
	policy.DeleteNodes = policy.DeleteNodes && e.scope.Can(xpv2.ManagementActionDelete)
	saved, err := loadRecord(e.resource)
	if err != nil {
		return reconciler.Observation{}, err
	}
	users, err := e.scope.Clusters.DeletingUsers(ctx, e.self(), e.scope)
	if err != nil {
		return reconciler.Observation{}, err
	}
	nodesRemain := policy.DeleteNodes && saved.NodesGoneAt.IsZero()
	if len(users) == 0 && !nodesRemain {
		return reconciler.Observation{}, e.awaitGracePeriod(policy, saved)
	}

	if e.cluster, err = e.connectToSavedCluster(ctx, saved.Identity); err == nil && len(users) > 0 {
		return reconciler.Observation{}, users.WaitError()
	}
	if err == nil {
		e.nodesToDelete, err = listNodes(ctx, e.cluster, saved.Identity)
	}
	switch _, reason := condition.SeverityAndReason(err); {
	case reason == v1alpha1.ReasonCannotDeleteNodes:
		return reconciler.Observation{}, err
	case err != nil:
		return e.waitOrAbandon(ctx, err, policy, users, nodesRemain)
	case len(e.nodesToDelete) > 0:
		e.scope.NotReady(xpv2.ReasonDeleting, fmt.Sprintf("waiting for %s to go, such as %s", formatNodeCount(len(e.nodesToDelete)), e.nodesToDelete[0].Name))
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
	if published, _ := e.scope.Secret.Read(ctx); published == nil {
		return nil, sourceErr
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
	if client.IgnoreNotFound(err) != nil {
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

// waitOrAbandon handles a deletion that cannot reach the saved cluster. It abandons the remaining steps at
// once if the cluster was replaced, or if only users remain and the credential is lost for good.
// Otherwise it waits until onDelete.abandonAfter.
func (e *external) waitOrAbandon(ctx context.Context, cause error, policy v1alpha1.ExternalClusterDeletion, users clusterref.Users, nodesRemain bool) (reconciler.Observation, error) {
	var remaining []string
	if len(users) > 0 {
		remaining = append(remaining, "the objects of "+users.String())
	}
	if nodesRemain {
		remaining = append(remaining, "the Nodes")
	}
	leftBehind := strings.Join(remaining, " and ")
	if errors.Is(cause, errReplaced) || (!nodesRemain && e.credentialIsLost(ctx, cause)) {
		e.scope.Warn("Abandoned", fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, leftBehind))
		return reconciler.Observation{}, nil
	}
	return e.scope.WaitOrAbandon(cause, policy.AbandonAfter, leftBehind)
}

// credentialIsLost reports whether the source Secret is missing and cannot be recreated, as its namespace
// is terminating. The provider may not read namespaces, so it finds out by a dry-run create of that Secret.
func (e *external) credentialIsLost(ctx context.Context, cause error) bool {
	if !errors.Is(cause, inputs.ErrMissing) {
		return false
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.resource.Namespace, Name: e.resource.Spec.ForProvider.SecretRef.Name}}
	return apierrors.HasStatusCause(e.scope.Writer().Create(ctx, secret, client.DryRunAll), corev1.NamespaceTerminatingCause)
}
