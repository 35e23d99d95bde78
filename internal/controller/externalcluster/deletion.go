package externalcluster

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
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
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	defaultGracePeriod = time.Minute
	// companyWindow is how long a user's deletion may follow the cluster's and still go first.
	// kubectl and the garbage collector delete one object after another.
	companyWindow  = 5 * time.Second
	maxListedUsers = 5
)

var errReplaced = errors.New("another cluster has taken its address")

// observeDeletion takes the steps of a deletion in order: users, Nodes, grace period.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	policy := ptr.Deref(e.resource.Spec.ForProvider.OnDelete, v1alpha1.ExternalClusterDeletion{})
	policy.DeleteNodes = policy.DeleteNodes && e.scope.Can(xpv2.ManagementActionDelete)
	onRecord, err := e.record()
	if err != nil {
		return reconciler.Observation{}, err
	}
	leaving, err := e.leavingUsers(ctx)
	if err != nil {
		return reconciler.Observation{}, err
	}
	nodesRemain := policy.DeleteNodes && onRecord.NodesGoneAt.IsZero()
	if len(leaving) == 0 && !nodesRemain {
		return reconciler.Observation{}, e.awaitGracePeriod(policy, onRecord)
	}

	if e.cluster, err = e.reach(ctx, onRecord.Identity); err == nil && len(leaving) > 0 {
		return reconciler.Observation{}, condition.Waitf(xpv2.ReasonDeleting, "waiting for %s to clean up", listed(leaving))
	}
	if err == nil {
		e.doomed, err = listNodes(ctx, e.cluster, onRecord.Identity)
	}
	switch _, reason := condition.Of(err); {
	case reason == v1alpha1.ReasonCannotDeleteNodes:
		return reconciler.Observation{}, err
	case err != nil:
		return e.stranded(ctx, err, policy, leaving, nodesRemain)
	case len(e.doomed) > 0:
		e.scope.NotReady(xpv2.ReasonDeleting, fmt.Sprintf("waiting for %s to go, such as %s", countOfNodes(len(e.doomed)), e.doomed[0].Name))
		return reconciler.Observation{Exists: true}, nil
	}
	onRecord.NodesGoneAt, onRecord.DeletedBy = time.Now().UTC(), e.resource.UID
	e.scope.Annotate(annotationCluster, onRecord.String())
	return reconciler.Observation{}, e.awaitGracePeriod(policy, onRecord)
}

func (e *external) awaitGracePeriod(policy v1alpha1.ExternalClusterDeletion, onRecord record) error {
	period := ptr.Deref(policy.GracePeriod, metav1.Duration{Duration: defaultGracePeriod}).Duration
	remaining := time.Until(onRecord.NodesGoneAt.Add(period))
	if !policy.DeleteNodes || remaining <= 0 {
		return nil
	}
	e.scope.RequeueWithin(remaining)
	return condition.Waitf(xpv2.ReasonDeleting, "the Nodes are gone; waiting out the grace period of %s", period)
}

// leavingUsers returns the resources that are being deleted and have something on the cluster.
func (e *external) leavingUsers(ctx context.Context) ([]string, error) {
	var leaving []string
	var othersStay bool
	for _, kind := range []string{v1alpha1.ManifestBundleKind, v1alpha1.VClusterKind} {
		empty, _ := e.scheme.New(v1alpha1.SchemeGroupVersion.WithKind(kind + "List"))
		list, ok := empty.(resource.ManagedList)
		if !ok {
			continue
		}
		if err := e.scope.Reader.List(ctx, kind, list); err != nil {
			return nil, err
		}
		for _, user := range list.GetItems() {
			bound, _ := ownership.ParseBinding(user.GetAnnotations()[ownership.AnnotationBoundTo]) // With a damaged one it deletes nothing.
			switch {
			case !e.answersTo(bound.Cluster) || !meta.FinalizerExists(user, managed.FinalizerName):
			case meta.WasDeleted(user):
				leaving = append(leaving, kind+"/"+user.GetName())
			default:
				othersStay = true
			}
		}
	}
	if remaining := time.Until(e.resource.DeletionTimestamp.Add(companyWindow)); othersStay && remaining > 0 {
		e.scope.RequeueWithin(remaining)
		return nil, condition.Waitf(xpv2.ReasonDeleting, "waiting a moment, in case the resources that use this cluster are being deleted too")
	}
	slices.Sort(leaving)
	return leaving, nil
}

