package bundle

import (
	"container/list"
	"sync"
)

// smallValueBytes is the size up to which a value is dropped only after all larger ones of its namespace.
const smallValueBytes = 512 << 10

// A sharedLRU holds values up to a total size. It makes room at the cost of the namespace that holds the most,
// so a namespace never loses a value to one that holds more. It is safe for concurrent use.
type sharedLRU struct {
	limit int

	mu         sync.Mutex
	bytes      int
	namespaces map[string]*namespaceLRU
}

// A namespaceLRU lists one namespace's entries, the least recently used first.
type namespaceLRU struct {
	bytes        int
	small, large list.List
}

// An lruEntry is the handle on a value, which may be dropped at any time. A nil one has no value.
type lruEntry struct {
	lru       *sharedLRU
	namespace string
	bytes     int
	// holders counts the calls of drop that it takes to free the value.
	holders int
	// These are nil once it is dropped.
	value   any
	element *list.Element
}

func (l *sharedLRU) add(namespace string, value any, bytes int) *lruEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.namespaces == nil {
		l.namespaces = map[string]*namespaceLRU{}
	}
	if l.namespaces[namespace] == nil {
		l.namespaces[namespace] = &namespaceLRU{}
	}
	e := &lruEntry{lru: l, namespace: namespace, bytes: bytes, holders: 1, value: value}
	e.element = e.list().PushBack(e)
	l.namespaces[namespace].bytes += bytes
	for l.bytes += bytes; l.bytes > l.limit; {
		l.victim().remove()
	}
	return e
}

func (l *sharedLRU) victim() *lruEntry {
	var largest *namespaceLRU
	for _, n := range l.namespaces {
		if largest == nil || n.bytes > largest.bytes {
			largest = n
		}
	}
	oldest := largest.large.Front()
	if oldest == nil {
		oldest = largest.small.Front()
	}
	return oldest.Value.(*lruEntry) //nolint:forcetypeassert // The lists hold nothing else.
}

func (e *lruEntry) list() *list.List {
	if e.bytes <= smallValueBytes {
		return &e.lru.namespaces[e.namespace].small
	}
	return &e.lru.namespaces[e.namespace].large
}

func (e *lruEntry) remove() {
	n := e.lru.namespaces[e.namespace]
	e.list().Remove(e.element)
	e.value, e.element, e.lru.bytes, n.bytes = nil, nil, e.lru.bytes-e.bytes, n.bytes-e.bytes
	if n.small.Len()+n.large.Len() == 0 {
		delete(e.lru.namespaces, e.namespace)
	}
}

func (e *lruEntry) drop() {
	if e == nil {
		return
	}
	e.lru.mu.Lock()
	defer e.lru.mu.Unlock()
	if e.holders--; e.element != nil && e.holders <= 0 {
		e.remove()
	}
}

// retain adds a holder, who must call drop once. It returns nil if the value has been dropped.
func (e *lruEntry) retain() *lruEntry {
	if e == nil {
		return nil
	}
	e.lru.mu.Lock()
	defer e.lru.mu.Unlock()
	if e.element == nil {
		return nil
	}
	e.holders++
	return e
}

// valueOf returns an entry's value and marks it as used, or false if it has been dropped.
func valueOf[T any](e *lruEntry) (value T, held bool) {
	if e == nil {
		return value, false
	}
	e.lru.mu.Lock()
	defer e.lru.mu.Unlock()
	if value, held = e.value.(T); held {
		e.list().MoveToBack(e.element)
	}
	return value, held
}
