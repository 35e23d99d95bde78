package clusterref

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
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
		return r.Cluster(ctx, IDOf(*ref.Ref))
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
	target := Target{ID: ID{SecretKind, ref.Name}}
	err = r.load(&target, data, options, source, described)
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
	target := Target{ID: cluster.ID(), Cluster: &cluster}
	if err := r.load(&target, data, options, cluster.Source(), "the connection secret of "+cluster.String()); err != nil {
		return Target{}, err
	}
	if route := r.hooks[cluster.Kind].Route; route != nil {
		err = route(ctx, r, &target)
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
	return marked && meta.WasDeleted(c.Object) && c.ID() == ID{mark.Kind, mark.Name}
}

// markOf returns the owner mark of a Secret, if that names a resource of its own namespace.
func markOf(secret metav1.Object) (ownership.Mark, bool) {
	mark, ok := ownership.ParseMark(secret.GetAnnotations()[ownership.AnnotationOwner])
	return mark, ok && mark.Namespace == secret.GetNamespace()
}

// load parses data into target, and has its credentials redacted from messages. source identifies
// the connection, and described says in errors where the kubeconfig is.
func (r *Resolver) load(target *Target, data []byte, options kubeconfig.Options, source, described string) error {
	invalid := func(err error) error {
		return condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot use the kubeconfig in %s: %w", described, err)
	}
	config, err := r.kubeconfigs.load(r.Namespace(), data, options)
	if errors.Is(err, errTooManyContexts) {
		return condition.Failf(v1alpha1.ReasonLimitExceeded, "cannot use the kubeconfig in %s: %w", described, err)
	}
	if err != nil {
		return invalid(err)
	}
	r.Redact(config.Secrets()...)
	if options.Context != "" {
		source += " context " + options.Context
	}
	if options.Server != "" {
		source += " server " + options.Server
	}
	target.Kubeconfig = config
	target.Access = remote.Access{Source: source, Fingerprint: config.Fingerprint(), REST: func() (*rest.Config, error) {
		settings, err := config.REST()
		if err != nil {
			return nil, invalid(err)
		}
		return settings, nil
	}}
	return nil
}
