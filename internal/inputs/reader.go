package inputs

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A Reader reads on behalf of one resource, and wakes it when something that it read changes.
// It is safe for concurrent use within a pass.
type Reader struct {
	store     *Store
	namespace string
	wake      func()
	hidden    *redact.Set

	// reads says of each dependency whether it was read since Begin. The store's lock guards it.
	reads map[key]bool
}

// NewReader returns a Reader for a resource in a namespace. wake must not block.
func (s *Store) NewReader(namespace string, wake func()) *Reader {
	return &Reader{store: s, namespace: namespace, wake: wake, hidden: &redact.Set{}, reads: map[key]bool{}}
}

// Begin starts a pass. The credentials of the kubeconfigs that it loads are added to hidden.
func (r *Reader) Begin(hidden *redact.Set) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.hidden = hidden
	for k := range r.reads {
		r.reads[k] = false
	}
}

// Namespace returns the namespace of the resource that the Reader reads for.
func (r *Reader) Namespace() string { return r.namespace }

// Scheme returns the scheme of the kinds that Get and List can read.
func (r *Reader) Scheme() *runtime.Scheme { return r.store.scheme }

// Hide keeps values out of this pass's messages.
func (r *Reader) Hide(values ...string) { r.hidden.Add(values...) }

// Sweep forgets what was not read since Begin.
func (r *Reader) Sweep() {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, read := range r.reads {
		if read {
			continue
		}
		delete(r.reads, k)
		if delete(s.readers[k], r); len(s.readers[k]) == 0 {
			delete(s.readers, k)
			delete(s.contents, k)
		}
	}
}

// Close forgets everything.
func (r *Reader) Close() {
	r.Begin(&redact.Set{})
	r.Sweep()
}

// depend comes before the read, so that no change can fall between the two.
func (r *Reader) depend(k key) {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	r.reads[k] = true
	if s.readers[k] == nil {
		s.readers[k] = map[*Reader]struct{}{}
	}
	s.readers[k][r] = struct{}{}
}

// Get reads an object of one of the provider's kinds from the cache.
func (r *Reader) Get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	r.depend(key{kind: kind, namespace: name.Namespace, name: name.Name})
	if !r.store.isActive(kind) {
		return apierrors.NewNotFound(schema.GroupResource{Group: v1alpha1.Group, Resource: kind}, name.Name)
	}
	return r.store.cache.Get(ctx, name, into)
}

// GetConfirmed is Get, but asks the API server before it reports that the object does not exist.
func (r *Reader) GetConfirmed(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	if err := r.Get(ctx, kind, name, into); !apierrors.IsNotFound(err) {
		return err
	}
	return r.store.live.Get(ctx, name, into)
}

// List reads from the cache all objects of one of the provider's kinds in the reader's namespace.
func (r *Reader) List(ctx context.Context, kind string, into client.ObjectList, options ...client.ListOption) error {
	r.depend(key{kind: kind, namespace: r.namespace})
	if !r.store.isActive(kind) {
		return nil
	}
	return errors.Wrapf(r.store.cache.List(ctx, into, append(options, client.InNamespace(r.namespace))...), "cannot list %ss", kind)
}
