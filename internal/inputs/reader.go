package inputs

import (
	"context"
	"sync/atomic"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A Reader reads on behalf of one resource, and triggers a reconcile of it when something that it read changes.
// It is safe for concurrent use within a reconcile.
type Reader struct {
	store     *Store
	namespace string
	requeue   func()
	redactor  *redact.Set
	account   account

	// The store's lock guards reads and their size, trackedBytes.
	reads        map[dependency]read
	trackedBytes int
	tracked      atomic.Int64
}

// NewReader returns a Reader for a resource in a namespace. requeue triggers its reconcile, and must not block.
func (s *Store) NewReader(namespace string, requeue func()) *Reader {
	return &Reader{store: s, namespace: namespace, requeue: requeue, redactor: &redact.Set{}, reads: map[dependency]read{}}
}

// Begin starts a reconcile. Values that must be redacted during it are added to redactor.
func (r *Reader) Begin(redactor *redact.Set) {
	r.ReleaseMemory()
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.redactor = redactor
	for dep, known := range r.reads {
		r.reads[dep] = read{bytes: known.bytes}
	}
}

// Namespace returns the namespace of the resource that the Reader reads for.
func (r *Reader) Namespace() string { return r.namespace }

// Scheme returns the scheme of the kinds that Get can read.
func (r *Reader) Scheme() *runtime.Scheme { return r.store.scheme }

// Redact redacts values from this reconcile's messages.
func (r *Reader) Redact(values ...string) { r.redactor.Add(values...) }

// ReleaseUnused stops tracking the objects that were not read since Begin, and drops cached content that has no reader left.
func (r *Reader) ReleaseUnused() {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for dep, known := range r.reads {
		if known.current {
			continue
		}
		r.countTracked(-known.bytes)
		delete(r.reads, dep)
		if delete(s.readers[dep], r); len(s.readers[dep]) == 0 {
			delete(s.readers, dep)
			s.contents.drop(dep)
			s.terms.remove(dep)
			s.dropKeyTable(dep)
		}
	}
	r.tracked.Store(int64(len(r.reads)))
}

// Tracked returns how many objects and queries the last complete reconcile read. It takes no lock.
func (r *Reader) Tracked() int { return int(r.tracked.Load()) }

// Close stops tracking all objects.
func (r *Reader) Close() {
	r.Begin(&redact.Set{})
	r.ReleaseUnused()
}

// Get reads an object of one of the provider's kinds from the cache.
func (r *Reader) Get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	return r.GetView(ctx, kind, name, nil, into)
}

// GetView is Get for a caller that uses only a part of the object.
func (r *Reader) GetView(ctx context.Context, kind string, name client.ObjectKey, view *View, into client.Object) error {
	if err := r.trackQuery(dependency{kind: kind, namespace: name.Namespace, name: name.Name, view: view}, Query{}); err != nil {
		return err
	}
	if !r.store.isActive(kind) {
		return notFound(kind, name)
	}
	return r.store.cache.Get(ctx, name, into)
}

// GetConfirmed is GetView, but asks the API server before it reports that the object does not exist.
func (r *Reader) GetConfirmed(ctx context.Context, kind string, name client.ObjectKey, view *View, into client.Object) error {
	if err := r.GetView(ctx, kind, name, view, into); !apierrors.IsNotFound(err) {
		return err
	}
	return r.GetUncached(ctx, kind, name, into)
}

// GetUncached reads an object of one of the provider's kinds from the API server, and tracks nothing.
func (r *Reader) GetUncached(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	err := GetLive(ctx, r.store.apiReader, name, into)
	if (errors.Is(err, errForeignNotFound) || apimeta.IsNoMatchError(err)) && r.store.lacksCRD(ctx, kind) {
		return notFound(kind, name)
	}
	if apimeta.IsNoMatchError(err) {
		return errors.Errorf("the control plane does not serve the kind %s, whose CRD may exist", kind)
	}
	return err
}
