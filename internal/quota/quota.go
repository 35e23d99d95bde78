// Package quota limits what resources keep in memory between reconciles. Resources of one namespace that keep
// the same value share one copy, which counts once. No namespace can make another's small values be refused.
package quota

import "sync"

// LargeBytes is the size above which a value counts as large.
const LargeBytes = 32 << 10

// Limits are in bytes.
type Limits struct {
	// Namespace limits all values of a namespace, and LargeInNamespace its large ones.
	Namespace, LargeInNamespace int
	// LargeInAll limits the large values of all namespaces together.
	LargeInAll int
}

// A Store holds values while they have holders. Set Limits before its first use. It is safe for concurrent use.
type Store[K comparable, V any] struct {
	Limits Limits

	mu         sync.Mutex
	namespaces map[string]*usage[K, V]
	large      int
}

type usage[K comparable, V any] struct {
	entries    map[K]*Entry[V]
	all, large int
}

// An Entry is a held value.
type Entry[V any] struct {
	Value V

	holders int
	release func()
}

// Release ends one hold on the entry. It does nothing for nil.
func (e *Entry[V]) Release() {
	if e != nil {
		e.release()
	}
}

// Get holds and returns the entry of a key, or returns nil if nobody holds one.
func (s *Store[K, V]) Get(namespace string, key K) *Entry[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hold(namespace, key)
}

func (s *Store[K, V]) hold(namespace string, key K) *Entry[V] {
	used := s.namespaces[namespace]
	if used == nil || used.entries[key] == nil {
		return nil
	}
	used.entries[key].holders++
	return used.entries[key]
}

// Put is Get, but adds value if the key has no entry. It returns nil if that would exceed a limit.
func (s *Store[K, V]) Put(namespace string, key K, value V, size int) *Entry[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := s.hold(namespace, key); entry != nil {
		return entry
	}
	if !s.fits(namespace, size) {
		return nil
	}
	used, large := s.namespaces[namespace], largePart(size)
	if used == nil {
		used = &usage[K, V]{entries: map[K]*Entry[V]{}}
	}
	if s.namespaces == nil {
		s.namespaces = map[string]*usage[K, V]{}
	}
	entry := &Entry[V]{Value: value, holders: 1, release: func() { s.release(namespace, key, size, large) }}
	s.namespaces[namespace], used.entries[key] = used, entry
	used.all, used.large, s.large = used.all+size, used.large+large, s.large+large
	return entry
}

// Fits reports whether Put would now add a value of this size.
func (s *Store[K, V]) Fits(namespace string, size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fits(namespace, size)
}

func (s *Store[K, V]) fits(namespace string, size int) bool {
	all, large := size, largePart(size)
	if used := s.namespaces[namespace]; used != nil {
		all, large = all+used.all, large+used.large
	}
	return all <= s.Limits.Namespace && large <= s.Limits.LargeInNamespace && s.large+largePart(size) <= s.Limits.LargeInAll
}

func largePart(size int) int {
	if size > LargeBytes {
		return size
	}
	return 0
}

func (s *Store[K, V]) release(namespace string, key K, size, large int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.namespaces[namespace]
	if used.entries[key].holders--; used.entries[key].holders > 0 {
		return
	}
	used.all, used.large, s.large = used.all-size, used.large-large, s.large-large
	if delete(used.entries, key); len(used.entries) == 0 {
		delete(s.namespaces, namespace)
	}
}
