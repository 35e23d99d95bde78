package kubeconfigmerge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// parallelReads speeds up the first reconcile, which fetches every source's Secret.
const parallelReads = 16

// controlPlaneInputs is the inputReader of the running provider.
type controlPlaneInputs struct {
	scope *reconciler.Scope
	merge *v1alpha1.KubeconfigMerge
	cache *kubeconfig.Cache
}

func (in controlPlaneInputs) readSources(ctx context.Context) ([]source, error) {
	var sources []source
	var reads []func() error
	for index, spec := range in.merge.Spec.ForProvider.Sources {
		add := func(id clusterref.ID, read func(*source)) {
			i := len(sources)
			sources = append(sources, newSource(index, spec, id))
			reads = append(reads, func() error { read(&sources[i]); return budgetError(sources[i].err) })
			in.scope.Redactor().Allow(id.Name, sources[i].name)
		}
		switch {
		case spec.SecretRef != nil:
			add(clusterref.ID{Kind: clusterref.SecretKind, Name: spec.SecretRef.Name}, func(s *source) { in.readSecret(ctx, s) })
		case spec.Ref != nil:
			add(clusterref.IDOf(*spec.Ref, in.merge.Namespace), func(s *source) { in.readRef(ctx, s) })
		case spec.Selector != nil:
			matches, err := in.scope.Clusters.Select(ctx, in.merge, *spec.Selector, in.clusterView())
			if err != nil {
				return nil, err
			}
			for _, cluster := range matches {
				add(cluster.ID(), func(s *source) { in.readCluster(ctx, s, cluster) })
			}
		}
	}
	_, err := parallel.FlatMap(ctx, reads, parallelReads, func(_ context.Context, read func() error) ([]struct{}, error) { return nil, cmp.Or(read(), ctx.Err()) })
	return sources, err
}

// budgetError returns err if it is about the size of all sources together. Such an error fails the whole
// reconcile, because it hits whichever sources happen to be read last. Any other stays with its source.
func budgetError(err error) error {
	if errors.Is(err, inputs.ErrReadLimit) || errors.Is(err, inputs.ErrBusy) {
		return err
	}
	return nil
}

func (in controlPlaneInputs) reserve(ctx context.Context, data []byte) error {
	return in.scope.Reader.Reserve(ctx, kubeconfig.Footprint(data))
}

// clusterView is what the merge uses of a cluster resource. Only Argo CD's Secrets get its labels.
func (in controlPlaneInputs) clusterView() *inputs.View {
	if in.merge.Spec.ForProvider.ArgoCD != nil {
		return clusterref.LabelledAccessView
	}
	return clusterref.AccessView
}

func (in controlPlaneInputs) readRef(ctx context.Context, s *source) {
	cluster, err := in.scope.Clusters.ClusterView(ctx, s.From, in.clusterView())
	if err != nil {
		s.err, s.gone = err, errors.Is(err, clusterref.ErrClusterGone)
		return
	}
	in.readCluster(ctx, s, cluster)
}

func (in controlPlaneInputs) readSecret(ctx context.Context, s *source) {
	ref := *s.spec.SecretRef
	if s.err = in.checkNotOwnSecret(ref); s.err != nil {
		return
	}
	secret, err := in.scope.Reader.Secret(ctx, in.merge.Namespace, ref.Name)
	if s.err = err; err != nil {
		return
	}
	s.found, s.labels = true, secret.Labels
	target, err := in.scope.Clusters.SecretTarget(ctx, in.merge.Namespace, ref, s.loadOptions())
	switch s.err = err; {
	case err == nil:
		s.config, s.err = target.Kubeconfig, in.health(target)
	case errors.Is(err, kubeconfig.ErrExec):
		s.err = fmt.Errorf("%w, or set allowExec on the source to copy the entry as data", err)
	}
}

func (in controlPlaneInputs) readCluster(ctx context.Context, s *source, cluster clusterref.Cluster) {
	s.found, s.labels, s.deleting = true, cluster.Object.GetLabels(), meta.WasDeleted(cluster.Object)
	target, err := in.scope.Clusters.ClusterTarget(ctx, cluster, s.loadOptions())
	if s.err = reconciler.Classify(err); err == nil {
		s.config, s.err = target.Kubeconfig, in.health(target)
		return
	}
	// A hibernated or paused cluster is not probed, but its renewed credential must still be published.
	if _, reason := condition.SeverityAndReason(err); reason == v1alpha1.ReasonClusterAsleep {
		if data, err := in.scope.Clusters.PublishedKubeconfig(ctx, cluster); err == nil {
			s.config, _ = kubeconfig.Load(data, s.loadOptions()) // An error is reported once the cluster runs again.
		}
	}
}

// health returns the error of the target's latest probe. A change in health triggers a reconcile.
func (in controlPlaneInputs) health(target clusterref.Target) error {
	if target.Kubeconfig.UsesExec() {
		return nil
	}
	cluster, err := in.scope.Remote.Connect(target.Access)
	if err == nil {
		_, err = cluster.HealthOf(target.Access)
	}
	return reconciler.Classify(err)
}

func (in controlPlaneInputs) readBase(ctx context.Context) base {
	spec := in.merge.Spec.ForProvider.Base
	if spec == nil {
		return base{file: &kubeconfig.File{}}
	}
	if err := in.checkNotOwnSecret(spec.SecretRef); err != nil {
		return base{err: errors.Wrap(err, "cannot use the base")}
	}
	key := cmp.Or(spec.SecretRef.Key, clusterref.KubeconfigKey)
	data, err := in.scope.Reader.SecretKey(ctx, in.merge.Namespace, spec.SecretRef.Name, key)
	if err == nil {
		err = in.reserve(ctx, data)
	}
	if err != nil {
		return base{err: errors.Wrap(err, "cannot read the base")}
	}
	file, err := in.cache.ParseBase(data)
	if err != nil {
		return base{err: condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot use the base in Secret %s key %s: %w", spec.SecretRef.Name, key, err)}
	}
	in.scope.Reader.Redact(file.Secrets()...)
	return base{file: file}
}

// checkNotOwnSecret fails if an input is the Secret that the merge itself writes.
func (in controlPlaneInputs) checkNotOwnSecret(ref v1alpha1.KeyReference) error {
	if own := in.merge.GetWriteConnectionSecretToReference(); own != nil && own.Name == ref.Name {
		return condition.Failf(v1alpha1.ReasonInvalidReference, "Secret %s is this merge's own result; name another in writeConnectionSecretToRef", ref.Name)
	}
	return nil
}

func (in controlPlaneInputs) findCluster(ctx context.Context, id clusterref.ID) (metav1.Object, error) {
	cluster, err := in.scope.Clusters.ClusterView(ctx, id, clusterref.LabelledAccessView)
	if errors.Is(err, clusterref.ErrClusterGone) {
		return nil, nil //nolint:nilnil // A missing cluster is no error.
	}
	return cluster.Object, err
}

func (in controlPlaneInputs) findPreviousSecret(ctx context.Context) (*corev1.Secret, error) {
	owned, err := in.scope.Reader.SecretsOwnedBy(ctx, in.scope.Mark().ID())
	for _, secret := range slices.Backward(owned) {
		if secret.Type == resource.SecretTypeConnection {
			return secret, nil
		}
	}
	return nil, err
}
