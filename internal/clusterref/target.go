package clusterref

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// KubeconfigKey is the key of a connection secret's kubeconfig, and the default key of any other.
const KubeconfigKey = "kubeconfig"

// A Target is a cluster together with the credential and settings to connect to it.
type Target struct {
	// ID names the cluster resource or the Secret. It is zero for the provider's own identity.
	ID ID
	// Cluster is nil for a kubeconfig from a plain Secret.
	Cluster *Cluster
	// Kubeconfig is nil for the provider's own identity.
	Kubeconfig *kubeconfig.Config
	Access     remote.Access
}

// Target resolves owner's reference to one cluster. Once owner has a bound-to annotation, a selector
// that matches another cluster is an error. While owner is being deleted, the selector is ignored and
// the bound cluster is used, so that owner can clean up a cluster whose labels have changed.
func (r *Resolver) Target(ctx context.Context, owner resource.Managed, ref v1alpha1.ClusterReference) (Target, error) {
	options := kubeconfig.Options{Context: ref.Context}
	if ref.SecretRef != nil {
		return r.SecretTarget(ctx, r.Namespace(), *ref.SecretRef, options)
	}
	cluster, err := r.referencedCluster(ctx, owner, ref)
	if err != nil {
		return Target{}, err
	}
	return r.ClusterTarget(ctx, cluster, options)
}

func (r *Resolver) referencedCluster(ctx context.Context, owner resource.Managed, ref v1alpha1.ClusterReference) (Cluster, error) {
	if ref.Ref != nil {
		return r.Cluster(ctx, IDOf(*ref.Ref, r.namespace))
	}
	if ref.Selector == nil {
		return Cluster{}, condition.Failf(v1alpha1.ReasonInvalidReference, "set exactly one of ref, secretRef and selector")
	}
	bound, err := ownership.ParseBinding(owner.GetAnnotations()[ownership.AnnotationBoundTo])
	if err != nil {
		return Cluster{}, condition.Failf(v1alpha1.ReasonBoundElsewhere, "%w", err)
	}
	if id, ok := ParseID(bound.Cluster); ok && meta.WasDeleted(owner) {
		return r.Cluster(ctx, id)
	}
	cluster, err := r.SelectOne(ctx, owner, *ref.Selector)
	if err != nil {
		return Cluster{}, err
	}
	if _, err := bound.Extend(ownership.Binding{Cluster: cluster.String()}); err != nil {
		return Cluster{}, condition.Failf(v1alpha1.ReasonBoundElsewhere, "%w", err)
	}
	return cluster, nil
}

// SecretTarget returns the cluster whose kubeconfig is in a Secret.
func (r *Resolver) SecretTarget(ctx context.Context, namespace string, ref v1alpha1.KeyReference, options kubeconfig.Options) (Target, error) {
	dataKey := cmp.Or(ref.Key, KubeconfigKey)
	data, err := r.SecretKey(ctx, namespace, ref.Name, dataKey)
	if err != nil {
		return Target{}, err
	}
	source := SecretKind + "/" + namespace + "/" + ref.Name
	if dataKey != KubeconfigKey {
		source += " key " + dataKey
	}
	described := r.DescribeSecret(namespace, ref.Name) + " key " + dataKey
	target := Target{ID: ID{Kind: SecretKind, Name: ref.Name}}
	principal := func() string { return r.recordedPrincipal(ctx, namespace, ref.Name, data) }
	err = r.load(&target, kubeconfigSource{data, source, described, principal}, options)
	return target, err
}

