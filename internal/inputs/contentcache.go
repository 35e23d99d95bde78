package inputs

import (
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// maxCachedBytes is the budget of a contentCache.
	maxCachedBytes = 64 << 20
	// An object, and each of its keys, labels and annotations, takes this much memory apart from its text.
	objectOverhead, entryOverhead = 512, 96
)

// A contentCache holds the Secrets and ConfigMaps that resources refer to, up to maxCachedBytes. When it is full,
// the namespace that holds most loses its largest object. So no namespace can push out one that holds less,
// and a bundle that reads more than fits does not push out its own earlier inputs or any kubeconfig.
//
// Its zero value is empty. It is safe for concurrent use, and calls nothing of the Store, so the Store may call it with its own lock held.
type contentCache struct {
	mu         sync.Mutex
	namespaces map[string]*cachedNamespace
	bytes      int
}

type cachedNamespace struct {
	entries map[dependency]cachedContent
	bytes   int
}

type cachedContent struct {
	object client.Object
	size   int
}

// SizeOf returns about how much memory a Secret or ConfigMap takes.
func SizeOf(object client.Object) int {
	entries, text := len(object.GetLabels())+len(object.GetAnnotations())+len(object.GetOwnerReferences())+len(object.GetFinalizers()), 0
	switch object := object.(type) {
	case *corev1.Secret:
		entries, text = entries+len(object.Data), object.Size()
	case *corev1.ConfigMap:
		entries, text = entries+len(object.Data)+len(object.BinaryData), object.Size()
	}
	return objectOverhead + entries*entryOverhead + text
}

func (c *contentCache) get(dep dependency) client.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entry(dep).object
}

func (c *contentCache) entry(dep dependency) cachedContent {
	if namespace := c.namespaces[dep.namespace]; namespace != nil {
		return namespace.entries[dep]
	}
	return cachedContent{}
}

// shared returns the cached copy of an object if that is equal, so that the caller's can be freed. Otherwise it returns object.
func (c *contentCache) shared(dep dependency, object client.Object) client.Object {
	if cached := c.get(dep); cached != nil && reflect.DeepEqual(cached, object) {
		return cached
	}
	return object
}

// put keeps object if it is newer than what is cached, and there is room for it.
func (c *contentCache) put(dep dependency, object client.Object) {
	size := SizeOf(object)
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entry(dep).object; old != nil && notOlder(old.GetResourceVersion(), object.GetResourceVersion()) {
		return
	}
	c.remove(dep)
	if c.namespaces == nil {
		c.namespaces = map[string]*cachedNamespace{}
	}
	if c.namespaces[dep.namespace] == nil {
		c.namespaces[dep.namespace] = &cachedNamespace{entries: map[dependency]cachedContent{}}
	}
	namespace := c.namespaces[dep.namespace]
	namespace.entries[dep] = cachedContent{object, size}
	namespace.bytes, c.bytes = namespace.bytes+size, c.bytes+size
	for c.bytes > maxCachedBytes {
		c.remove(c.victim(dep))
	}
}

// victim returns the largest object of the namespace that holds most. It prefers added, unless another is much larger.
func (c *contentCache) victim(added dependency) dependency {
	fullest := &cachedNamespace{}
	for _, namespace := range c.namespaces {
		if namespace.bytes > fullest.bytes {
			fullest = namespace
		}
	}
	victim, largest := added, 2*fullest.entries[added].size
	for dep, entry := range fullest.entries {
		if entry.size > largest {
			victim, largest = dep, entry.size
		}
	}
	return victim
}

func (c *contentCache) remove(dep dependency) {
	entry := c.entry(dep)
	if entry.object == nil {
		return
	}
	namespace := c.namespaces[dep.namespace]
	namespace.bytes, c.bytes = namespace.bytes-entry.size, c.bytes-entry.size
	if delete(namespace.entries, dep); len(namespace.entries) == 0 {
		delete(c.namespaces, dep.namespace)
	}
}

// dropOutdated drops an object's content unless it has the version of current, which is nil for a deleted object.
func (c *contentCache) dropOutdated(dep dependency, current client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached := c.entry(dep).object; cached != nil && (current == nil || cached.GetResourceVersion() != current.GetResourceVersion()) {
		c.remove(dep)
	}
}

// drop drops an object's content.
func (c *contentCache) drop(dep dependency) { c.dropOutdated(dep, nil) }
