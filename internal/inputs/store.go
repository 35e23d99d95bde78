// Package inputs reads what a resource names on the control plane: Secrets, ConfigMaps, configs
// and clusters. Every read is remembered, also of something missing, and a change to it wakes the
// reader. Of Secrets and ConfigMaps that nobody names, only the name and version are held.
package inputs

import (
	"context"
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

// A key names an object. With no name it stands for every object of the kind in the namespace,
// or, if label is set, for those that have a label of that key.
type key struct {
	kind, namespace, name, label string
}

// A Store is shared by all Readers.
type Store struct {
	cache  cache.Cache
	live   client.Reader
	scheme *runtime.Scheme

	activation sync.Mutex

	mu       sync.Mutex
	active   map[string]bool
	readers  map[key]map[*Reader]struct{}
	contents map[key]client.Object
}

// CacheOptions returns the settings that the cache of a Store needs.
func CacheOptions() map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		metadataOf(secretKind):    {Transform: keepIdentity},
		metadataOf(configMapKind): {Transform: keepIdentity},
	}
}

// keepIdentity also drops annotations, where kubectl leaves a copy of the whole content.
func keepIdentity(in any) (any, error) {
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
func NewStore(ctx context.Context, c cache.Cache, live client.Reader, scheme *runtime.Scheme) (*Store, error) {
	s := &Store{
		cache: c, live: live, scheme: scheme,
		active: map[string]bool{}, readers: map[key]map[*Reader]struct{}{}, contents: map[key]client.Object{},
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

// Activate starts to watch one of the provider's kinds, whose CRD must exist. Until then it reads as empty.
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
	// Active first: whoever the first events wake must find the objects.
	s.mu.Lock()
	s.active[kind] = true
	s.mu.Unlock()
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { s.changed(kind, nil, added) },
		UpdateFunc: func(before, after any) { s.changed(kind, before, after) },
		DeleteFunc: func(deleted any) { s.changed(kind, deleted, nil) },
	})
	return errors.Wrapf(err, "cannot watch %ss", kind)
}

func (s *Store) changed(kind string, before, after any) {
	if unknown, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
		before = unknown.Obj
	}
	old, _ := before.(client.Object)
	current, _ := after.(client.Object)
	if old != nil && current != nil && !matters(kind, old, current) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range []client.Object{old, current} {
		if object == nil {
			continue
		}
		named := key{kind: kind, namespace: object.GetNamespace(), name: object.GetName()}
		if content := s.contents[named]; content != nil && (current == nil || content.GetResourceVersion() != current.GetResourceVersion()) {
			delete(s.contents, named)
		}
		s.wake(named)
		s.wake(key{kind: kind, namespace: named.namespace})
		for label := range object.GetLabels() {
			s.wake(key{kind: kind, namespace: named.namespace, label: label})
		}
	}
}

// matters leaves out resyncs, and a config's count of users, which would wake all of them for each newcomer.
func matters(kind string, old, current client.Object) bool {
	if kind == v1alpha1.ProviderConfigKind || kind == v1alpha1.ClusterProviderConfigKind {
		return old.GetGeneration() != current.GetGeneration() || old.GetUID() != current.GetUID()
	}
	return old.GetResourceVersion() != current.GetResourceVersion()
}

func (s *Store) wake(k key) {
	for reader := range s.readers[k] {
		reader.wake()
	}
}
