package access

import (
	"k8s.io/utils/lru"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const maxClients = 64

// A ClientCache shares one client, and its connections, among callers with the same configuration. It is safe for concurrent use.
type ClientCache struct{ clients *lru.Cache }

// NewClientCache returns an empty cache.
func NewClientCache() *ClientCache { return &ClientCache{clients: lru.New(maxClients)} }

// Get returns the client for a configuration. It fails if the configuration is invalid, and makes no request.
func (c *ClientCache) Get(config rancher.Config) (*rancher.Client, error) {
	cached, _ := c.clients.Get(config)
	if client, ok := cached.(*rancher.Client); ok {
		return client, nil
	}
	client, err := rancher.New(config)
	if err == nil {
		c.clients.Add(config, client)
	}
	return client, err
}
