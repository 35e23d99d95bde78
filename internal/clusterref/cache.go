package clusterref

import (
	"crypto/sha256"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// kubeconfigCache holds the kubeconfigs of this reconcile and the one before, so that a merge of hundreds parses only those that changed.
type kubeconfigCache struct {
	mu             sync.Mutex
	latest, before map[cacheKey]*kubeconfig.Config
}

type cacheKey struct {
	content [sha256.Size]byte
	options kubeconfig.Options
}

func (c *kubeconfigCache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest, c.before = nil, c.latest
}

func (c *kubeconfigCache) load(data []byte, options kubeconfig.Options) (*kubeconfig.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := cacheKey{sha256.Sum256(data), options}
	config := c.before[k]
	if config == nil {
		var err error
		if config, err = kubeconfig.Load(data, options); err != nil {
			return nil, err
		}
	}
	if c.latest == nil {
		c.latest = map[cacheKey]*kubeconfig.Config{}
	}
	c.latest[k] = config
	return config, nil
}