// ClusterTarget returns the cluster whose kubeconfig a resource has published.
// If the cluster is hibernated or paused, the error has the severity Waiting and the reason ClusterAsleep.
func (r *Resolver) ClusterTarget(ctx context.Context, cluster Cluster, options kubeconfig.Options) (Target, error) {
	if asleep := cluster.Asleep(); asleep != "" {
		return Target{}, condition.Waitf(v1alpha1.ReasonClusterAsleep, "%s", asleep)
	}
	data, err := r.PublishedKubeconfig(ctx, cluster)
	if err != nil {
		return Target{}, err
	}
	return r.routedTarget(ctx, cluster, data, options, func() string {
		return r.recordedPrincipal(ctx, cluster.Object.GetNamespace(), cluster.Object.GetWriteConnectionSecretToReference().Name, data)
	})
}

// OwnTarget returns the Target that a cluster's users get once it has published a kubeconfig, so that it can probe the very connection.
func (r *Resolver) OwnTarget(ctx context.Context, cluster Cluster, data []byte, record renewal.Record) (Target, error) {
	return r.routedTarget(ctx, cluster, data, kubeconfig.Options{}, func() string { return record.Principal })
}

func (r *Resolver) routedTarget(ctx context.Context, cluster Cluster, data []byte, options kubeconfig.Options, principal func() string) (Target, error) {
	target := Target{ID: cluster.ID(), Cluster: &cluster}
	err := r.load(&target, kubeconfigSource{data, cluster.Source(), "the connection secret of " + cluster.String(), principal}, options)
	if route := r.hooks[cluster.Kind].Route; route != nil && err == nil {
		err = withoutDetails(cluster, route(ctx, r.resolverFor(cluster), &target))
	}
	return target, err
}

// Source returns the remote.Access.Source of those who use the cluster's connection secret.
func (c Cluster) Source() string {
	return c.Kind + "/" + c.Object.GetNamespace() + "/" + c.Object.GetName()
}

// PublishedKubeconfig returns the kubeconfig in a cluster resource's connection secret,
// even if the cluster is hibernated or paused.
func (r *Resolver) PublishedKubeconfig(ctx context.Context, cluster Cluster) ([]byte, error) {
	if err := r.checkSharingInEffect(cluster); err != nil {
		return nil, err
	}
	data, err := r.resolverFor(cluster).readPublished(ctx, cluster)
	if err != nil {
		return nil, withoutDetails(cluster, err)
	}
	if err := r.confirmSharing(ctx, cluster, data); err != nil {
		return nil, err
	}
	return data, nil
}

func (r *Resolver) readPublished(ctx context.Context, cluster Cluster) ([]byte, error) {
	ref := cluster.Object.GetWriteConnectionSecretToReference()
	if ref == nil {
		return nil, condition.Failf(v1alpha1.ReasonInvalidReference, "%s publishes no kubeconfig; set its spec.writeConnectionSecretToRef", cluster)
	}
	secret, err := r.Secret(ctx, r.Namespace(), ref.Name)
	if err != nil && !errors.Is(err, inputs.ErrMissing) {
		return nil, err
	}
	if err != nil || !cluster.published(secret) {
		return r.unpublishedKubeconfig(ctx, cluster, ref.Name, err != nil)
	}
	r.retain(SecretKind, secret)
	return secret.Data[KubeconfigKey], nil
}

// published reports whether a Secret holds a kubeconfig that the cluster's resource wrote. Any other may point at another cluster.
func (c Cluster) published(secret *corev1.Secret) bool {
	if len(secret.Data[KubeconfigKey]) == 0 {
		return false
	}
	if metav1.GetControllerOfNoCopy(secret) != nil {
		return metav1.IsControlledBy(secret, c.Object)
	}
	// During a deletion the Secret may have no owner reference, so that the garbage collector leaves it.
	mark, marked := markOf(secret)
	return marked && meta.WasDeleted(c.Object) && c.Kind == mark.Kind && c.Object.GetName() == mark.Name
}

// markOf returns the owner mark of a Secret, if that names a resource of its own namespace.
func markOf(secret metav1.Object) (ownership.Mark, bool) {
	mark, ok := ownership.ParseMark(secret.GetAnnotations()[ownership.AnnotationOwner])
	return mark, ok && mark.Namespace == secret.GetNamespace()
}
