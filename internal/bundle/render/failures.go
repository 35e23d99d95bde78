package render

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/lru"
)

const (
	maxFailuresPerNamespace = 256
	// FailureTTL is how long a failure is remembered. A render that just missed the time limit may succeed on another try.
	FailureTTL = time.Hour
	// clusterFailureTTL is for a render that may have failed because of what the cluster has or lacks.
	clusterFailureTTL = 20 * time.Second
)

// A failureCache remembers the inputs that failed, so that a retry does not repeat the work. Each
// namespace has its own entries, so it can neither push out another's nor learn of them.
type failureCache struct {
	mu         sync.Mutex
	namespaces map[string]*namespaceFailures
}

type namespaceFailures struct {
	byDigest *lru.Cache
	// expires is that of the newest entry.
	expires time.Time
}

type cachedFailure struct {
	// err is nil if the input only exceeded the small budget, and should go straight to the large one.
	err     error
	expires time.Time
}

func (c *failureCache) lookup(namespace, digest string) (cachedFailure, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if failures := c.namespaces[namespace]; failures != nil {
		value, _ := failures.byDigest.Get(digest)
		if cached, _ := value.(cachedFailure); time.Now().Before(cached.expires) {
			return cached, true
		}
	}
	return cachedFailure{}, false
}

func (c *failureCache) add(namespace, digest string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, failures := time.Now(), c.namespaces[namespace]
	if failures == nil {
		if c.namespaces == nil {
			c.namespaces = map[string]*namespaceFailures{}
		}
		maps.DeleteFunc(c.namespaces, func(_ string, other *namespaceFailures) bool { return now.After(other.expires) })
		failures = &namespaceFailures{byDigest: lru.New(maxFailuresPerNamespace)}
		c.namespaces[namespace] = failures
	}
	failures.expires = now.Add(FailureTTL)
	failures.byDigest.Add(digest, cachedFailure{err: err, expires: failures.expires})
}
