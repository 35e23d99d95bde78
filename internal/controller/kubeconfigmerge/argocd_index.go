package kubeconfigmerge

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// clusterSecrets lets a merge read, of all of Argo CD's cluster Secrets, only its own and those that may clash with them.
var clusterSecrets = &inputs.SecretIndex{
	Label: argocd.LabelSecretType, Value: argocd.SecretTypeCluster,
	Keys: func(secret *corev1.Secret) []string {
		return append(claimKeys(secret), ownerKey(secret.Annotations[ownership.AnnotationOwner]))
	},
}

func ownerKey(mark string) string    { return "owner " + mark }
func nameKey(name string) string     { return "name " + name }
func serverKey(server string) string { return "server " + argocd.CanonicalServer(server) }

func claimKeys(secret *corev1.Secret) []string {
	return []string{nameKey(string(secret.Data[argocd.KeyName])), serverKey(string(secret.Data[argocd.KeyServer]))}
}

// readCachedRegistry returns a registry whose only foreign Secrets are those with a server or name that the merge has
// or may want. That is enough to tell that nothing is to be added: before it adds a server, sync lists them all.
func (r registrar) readCachedRegistry(ctx context.Context, namespace string, wanted []string) (*registry, error) {
	keys := append([]string{ownerKey(r.scope.Mark().String())}, wanted...)
	list := func(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
		if label == clusterSecrets.Label {
			return r.store.listByKey(ctx, namespace, keys)
		}
		return r.store.listCached(ctx, namespace, label, value)
	}
	own, err := list(ctx, namespace, ownership.LabelOwnerID, r.scope.Mark().ID())
	if err != nil {
		return nil, err
	}
	for _, secret := range own {
		keys = append(keys, claimKeys(secret)...)
	}
	return r.readRegistry(ctx, list, namespace)
}

// wantedKeys returns the names and servers that a merge's sources would claim. A lost Secret is rebuilt from the merged kubeconfig.
func (r registrar) wantedKeys(sources []source, merged mergedKubeconfig) []string {
	var keys []string
	names := registry{owner: r.scope.Mark()}
	for _, s := range sources {
		if keys = append(keys, nameKey(names.clusterName(s.name))); s.config != nil {
			keys = append(keys, serverKey(s.config.Parts().Server))
		}
	}
	for name, entry := range merged.entries {
		if keys = append(keys, nameKey(names.clusterName(name))); entry.Config != nil {
			keys = append(keys, serverKey(entry.Config.Parts().Server))
		}
	}
	return keys
}

func (s controlPlaneStore) listByKey(ctx context.Context, namespace string, keys []string) ([]*corev1.Secret, error) {
	return s.scope.Reader.SecretsByKey(ctx, namespace, clusterSecrets, keys...)
}
