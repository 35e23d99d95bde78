package clusterref

import (
	"crypto/sha256"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// kubeconfigCache holds the kubeconfigs that this reconcile and the previous one loaded, so that
// a KubeconfigMerge with hundreds of sources parses only those that changed.
type kubeconfigCache struct {
	mu                sync.Mutex
	current, previous map[cacheKey]*kubeconfig.Config
}

type cacheKey struct {
	content [sha256.Size]byte
	options kubeconfig.Options
}

func (c *kubeconfigCache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.previous = nil, c.current
}

func (c *kubeconfigCache) load(data []byte, options kubeconfig.Options) (*kubeconfig.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := cacheKey{sha256.Sum256(data), options}
	config := c.previous[k]
	if config == nil {
		var err error
		if config, err = kubeconfig.Load(data, options); err != nil {
			return nil, err
		}
	}
	if c.current == nil {
		c.current = map[cacheKey]*kubeconfig.Config{}
	}
	c.current[k] = config
	return config, nil
}
