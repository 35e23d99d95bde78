// Package inputs reads the objects that a resource refers to on the control plane: Secrets, ConfigMaps,
// configs and clusters. It tracks every read, even of a missing object, and triggers a reconcile of the
// resource when that object changes. It caches the content of a Secret or ConfigMap only while a resource
// refers to it; of the others it keeps only the name, the version and a few labels.
package inputs

import (
	"context"
	"reflect"
	"strings"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
	ownerIndex    = "owner"
)

// A dependency is something that a Reader has read. With a name, it is one object. Without, it is every
// object of the kind in the namespace or, if label is set, those that have a label with that key.
type dependency struct {
	kind, namespace, name, label string
}

// A Store holds the watches and the cached content that all Readers share.
type Store struct {
	cache     cache.Cache
	apiReader client.Reader
	scheme    *runtime.Scheme

	// activation serialises Activate, so that each kind gets one event handler.
	activation sync.Mutex

	contents contentCache

	mu      sync.Mutex
	active  map[string]bool
	readers map[dependency]map[*Reader]struct{}
}

// CacheOptions returns the settings that the cache of a Store needs.
func CacheOptions() map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		metadataOf(secretKind):    {Transform: stripMetadata},
		metadataOf(configMapKind): {Transform: stripMetadata},
	}
}

// stripMetadata keeps only the name, the version, and the provider's and Argo CD's labels.
// Annotations must go, because kubectl apply stores a copy of the whole content in one.
func stripMetadata(in any) (any, error) {
	object, ok := in.(*metav1.PartialObjectMetadata)
	if !ok {
		return in, nil
	}
	kept := metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}
	for label, value := range object.Labels {
		if strings.HasPrefix(label, v1alpha1.Group+"/") || strings.HasPrefix(label, "argocd.argoproj.io/") {
			metav1.SetMetaDataLabel(&kept, label, value)
		}
	}
	object.ObjectMeta = kept
	return object, nil
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: kind}}
}

// NewStore returns a Store that watches Secrets and ConfigMaps through a cache made with CacheOptions.
func NewStore(ctx context.Context, c cache.Cache, apiReader client.Reader, scheme *runtime.Scheme) (*Store, error) {
	s := &Store{
		cache: c, apiReader: apiReader, scheme: scheme,
		active: map[string]bool{}, readers: map[dependency]map[*Reader]struct{}{},
	}
	err := c.IndexField(ctx, metadataOf(secretKind), ownerIndex, func(secret client.Object) []string {
		if owner, marked := secret.GetLabels()[ownership.LabelOwnerID]; marked {
			return []string{owner}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot index Secrets")
	}
	for _, kind := range []string{secretKind, configMapKind} {
		if err := s.watch(ctx, kind, metadataOf(kind)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Activate starts to watch one of the provider's kinds, whose CRD must exist. Until then, Readers find no objects of that kind.
func (s *Store) Activate(ctx context.Context, kind string) error {
	s.activation.Lock()
	defer s.activation.Unlock()
	if s.isActive(kind) {
		return nil
	}
	object, err := s.newObject(kind)
	if err != nil {
		return err
	}
	return s.watch(ctx, kind, object)
}

func (s *Store) newObject(kind string) (client.Object, error) {
	object, err := s.scheme.New(v1alpha1.SchemeGroupVersion.WithKind(kind))
	if err != nil {
		return nil, errors.Wrapf(err, "cannot make a %s", kind)
	}
	return object.(client.Object), nil //nolint:forcetypeassert // Every kind of the group has metadata.
}

func (s *Store) isActive(kind string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active[kind]
}

func (s *Store) watch(ctx context.Context, kind string, object client.Object) error {
	informer, err := s.cache.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return errors.Wrapf(err, "cannot watch %ss", kind)
	}
	// Mark the kind active first, so that the reconciles that its first events trigger find the objects.
	s.mu.Lock()
	s.active[kind] = true
	s.mu.Unlock()
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { s.onEvent(kind, nil, added) },
		UpdateFunc: func(before, after any) { s.onEvent(kind, before, after) },
		DeleteFunc: func(deleted any) { s.onEvent(kind, deleted, nil) },
	})
	return errors.Wrapf(err, "cannot watch %ss", kind)
}

// onEvent drops the outdated content of a changed object, and requeues every resource that depends on it.
// before is nil for a creation, and after for a deletion.
func (s *Store) onEvent(kind string, before, after any) {
	if unknown, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
		before = unknown.Obj
	}
	old, _ := before.(client.Object)
	current, _ := after.(client.Object)
	if old != nil && current != nil && !isRelevantUpdate(kind, old, current) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range []client.Object{old, current} {
		if object == nil {
			continue
		}
		named := dependency{kind: kind, namespace: object.GetNamespace(), name: object.GetName()}
		s.contents.dropOutdated(named, current)
		s.requeueReaders(named)
		s.requeueReaders(dependency{kind: kind, namespace: named.namespace})
		for label := range object.GetLabels() {
			s.requeueReaders(dependency{kind: kind, namespace: named.namespace, label: label})
		}
	}
}

// isRelevantUpdate ignores resyncs, and changes to a config's status. The status counts the config's users,
// so each new user would otherwise requeue all the others.
func isRelevantUpdate(kind string, old, current client.Object) bool {
	if kind == v1alpha1.ProviderConfigKind || kind == v1alpha1.ClusterProviderConfigKind {
		return old.GetGeneration() != current.GetGeneration() || old.GetUID() != current.GetUID() || !SameSpec(old, current)
	}
	return old.GetResourceVersion() != current.GetResourceVersion()
}

// SameSpec reports whether two versions of an object have the same spec. Equal generations
// do not show that, because a restored etcd gives out the same generations a second time.
func SameSpec(a, b client.Object) bool {
	specOf := func(object client.Object) reflect.Value { return reflect.ValueOf(object).Elem().FieldByName("Spec") }
	return !specOf(a).IsValid() || reflect.DeepEqual(specOf(a).Interface(), specOf(b).Interface())
}

// Refresh drops the cached content of a kind, and requeues every resource that depends on an object of it.
// Call it when the kind is listed again, because after a restore of etcd versions no longer tell what has changed.
func (s *Store) Refresh(kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dep := range s.readers {
		if dep.kind == kind {
			s.contents.drop(dep)
			s.requeueReaders(dep)
		}
	}
}

func (s *Store) requeueReaders(dep dependency) {
	for reader := range s.readers[dep] {
		reader.requeue()
	}
}
