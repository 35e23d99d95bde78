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
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const maxListedKeys = 8

// ErrMissing is wrapped by the error for a Secret, a ConfigMap or a key that the API server says does not exist.
var ErrMissing = errors.New("does not exist")

// Secret returns a Secret of any namespace, which the caller must not change.
// The error for a missing Secret has the severity Waiting, and wraps ErrMissing.
func (r *Reader) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	object, err := r.readContent(ctx, dependency{kind: secretKind, namespace: namespace, name: name})
	secret, _ := object.(*corev1.Secret)
	return secret, err
}

// SecretData returns the keys of a Secret in the reader's namespace, which the caller must not change.
func (r *Reader) SecretData(ctx context.Context, name string) (map[string][]byte, error) {
	secret, err := r.Secret(ctx, r.namespace, name)
	if err != nil {
		return nil, err
	}
	return secret.Data, nil
}

// ConfigMapData returns the keys, text and binary, of a ConfigMap in the reader's namespace, which the caller must not change.
func (r *Reader) ConfigMapData(ctx context.Context, name string) (map[string][]byte, error) {
	return r.ConfigMapDataIn(ctx, r.namespace, name)
}

// ConfigMapDataIn is ConfigMapData for any namespace.
func (r *Reader) ConfigMapDataIn(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	configMap, err := r.readContent(ctx, dependency{kind: configMapKind, namespace: namespace, name: name})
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
// The label must be one that stripMetadata keeps.
func (r *Reader) SecretsLabelled(ctx context.Context, namespace, label, value string) ([]*corev1.Secret, error) {
	found, err := r.FindIn(ctx, secretKind, namespace, labelQuery(label, value), nil)
	if err != nil {
		return nil, err
	}
	return r.secretsNamed(ctx, namespace, namesOf(found))
}

// SecretNamesOwnedBy returns the names of the Secrets in the reader's namespace that are labelled with an owner's ID, and reads none of them.
func (r *Reader) SecretNamesOwnedBy(ctx context.Context, ownerID string) ([]string, error) {
	found, err := r.Find(ctx, secretKind, labelQuery(ownership.LabelOwnerID, ownerID), nil)
	return namesOf(found), err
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
	_ = r.track(dep) // The read before the write has tracked it.
	secret.ManagedFields = nil
	r.store.cacheContent(dep, secret)
	// The cache may have no room for it.
	r.store.budget.replace(&r.account, dep, secret)
}

// readContent returns a Secret or ConfigMap, and fetches it only if it is not cached or the watch has seen
// a newer version. It reports an object as missing only when the API server says so.
func (r *Reader) readContent(ctx context.Context, dep dependency) (client.Object, error) {
	if err := r.track(dep); err != nil {
		return nil, err
	}
	return r.hold(ctx, dep, func() (client.Object, error) {
		if object := r.current(ctx, dep); object != nil {
			return object, nil
		}
		done, err := r.admitFetch(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
		// Another reconcile may have fetched it meanwhile.
		if object := r.current(ctx, dep); object != nil {
			return object, nil
		}
		object, err := r.fetch(ctx, dep)
		if err == nil {
			r.store.cacheContent(dep, object)
		}
		return object, err
	})
}

// current returns the copy of an object that the cache or this reconcile holds, or nil if that is outdated.
func (r *Reader) current(ctx context.Context, dep dependency) client.Object {
	watched := metadataOf(dep.kind)
	if r.store.cache.Get(ctx, client.ObjectKey{Namespace: dep.namespace, Name: dep.name}, watched) != nil {
		return nil
	}
	object := r.store.contents.get(dep)
	if held := r.store.budget.latest(&r.account, dep); held != nil && (object == nil || !notOlder(object.GetResourceVersion(), held.GetResourceVersion())) {
		object = held
	}
	if object == nil || !notOlder(object.GetResourceVersion(), watched.ResourceVersion) {
		return nil
	}
	return object
}

// fetch reads a Secret or ConfigMap from the API server. The error for a missing one wraps ErrMissing.
func (r *Reader) fetch(ctx context.Context, dep dependency) (client.Object, error) {
	var object client.Object = &corev1.Secret{}
	if dep.kind == configMapKind {
		object = &corev1.ConfigMap{}
	}
	err := GetLive(ctx, r.store.apiReader, client.ObjectKey{Namespace: dep.namespace, Name: dep.name}, object)
	if apierrors.IsNotFound(err) {
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForInput, "%s %w", r.describe(dep), ErrMissing)
	}
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot read %s", r.describe(dep))
	}
	if configMap, ok := object.(*corev1.ConfigMap); ok {
		object = onlyKeys(configMap)
	}
	object.SetManagedFields(nil)
	return r.store.contents.shared(dep, object), nil
}

// onlyKeys returns a ConfigMap's version, and all its keys as binary ones, so that no later read has to copy them.
func onlyKeys(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	data := make(map[string][]byte, len(configMap.Data)+len(configMap.BinaryData))
	maps.Copy(data, configMap.BinaryData)
	for dataKey, text := range configMap.Data {
		data[dataKey] = []byte(text)
	}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{ResourceVersion: configMap.ResourceVersion}, BinaryData: data}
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.readers[dep]) > 0 {
		s.contents.put(dep, content)
	}
}
