package kubeconfigmerge

import (
	"cmp"
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// parallelReads shortens a first pass, which fetches every source's Secret.
const parallelReads = 16

// readSources fails only if a selector's matches are unknown. Other trouble is noted on its source.
func (e *external) readSources(ctx context.Context) ([]source, error) {
	var sources []source
	var reads []func(*source)
	for position, spec := range e.merge.Spec.ForProvider.Sources {
		add := func(kind, name string, read func(*source)) {
			sources = append(sources, source{origin: originOf(spec, kind, name), name: cmp.Or(spec.Name, name), position: position, spec: spec})
			reads = append(reads, read)
			e.scope.Hidden().Allow(name, cmp.Or(spec.Name, name))
		}
		switch {
		case spec.SecretRef != nil:
			add(secretKind, spec.SecretRef.Name, func(s *source) { e.readSecret(ctx, s) })
		case spec.Ref != nil:
			add(spec.Ref.Kind, spec.Ref.Name, func(s *source) { e.readRef(ctx, s) })
		case spec.Selector != nil:
			matches, err := e.scope.Clusters.Select(ctx, e.merge, *spec.Selector)
			if err != nil {
				return nil, err
			}
			for _, cluster := range matches {
				add(cluster.Kind, cluster.Object.GetName(), func(s *source) { e.readCluster(ctx, s, cluster) })
			}
		}
	}
	workqueue.ParallelizeUntil(ctx, parallelReads, len(reads), func(i int) { reads[i](&sources[i]) })
	return sources, ctx.Err()
}

func (e *external) readRef(ctx context.Context, s *source) {
	cluster, err := e.scope.Clusters.Cluster(ctx, clusterref.IDOf(*s.spec.Ref))
	if s.err, s.absent = err, errors.Is(err, clusterref.ErrClusterGone); err == nil {
		e.readCluster(ctx, s, cluster)
	}
}

func (s source) options() kubeconfig.Options {
	return kubeconfig.Options{Context: s.spec.Context, Server: s.spec.Server, AllowExec: s.spec.AllowExec}
}

func (e *external) readSecret(ctx context.Context, s *source) {
	ref := *s.spec.SecretRef
	if s.err = e.refuseOwnResult(ref); s.err != nil {
		return
	}
	secret, err := e.scope.Reader.Secret(ctx, e.merge.Namespace, ref.Name)
	if s.err = err; err != nil {
		return
	}
	s.found, s.labels = true, secret.Labels
	target, err := e.scope.Clusters.SecretTarget(ctx, e.merge.Namespace, ref, s.options())
	switch s.err = err; {
	case err == nil:
		s.config, s.err = target.Kubeconfig, e.health(target)
	case errors.Is(err, kubeconfig.ErrExec):
		s.err = fmt.Errorf("%w, or set allowExec on the source to copy the entry as data", err)
	}
}

func (e *external) readCluster(ctx context.Context, s *source, cluster clusterref.Cluster) {
	s.found, s.labels, s.deleting = true, cluster.Object.GetLabels(), meta.WasDeleted(cluster.Object)
	target, err := e.scope.Clusters.ClusterTarget(ctx, cluster, s.options())
	if s.err = reconciler.Classify(err); err == nil {
		s.config, s.err = target.Kubeconfig, e.health(target)
		return
	}
	// A cluster that is asleep is not dialled, but its credential is still renewed.
	if _, reason := condition.Of(err); reason == v1alpha1.ReasonClusterAsleep {
		if data, err := e.scope.Clusters.PublishedKubeconfig(ctx, cluster); err == nil {
			s.config, _ = kubeconfig.Load(data, s.options()) // What is wrong with it is reported once the cluster wakes.
		}
	}
}

// health returns what the latest probe found. The merge is woken when that changes.
func (e *external) health(target clusterref.Target) error {
	if target.Kubeconfig.UsesExec() {
		return nil
	}
	cluster, err := e.scope.Remote.Connect(target.Access)
	if err == nil {
		_, err = cluster.Health()
	}
	return reconciler.Classify(err)
}

func (e *external) readBase(ctx context.Context) base {
	spec := e.merge.Spec.ForProvider.Base
	if spec == nil {
		return base{file: &kubeconfig.File{}}
	}
	if err := e.refuseOwnResult(spec.SecretRef); err != nil {
		return base{err: errors.Wrap(err, "cannot use the base")}
	}
	key := cmp.Or(spec.SecretRef.Key, clusterref.KubeconfigKey)
	data, err := e.scope.Reader.SecretKey(ctx, e.merge.Namespace, spec.SecretRef.Name, key)
	if err != nil {
		return base{err: errors.Wrap(err, "cannot read the base")}
	}
	file, err := kubeconfig.Parse(data)
	if err != nil {
		return base{err: condition.Failf(v1alpha1.ReasonInvalidKubeconfig, "cannot use the base in Secret %s key %s: %w", spec.SecretRef.Name, key, err)}
	}
	return base{file: file}
}

func (e *external) refuseOwnResult(ref v1alpha1.KeyReference) error {
	if own := e.merge.GetWriteConnectionSecretToReference(); own != nil && own.Name == ref.Name {
		return condition.Failf(v1alpha1.ReasonInvalidReference, "Secret %s is this merge's own result; name another in writeConnectionSecretToRef", ref.Name)
	}
	return nil
}

func (e *external) finder(ctx context.Context) finder {
	return func(kind, name string) (metav1.Object, error) {
		cluster, err := e.scope.Clusters.Cluster(ctx, clusterref.ID{Kind: kind, Name: name})
		if errors.Is(err, clusterref.ErrClusterGone) {
			return nil, nil //nolint:nilnil // An absence is an answer.
		}
		return cluster.Object, err
	}
}
