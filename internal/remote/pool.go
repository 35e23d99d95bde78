// Package remote owns the connections to other clusters. There is one for each credential, shared
// by all its users, with one map of kinds, one health monitor and reference-counted watches. Nothing
// is dialled under a lock, a connection is replaced when its credential changes, and it is closed
// with its last user.
package remote

import (
	"context"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/metrics"
)

// A DialFunc opens a connection to an API server.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Access says how to reach a cluster. Those with equal Source and Fingerprint share a connection.
type Access struct {
	// Source names where the credential comes from. It appears in metrics.
	Source string
	// Fingerprint changes with the address, the credential or the route.
	Fingerprint string
	// Backend labels the requests in metrics. It defaults to "cluster".
	Backend string
	// REST is called only when a connection is made.
	REST func() (*rest.Config, error)
	// Dial, if set, replaces the network route and any proxy.
	Dial DialFunc
}

// Options tune a Pool.
type Options struct {
	// Poll is how often what cannot be watched is listed. Healthy clusters are probed at least as often.
	Poll time.Duration
	// ProbeTimeout is the deadline of one health probe.
	ProbeTimeout time.Duration
}

// A Pool holds the connections that are in use.
type Pool struct {
	ctx     context.Context //nolint:containedctx // Connections outlive the calls that open them.
	options Options

	mu       sync.Mutex
	bySource map[string]map[string]*Cluster
}

// NewPool returns a Pool whose watches and probes end with ctx.
func NewPool(ctx context.Context, options Options) *Pool {
	return &Pool{ctx: ctx, options: options, bySource: map[string]map[string]*Cluster{}}
}

func (p *Pool) acquire(access Access, user *Session) (*Cluster, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	cluster := p.bySource[access.Source][access.Fingerprint]
	if cluster == nil {
		var err error
		if cluster, err = newCluster(p.ctx, access, p.options); err != nil {
			return nil, err
		}
		if p.bySource[access.Source] == nil {
			p.bySource[access.Source] = map[string]*Cluster{}
		}
		p.bySource[access.Source][access.Fingerprint] = cluster
	}
	cluster.addUser(user)
	return cluster, nil
}

func (p *Pool) release(cluster *Cluster, user *Session) {
	p.mu.Lock()
	last := cluster.removeUser(user)
	if last {
		cluster.cancel()
		delete(p.bySource[cluster.source], cluster.fingerprint)
		if len(p.bySource[cluster.source]) == 0 {
			delete(p.bySource, cluster.source)
			metrics.ClusterHealthy.DeleteLabelValues(cluster.source)
		}
	}
	p.mu.Unlock()
	if last {
		// Closing a routed connection may itself wait on the network.
		go cluster.connections.CloseAll()
	}
}