// answersTo reports whether a user that is bound to <kind>/<name> reaches this cluster: by the resource or by its connection secret.
func (e *external) answersTo(bound string) bool {
	own := e.resource.GetWriteConnectionSecretToReference()
	return bound == e.self().String() || (own != nil && bound == "Secret/"+own.Name)
}

func (e *external) self() clusterref.Cluster {
	return clusterref.Cluster{Kind: v1alpha1.ExternalClusterKind, Object: e.resource}
}

// reach connects to the cluster on record, with the source's credential or else the published one.
// A deletion may have taken either Secret already.
func (e *external) reach(ctx context.Context, onRecord remote.Identity) (*remote.Cluster, error) {
	try := func(target clusterref.Target, err error) (*remote.Cluster, error) {
		if err != nil {
			return nil, err
		}
		cluster, identity, err := e.probed(target)
		if err != nil {
			return nil, err
		}
		return cluster, checkSame(onRecord, identity)
	}
	target, err := source(ctx, e.scope.Clusters, e.resource)
	cluster, err := try(target, err)
	if err == nil {
		return cluster, e.retireStaleSecret(ctx, target.Kubeconfig)
	}
	if published, _ := e.scope.Secret.Read(ctx); published == nil {
		return nil, err
	}
	cluster, second := try(e.scope.Clusters.ClusterTarget(ctx, e.self(), kubeconfig.Options{}))
	if second == nil || errors.Is(second, remote.ErrConnecting) {
		return cluster, second
	}
	return nil, err
}

// retireStaleSecret deletes a connection secret that a rotation has overtaken and that no longer works.
// It is not written any more, and once it is gone the cluster's users are given the source's credential.
func (e *external) retireStaleSecret(ctx context.Context, current *kubeconfig.Config) error {
	secret, _ := e.scope.Secret.Read(ctx)
	if secret == nil || !metav1.IsControlledBy(secret, e.resource) || bytes.Equal(secret.Data[clusterref.KubeconfigKey], current.Bytes()) {
		return nil
	}
	published, err := e.scope.Clusters.ClusterTarget(ctx, e.self(), kubeconfig.Options{})
	if err == nil {
		_, _, err = e.probed(published)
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

func checkSame(onRecord, found remote.Identity) error {
	switch {
	case onRecord.Same(found):
		return nil
	case onRecord.Address == found.Address:
		return errReplaced
	case onRecord.Address == "":
		return condition.Failf(v1alpha1.ReasonBoundElsewhere, "no cluster is on record, as the annotation %s is missing; restore it, or unset onDelete.deleteNodes", annotationCluster)
	}
	return condition.Failf(v1alpha1.ReasonBoundElsewhere, "the kubeconfig leads to another cluster than the one on record, at %s; restore it", onRecord.Address)
}

func (e *external) stranded(ctx context.Context, cause error, policy v1alpha1.ExternalClusterDeletion, leaving []string, nodesRemain bool) (reconciler.Observation, error) {
	var left []string
	if len(leaving) > 0 {
		left = append(left, "the objects of "+listed(leaving))
	}
	if nodesRemain {
		left = append(left, "the Nodes")
	}
	if errors.Is(cause, errReplaced) || (!nodesRemain && errors.Is(cause, inputs.ErrMissing) && e.namespaceIsTerminating(ctx)) {
		e.scope.Warn("Abandoned", fmt.Sprintf("Let go, as %v. Left behind, if the cluster still runs: %s", cause, strings.Join(left, " and ")))
		return reconciler.Observation{}, nil
	}
	return e.scope.WaitOrAbandon(cause, policy.AbandonAfter, strings.Join(left, " and "))
}

// namespaceIsTerminating says that a missing Secret can never come back. The provider may not read
// namespaces, so it asks whether it could create that Secret.
func (e *external) namespaceIsTerminating(ctx context.Context) bool {
	trial := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.resource.Namespace, Name: e.resource.Spec.ForProvider.SecretRef.Name}}
	return apierrors.HasStatusCause(e.scope.Writer().Create(ctx, trial, client.DryRunAll), corev1.NamespaceTerminatingCause)
}

func listed(names []string) string {
	if more := len(names) - maxListedUsers; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListedUsers], ", "), more)
	}
	return strings.Join(names, ", ")
}
