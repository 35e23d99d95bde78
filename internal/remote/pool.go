// Package remote manages the provider's connections to other clusters. All users of a credential share one
// connection, with one discovery cache, one health monitor and reference-counted watches. Nothing is dialled under
// a lock. A connection is replaced when its credential changes, and closed when its last user releases it.
//
// A resource holds a Session, gets a Cluster from it in each reconcile, and calls Subscribe for a cache of objects.
package remote

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/internal/metrics"
)

// A DialFunc opens a connection to an API server.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Access says how to reach a cluster. Two with the same Source and Fingerprint share a connection.
type Access struct {
	// Source names where the credential comes from. It appears in metrics.
	Source string
	// SharedAs, if set, takes the place of Source in deciding who shares the connection.
	SharedAs string
	// Fingerprint changes whenever the address, the credential or the route changes.
	Fingerprint string
	// Backend labels the requests in metrics. It defaults to "cluster".
	Backend string
	// REST returns the client config. It is called only for a new connection.
	REST func() (*rest.Config, error)
	// Dial, if set, is used instead of the default dialer and any proxy.
	Dial DialFunc
}

// Options tune a Pool.
type Options struct {
	// Poll is the interval between lists of objects that cannot be watched. Healthy clusters are probed at least as often.
	Poll time.Duration
	// ProbeTimeout is the deadline of each request of a health probe. A cluster that has answered slowly gets longer.
	ProbeTimeout time.Duration
}

// A Pool holds the connections that are in use.
type Pool struct {
	ctx     context.Context //nolint:containedctx // Connections outlive the calls that open them.
	options Options

	mu       sync.Mutex
	bySource map[string]map[string]*Cluster
	// users counts the users of each Source, whose metric lasts as long as it has any.
	users map[string]int
}

// A user is a session's use of one Source.
type user struct {
	session *Session
	source  string
}

// NewPool returns a Pool whose watches and probes end with ctx.
func NewPool(ctx context.Context, options Options) *Pool {
	return &Pool{ctx: ctx, options: options, bySource: map[string]map[string]*Cluster{}, users: map[string]int{}}
}

// acquire adds session to the connection for access, and creates the connection if there is none.
func (p *Pool) acquire(access Access, session *Session) (*Cluster, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := user{session, access.Source}
	access.Source = cmp.Or(access.SharedAs, access.Source)
	cluster := p.bySource[access.Source][access.Fingerprint]
	if cluster == nil {
		var err error
		if cluster, err = newCluster(session.withFlow(p.ctx, access.Source), access, p.options); err != nil {
			return nil, err
		}
		if p.bySource[access.Source] == nil {
			p.bySource[access.Source] = map[string]*Cluster{}
		}
		p.bySource[access.Source][access.Fingerprint] = cluster
	}
	p.users[u.source]++
	cluster.addUser(u)
	return cluster, nil
}

// release removes a user from a connection, and closes the connection if it was the last.
func (p *Pool) release(cluster *Cluster, u user) {
	p.mu.Lock()
	last := cluster.removeUser(u)
	if p.users[u.source]--; p.users[u.source] == 0 {
		delete(p.users, u.source)
		metrics.ClusterHealthy.DeleteLabelValues(u.source)
	}
	if last {
		cluster.cancel()
		delete(p.bySource[cluster.source], cluster.fingerprint)
		if len(p.bySource[cluster.source]) == 0 {
			delete(p.bySource, cluster.source)
		}
	}
	p.mu.Unlock()
	if last {
		// Closing a connection that runs over a port-forward can block on the network.
		go cluster.connections.CloseAll()
	}
}
