// Package inputs reads the objects that a resource refers to on the control plane: Secrets, ConfigMaps,
// configs and clusters. It tracks every read, even of a missing object, and triggers a reconcile of the resource
// when the part that it uses changes. Neither a query nor an event takes longer for objects or readers that it does
// not concern. It caches the content of a Secret or ConfigMap only while a resource refers to it; of the
// others it keeps only the name, the version and a few labels.
package inputs

import (
	"cmp"
	"context"
	"reflect"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
)

// A dependency is something that a Reader has read: the object of a name, or else the result of a query.
type dependency struct {
	kind, namespace, name string
	// query is the key of a Query or, with index, the digest of one of that index's keys.
	query string
	view  *View
	index *SecretIndex
}

// A watchedKind is the informer of a kind, with an empty object of it.
type watchedKind struct {
	informer indexedInformer
	example  client.Object
}

type indexedInformer interface {
	cache.Informer
	GetIndexer() toolscache.Indexer
}

// A Store holds the watches and the cached content that all Readers share.
type Store struct {
	cache     cache.Cache
	apiReader client.Reader
	scheme    *runtime.Scheme
	indexers  []Indexer

	// activation serialises Activate, so that each kind gets one event handler.
	activation sync.Mutex

	contents contentCache
	budget   budget

	mu      sync.Mutex
	active  map[string]*watchedKind
	readers map[dependency]map[*Reader]struct{}
	terms   termTable
	// trackedBytes is what the dependencies of each namespace's readers take beyond their free part.
	trackedBytes map[string]int
	// keyTables is keyed by namespace.
	keyTables map[string]map[*SecretIndex]*keyTable
}

// CacheOptions returns the settings that the cache of a Store needs.
func CacheOptions() map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{
		metadataOf(secretKind):    {Transform: stripMetadata},
		metadataOf(configMapKind): {Transform: stripMetadata},
	}
}

// stripMetadata keeps only the name, the version, and the two labels by which Secrets are looked up.
// Annotations must go, because kubectl apply stores a copy of the whole content in one.
func stripMetadata(in any) (any, error) {
	object, ok := in.(*metav1.PartialObjectMetadata)
	if !ok {
		return in, nil
	}
	kept := metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}
	for label, value := range object.Labels {
		if label == ownership.LabelOwnerID || label == argocd.LabelSecretType {
			metav1.SetMetaDataLabel(&kept, label, value)
		}
	}
	object.ObjectMeta = kept
	return object, nil
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: kind}}
}

func isMetadata(object client.Object) bool {
	_, ok := object.(*metav1.PartialObjectMetadata)
	return ok
}

// NewStore returns a Store that watches Secrets and ConfigMaps through a cache made with CacheOptions.
func NewStore(ctx context.Context, c cache.Cache, apiReader client.Reader, scheme *runtime.Scheme, indexers ...Indexer) (*Store, error) {
	s := &Store{
		cache: c, apiReader: apiReader, scheme: scheme, indexers: indexers, keyTables: map[string]map[*SecretIndex]*keyTable{},
		active: map[string]*watchedKind{}, readers: map[dependency]map[*Reader]struct{}{}, trackedBytes: map[string]int{},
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
	return s.active[kind] != nil
}

func (s *Store) watch(ctx context.Context, kind string, object client.Object) error {
	informer, err := s.cache.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return errors.Wrapf(err, "cannot watch %ss", kind)
	}
	indexed, ok := informer.(indexedInformer)
	if !ok {
		return errors.Errorf("cannot index %ss: their informer is a %T", kind, informer)
	}
	if err := indexed.AddIndexers(toolscache.Indexers{termIndexName: s.indexKeys}); err != nil {
		return errors.Wrapf(err, "cannot index %ss", kind)
	}
	// Mark the kind active first, so that the reconciles that its first events trigger find the objects.
	s.mu.Lock()
	s.active[kind] = &watchedKind{indexed, object}
	s.mu.Unlock()
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { s.onEvent(kind, nil, added) },
		UpdateFunc: func(before, after any) { s.onEvent(kind, before, after) },
		DeleteFunc: func(deleted any) { s.onEvent(kind, deleted, nil) },
	})
	return errors.Wrapf(err, "cannot watch %ss", kind)
}

// onEvent drops the outdated content of a changed object, and requeues the resources for which it makes a difference.
// before is nil for a creation, and after for a deletion.
func (s *Store) onEvent(kind string, before, after any) {
	old, current := s.index(before), s.index(after)
	object := cmp.Or(current, old)
	if object == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.terms.count(kind, old, -1)
	s.terms.count(kind, current, 1)
	if old != nil && current != nil && !isRelevantUpdate(kind, old.Object, current.Object) {
		return
	}
	named := dependency{kind: kind, namespace: object.GetNamespace(), name: object.GetName()}
	latest, _ := after.(client.Object)
	s.contents.dropOutdated(named, latest)
	s.requeueReaders(named)
	for _, dep := range s.terms.affected(kind, old, current) {
		s.requeueReaders(dep)
	}
	if kind == secretKind {
		for _, table := range s.keyTables[named.namespace] {
			table.onEvent(named.name, old, current)
		}
	}
}

// isRelevantUpdate ignores resyncs, and changes to a config's status. The status counts the config's users,
// so each new user would otherwise requeue all the others.
func isRelevantUpdate(kind string, old, current client.Object) bool {
	if kind == v1alpha1.ProviderConfigKind || kind == v1alpha1.ClusterProviderConfigKind {
		return old.GetGeneration() != current.GetGeneration() || old.GetUID() != current.GetUID() || !SameSpec(old, current)
	}
	// After a restore of etcd, one version can stand for two states. Only a resync hands over the same object twice.
	return old.GetResourceVersion() != current.GetResourceVersion() || old != current && !reflect.DeepEqual(old, current)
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
			s.dropKeyTable(dep)
			s.requeueReaders(dep)
		}
	}
}

func (s *Store) requeueReaders(dep dependency) {
	for reader := range s.readers[dep] {
		reader.requeue()
	}
}
