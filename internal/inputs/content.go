package inputs

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const maxListedKeys = 8

// ErrMissing is in the error for a Secret, a ConfigMap or a key that the API server says does not exist.
var ErrMissing = errors.New("does not exist")

// Secret returns a Secret of any namespace, which the caller must not change.
// One that does not exist gives a waiting error with ErrMissing.
func (r *Reader) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	return readContent(ctx, r, key{kind: secretKind, namespace: namespace, name: name}, &corev1.Secret{})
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
	configMap, err := readContent(ctx, r, key{kind: configMapKind, namespace: r.namespace, name: name}, &corev1.ConfigMap{})
	if err != nil {
		return nil, err
	}
	data := make(map[string][]byte, len(configMap.Data)+len(configMap.BinaryData))
	maps.Copy(data, configMap.BinaryData)
	for k, text := range configMap.Data {
		data[k] = []byte(text)
	}
	return data, nil
}

// SecretKey returns one key of a Secret. A missing Secret or key gives a waiting error with ErrMissing.
func (r *Reader) SecretKey(ctx context.Context, namespace, name, dataKey string) ([]byte, error) {
	secret, err := r.Secret(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return Pick(secret.Data, r.DescribeSecret(namespace, name), dataKey)
}

// Pick returns one key of the data of the object that is described. A missing one gives a waiting error with ErrMissing.
func Pick(data map[string][]byte, described, dataKey string) ([]byte, error) {
	if value, ok := data[dataKey]; ok {
		return value, nil
	}
	if len(data) > 0 && len(data) <= maxListedKeys {
		described += ", which has " + strings.Join(slices.Sorted(maps.Keys(data)), ", ")
	}
	return nil, condition.Waitf(v1alpha1.ReasonWaitingForInput, "key %q %w in %s", dataKey, ErrMissing, described)
}

// SecretsLabelled returns the Secrets of a namespace that have a label, sorted by name.
// Only the provider's own labels and Argo CD's can be asked for.
func (r *Reader) SecretsLabelled(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
	r.depend(key{kind: secretKind, namespace: namespace, label: label})
	return r.secretsMatching(ctx, namespace, client.MatchingLabels{label: value})
}

// SecretsOwnedBy returns the Secrets of the reader's namespace that are labelled with an owner's ID. New ones wake nobody.
func (r *Reader) SecretsOwnedBy(ctx context.Context, ownerID string) ([]*corev1.Secret, error) {
	return r.secretsMatching(ctx, r.namespace, client.MatchingFields{ownerIndex: ownerID})
}

func (r *Reader) secretsMatching(ctx context.Context, namespace string, match client.ListOption) ([]*corev1.Secret, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(secretKind + "List"))
	if err := r.store.cache.List(ctx, list, client.InNamespace(namespace), match); err != nil {
		return nil, errors.Wrap(err, "cannot list Secrets")
	}
	var secrets []*corev1.Secret
	for i := range list.Items {
		secret, err := r.Secret(ctx, namespace, list.Items[i].Name)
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

// Wrote tells the reader of a Secret that was just written, so that the next read is not of the version before.
func (r *Reader) Wrote(secret *corev1.Secret) {
	k := key{kind: secretKind, namespace: secret.Namespace, name: secret.Name}
	r.depend(k)
	r.store.remember(k, secret)
}

// readContent fetches an object once for each of its versions. That it is missing is never taken from the cache.
func readContent[T client.Object](ctx context.Context, r *Reader, k key, empty T) (T, error) {
	r.depend(k)
	name, watched := client.ObjectKey{Namespace: k.namespace, Name: k.name}, metadataOf(k.kind)
	if r.store.cache.Get(ctx, name, watched) == nil {
		if content, ok := r.store.remembered(k).(T); ok && notOlder(content.GetResourceVersion(), watched.ResourceVersion) {
			return content, nil
		}
	}
	var none T
	err := r.store.live.Get(ctx, name, empty)
	if apierrors.IsNotFound(err) {
		return none, condition.Waitf(v1alpha1.ReasonWaitingForInput, "%s %w", r.describe(k), ErrMissing)
	}
	if err != nil {
		return none, condition.ControlPlanef(err, "cannot read %s", r.describe(k))
	}
	r.store.remember(k, empty)
	return empty, nil
}

// DescribeSecret names a Secret for a message, with its namespace if that is not the reader's.
func (r *Reader) DescribeSecret(namespace, name string) string {
	return r.describe(key{kind: secretKind, namespace: namespace, name: name})
}

func (r *Reader) describe(k key) string {
	if k.namespace == r.namespace {
		return k.kind + " " + k.name
	}
	return k.kind + " " + k.namespace + "/" + k.name
}

func notOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return version == than || err == nil && order > 0
}

func (s *Store) remembered(k key) client.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.contents[k]
}

func (s *Store) remember(k key, content client.Object) {
	content.SetManagedFields(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.contents[k]; len(s.readers[k]) > 0 && (old == nil || !notOlder(old.GetResourceVersion(), content.GetResourceVersion())) {
		s.contents[k] = content
	}
}
