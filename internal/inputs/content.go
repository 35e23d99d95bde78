package inputs

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const maxListedKeys = 8

// ErrMissing is wrapped by the error for a Secret, a ConfigMap or a key that the API server says does not exist.
var ErrMissing = errors.New("does not exist")

// Secret returns a Secret of any namespace, which the caller must not change.
// The error for a missing Secret has the severity Waiting, and wraps ErrMissing.
func (r *Reader) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return readContent(ctx, r, dependency{kind: secretKind, namespace: namespace, name: name}, &corev1.Secret{})
}

// SecretData returns the keys of a Secret in the reader's namespace, which the caller must not change.
func (r *Reader) SecretData(ctx context.Context, name string) (map[string][]byte, error) {
	secret, err := r.Secret(ctx, r.namespace, name)
	if err != nil {
		return nil, err
	}
	return secret.Data, nil
}

// ConfigMapData returns the keys, text and binary, of a ConfigMap in the reader's namespace.
func (r *Reader) ConfigMapData(ctx context.Context, name string) (map[string][]byte, error) {
	configMap, err := readContent(ctx, r, dependency{kind: configMapKind, namespace: r.namespace, name: name}, &corev1.ConfigMap{})
	if err != nil {
		return nil, err
	}
	return keysOf(configMap), nil
}

// SecretKey returns one key of a Secret. The error for a missing Secret or key has the severity Waiting, and wraps ErrMissing.
func (r *Reader) SecretKey(ctx context.Context, namespace, name, dataKey string) ([]byte, error) {
	secret, err := r.Secret(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return LookupKey(secret.Data, r.DescribeSecret(namespace, name), dataKey)
}

// LookupKey returns the value of one key in data. described names the data's Secret or ConfigMap in messages.
// The error for a missing key has the severity Waiting, and wraps ErrMissing.
func LookupKey(data map[string][]byte, described, dataKey string) ([]byte, error) {
	if value, ok := data[dataKey]; ok {
		return value, nil
	}
	if len(data) > 0 && len(data) <= maxListedKeys {
		described += ", which has " + strings.Join(slices.Sorted(maps.Keys(data)), ", ")
	}
	return nil, condition.Waitf(v1alpha1.ReasonWaitingForInput, "key %q %w in %s", dataKey, ErrMissing, described)
}

// SecretsLabelled returns the Secrets of a namespace that have a label, sorted by name.
// The label must be the provider's or Argo CD's, as the cache keeps no others.
func (r *Reader) SecretsLabelled(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
	found, err := r.findIn(ctx, secretKind, namespace, labelQuery(label, value), nil)
	if err != nil {
		return nil, err
	}
	return r.secretsNamed(ctx, namespace, namesOf(found))
}

// SecretsOwnedBy returns the Secrets of the reader's namespace that are labelled with an owner's ID.
// The creation of another such Secret does not trigger a reconcile.
func (r *Reader) SecretsOwnedBy(ctx context.Context, ownerID string) ([]*corev1.Secret, error) {
	found, err := r.store.find(ctx, secretKind, r.namespace, labelQuery(ownership.LabelOwnerID, ownerID))
	if err != nil {
		return nil, err
	}
	return r.secretsNamed(ctx, r.namespace, namesOf(found))
}

func (r *Reader) secretsNamed(ctx context.Context, namespace string, names []string) ([]*corev1.Secret, error) {
	var secrets []*corev1.Secret
	for _, name := range names {
		secret, err := r.Secret(ctx, namespace, name)
		if errors.Is(err, ErrMissing) {
			continue
		}
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, secret)
	}
	slices.SortFunc(secrets, func(a, b *corev1.Secret) int { return strings.Compare(a.Name, b.Name) })
	return secrets, nil
}

// RecordWrite caches a Secret that the caller has just written, so that the next read does not return the previous version.
func (r *Reader) RecordWrite(secret *corev1.Secret) {
	dep := dependency{kind: secretKind, namespace: secret.Namespace, name: secret.Name}
	r.track(dep)
	r.store.cacheContent(dep, secret)
}

// readContent returns a Secret or ConfigMap, and fetches it only if the watch has seen a newer version than
// the cached one. It reports an object as missing only when the API server says so.
func readContent[T client.Object](ctx context.Context, r *Reader, dep dependency, empty T) (T, error) {
	r.track(dep)
	name, watched := client.ObjectKey{Namespace: dep.namespace, Name: dep.name}, metadataOf(dep.kind)
	if r.store.cache.Get(ctx, name, watched) == nil {
		if content, ok := r.store.contents.get(dep).(T); ok && notOlder(content.GetResourceVersion(), watched.ResourceVersion) {
			return content, nil
		}
	}
	if err := r.fetch(ctx, dep, empty); err != nil {
		var none T
		return none, err
	}
	r.store.cacheContent(dep, empty)
	return empty, nil
}

// fetch reads a Secret or ConfigMap from the API server. The error for a missing one wraps ErrMissing.
func (r *Reader) fetch(ctx context.Context, dep dependency, into client.Object) error {
	err := GetLive(ctx, r.store.apiReader, client.ObjectKey{Namespace: dep.namespace, Name: dep.name}, into)
	if apierrors.IsNotFound(err) {
		return condition.Waitf(v1alpha1.ReasonWaitingForInput, "%s %w", r.describe(dep), ErrMissing)
	}
	if err != nil {
		return condition.ControlPlanef(err, "cannot read %s", r.describe(dep))
	}
	return nil
}

// DescribeSecret names a Secret for a message, with its namespace if that is not the reader's.
func (r *Reader) DescribeSecret(namespace, name string) string {
	return r.describe(dependency{kind: secretKind, namespace: namespace, name: name})
}

func (r *Reader) describe(dep dependency) string {
	if dep.namespace == r.namespace {
		return dep.kind + " " + dep.name
	}
	return dep.kind + " " + dep.namespace + "/" + dep.name
}

func notOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return version == than || err == nil && order > 0
}

// cacheContent keeps content if a Reader depends on it and it is newer than what is cached.
func (s *Store) cacheContent(dep dependency, content client.Object) {
	content.SetManagedFields(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readers[dep]) > 0 {
		s.contents.put(dep, content)
	}
}
