package inputs

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A contentCache holds the Secrets and ConfigMaps that resources refer to. Its zero value is empty.
// It is safe for concurrent use, and calls nothing of the Store, so the Store may call it with its own lock held.
type contentCache struct {
	mu      sync.Mutex
	objects map[dependency]client.Object
}

func (c *contentCache) get(dep dependency) client.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[dep]
}

// put keeps content if it is newer than what is cached.
func (c *contentCache) put(dep dependency, content client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.objects[dep]; old != nil && notOlder(old.GetResourceVersion(), content.GetResourceVersion()) {
		return
	}
	if c.objects == nil {
		c.objects = map[dependency]client.Object{}
	}
	c.objects[dep] = content
}

// dropOutdated drops an object's content unless it has the version of current, which is nil for a deleted object.
func (c *contentCache) dropOutdated(dep dependency, current client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if content := c.objects[dep]; content != nil && (current == nil || content.GetResourceVersion() != current.GetResourceVersion()) {
		delete(c.objects, dep)
	}
}

// drop drops an object's content.
func (c *contentCache) drop(dep dependency) { c.dropOutdated(dep, nil) }
