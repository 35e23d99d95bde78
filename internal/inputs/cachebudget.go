package inputs

import (
	"math"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

const (
	// smallResourceBytes is the size up to which a resource is always cached whole. Its stub would not be much smaller.
	smallResourceBytes = 8 << 10
	// bundleCacheBytes is what the larger ManifestBundles of one namespace may take, and kindCacheBytes those of each other kind.
	bundleCacheBytes = 32 << 20
	kindCacheBytes   = 8 << 20
	// fullNamespaces is how many namespaces can use all of their budget for a kind.
	fullNamespaces = 3
)

// A cacheBudget decides which resources of one kind are cached whole. The others are cached as stubs.
type cacheBudget struct {
	namespaceLimit, totalLimit int

	mu          sync.Mutex
	sizes       map[client.ObjectKey]int
	byNamespace map[string]int
	total       int
}

func newCacheBudget(kind string) *cacheBudget {
	b := &cacheBudget{namespaceLimit: kindCacheBytes, totalLimit: fullNamespaces * kindCacheBytes}
	switch kind {
	case v1alpha1.ManifestBundleKind:
		b.namespaceLimit, b.totalLimit = bundleCacheBytes, fullNamespaces*bundleCacheBytes
	case v1alpha1.ProviderConfigKind:
		// The stub of a large config fails its users, and one namespace must not cause that in another.
		b.totalLimit = math.MaxInt
	case v1alpha1.ClusterProviderConfigKind:
		// Only administrators write these.
		b.namespaceLimit, b.totalLimit = math.MaxInt, math.MaxInt
	}
	b.reset()
	return b
}

// reset forgets all resources, for a list that replaces the cache.
func (b *cacheBudget) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sizes, b.byNamespace, b.total = map[client.ObjectKey]int{}, map[string]int{}, 0
}

// admit replaces the recorded size of a resource, and reports whether it may be cached whole. A deleted resource has the size 0.
func (b *cacheBudget) admit(name client.ObjectKey, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(name.Namespace, -b.sizes[name])
	delete(b.sizes, name)
	if size <= smallResourceBytes {
		return true
	}
	if size > b.namespaceLimit-b.byNamespace[name.Namespace] || size > b.totalLimit-b.total {
		return false
	}
	b.sizes[name] = size
	b.add(name.Namespace, size)
	return true
}

func (b *cacheBudget) add(namespace string, size int) {
	b.total += size
	if b.byNamespace[namespace] += size; b.byNamespace[namespace] == 0 {
		delete(b.byNamespace, namespace)
	}
}
