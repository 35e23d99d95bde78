package inputs

import (
	"context"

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

	// reads holds every dependency, and whether it was read since Begin. The store's lock guards it.
	reads map[dependency]bool
}

// NewReader returns a Reader for a resource in a namespace. requeue triggers its reconcile, and must not block.
func (s *Store) NewReader(namespace string, requeue func()) *Reader {
	return &Reader{store: s, namespace: namespace, requeue: requeue, redactor: &redact.Set{}, reads: map[dependency]bool{}}
}

// Begin starts a reconcile. Values that must be redacted during it are added to redactor.
func (r *Reader) Begin(redactor *redact.Set) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.redactor = redactor
	for dep := range r.reads {
		r.reads[dep] = false
	}
}

// Namespace returns the namespace of the resource that the Reader reads for.
func (r *Reader) Namespace() string { return r.namespace }

// Scheme returns the scheme of the kinds that Get and List can read.
func (r *Reader) Scheme() *runtime.Scheme { return r.store.scheme }

// Redact redacts values from this reconcile's messages.
func (r *Reader) Redact(values ...string) { r.redactor.Add(values...) }

// ReleaseUnused stops tracking the objects that were not read since Begin, and drops cached content that has no reader left.
func (r *Reader) ReleaseUnused() {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for dep, read := range r.reads {
		if read {
			continue
		}
		delete(r.reads, dep)
		if delete(s.readers[dep], r); len(s.readers[dep]) == 0 {
			delete(s.readers, dep)
			s.contents.drop(dep)
		}
	}
}

// Close stops tracking all objects.
func (r *Reader) Close() {
	r.Begin(&redact.Set{})
	r.ReleaseUnused()
}

// track registers a dependency. Call it before the read, so that a change right after the read is not missed.
func (r *Reader) track(dep dependency) {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	r.reads[dep] = true
	if s.readers[dep] == nil {
		s.readers[dep] = map[*Reader]struct{}{}
	}
	s.readers[dep][r] = struct{}{}
}

// Get reads an object of one of the provider's kinds from the cache.
func (r *Reader) Get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	r.track(dependency{kind: kind, namespace: name.Namespace, name: name.Name})
	if !r.store.isActive(kind) {
		return notFound(kind, name)
	}
	return r.store.cache.Get(ctx, name, into)
}

// GetConfirmed is Get, but asks the API server before it reports that the object does not exist.
func (r *Reader) GetConfirmed(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	if err := r.Get(ctx, kind, name, into); !apierrors.IsNotFound(err) {
		return err
	}
	err := GetLive(ctx, r.store.apiReader, name, into)
	if (errors.Is(err, errForeignNotFound) || apimeta.IsNoMatchError(err)) && r.store.lacksCRD(ctx, kind) {
		return notFound(kind, name)
	}
	if apimeta.IsNoMatchError(err) {
		return errors.Errorf("the control plane does not serve the kind %s, whose CRD may exist", kind)
	}
	return err
}

// List reads from the cache all objects of one of the provider's kinds in the reader's namespace.
func (r *Reader) List(ctx context.Context, kind string, into client.ObjectList, options ...client.ListOption) error {
	r.track(dependency{kind: kind, namespace: r.namespace})
	if !r.store.isActive(kind) {
		return nil
	}
	return errors.Wrapf(r.store.cache.List(ctx, into, append(options, client.InNamespace(r.namespace))...), "cannot list %ss", kind)
}
