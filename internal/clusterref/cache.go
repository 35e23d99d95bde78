package clusterref

import (
	"cmp"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/utils/lru"

	"github.com/providerclusters/provider-clusters/internal/checksum"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/quota"
)

// entryOverhead is what a loaded kubeconfig or its error takes apart from the context's text.
const entryOverhead = 1 << 10

// credentialLimits apply to the loaded contexts, and again to the retained Secrets.
var credentialLimits = quota.Limits{Namespace: 64 << 20, LargeInNamespace: 16 << 20, LargeInAll: 64 << 20}

// loadedKubeconfigs has the contexts that any resource uses. Their limit also bounds the copies that connections hold.
var loadedKubeconfigs = quota.Store[cacheKey, loadResult]{Limits: credentialLimits}

// refusedSizes holds, by cacheKey, the sizes of the last contexts that did not fit.
var refusedSizes = lru.New(4096)

var errTooManyContexts = errors.Errorf("the contexts in use are at their limit, which for those over %d KiB is %d MiB in a namespace and %d MiB in all, "+
	"and for all of a namespace is %d MiB; remove extensions and unneeded certificates from the kubeconfigs, or use more namespaces",
	quota.LargeBytes>>10, credentialLimits.LargeInNamespace>>20, credentialLimits.LargeInAll>>20, credentialLimits.Namespace>>20)

// kubeconfigCache holds the kubeconfigs that this reconcile and the previous one loaded, so that
// a KubeconfigMerge with hundreds of sources parses only those that changed.
type kubeconfigCache struct {
	mu                sync.Mutex
	current, previous map[cacheKey]*quota.Entry[loadResult]
}

type cacheKey struct {
	content checksum.Sum
	options kubeconfig.Options
}

type loadResult struct {
	config *kubeconfig.Config
	err    error
}

func (c *kubeconfigCache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.previous {
		entry.Release()
	}
	c.current, c.previous = nil, c.current
}

func (c *kubeconfigCache) load(namespace string, data []byte, options kubeconfig.Options) (*kubeconfig.Config, error) {
	k := cacheKey{checksum.Of(data), options}
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.current[k]
	if entry == nil {
		entry = loadedKubeconfigs.Get(namespace, k)
	}
	if entry == nil {
		var err error
		if entry, err = loadWithinQuota(namespace, k, data); err != nil {
			return nil, err
		}
	}
	if c.current == nil {
		c.current = map[cacheKey]*quota.Entry[loadResult]{}
	}
	c.current[k] = entry
	return entry.Value.config, entry.Value.err
}

// loadWithinQuota parses a kubeconfig and holds the result. One that did not fit is parsed again only once there is room for it.
func loadWithinQuota(namespace string, k cacheKey, data []byte) (*quota.Entry[loadResult], error) {
	refused, _ := refusedSizes.Get(k)
	if size, known := refused.(int); known && !loadedKubeconfigs.Fits(namespace, size) {
		return nil, errTooManyContexts
	}
	config, err := kubeconfig.Load(data, k.options)
	size := entryOverhead
	if err == nil {
		size += config.Size()
	}
	if entry := loadedKubeconfigs.Put(namespace, k, loadResult{config, err}, size); entry != nil {
		return entry, nil
	}
	if err == nil {
		refusedSizes.Add(k, size)
	}
	return nil, cmp.Or(err, errTooManyContexts)
}

// Close is Reader.Close, and also lets go of the resource's kubeconfigs and retained credentials.
func (r *Resolver) Close() {
	// Each keeps what was used since its previous call.
	for range 2 {
		r.kubeconfigs.expire()
		r.ReleaseRetained()
	}
	r.Reader.Close()
}
