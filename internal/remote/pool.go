// Package remote manages the provider's connections to other clusters. All users of an identity share one
// connection, with one discovery cache, one health monitor and reference-counted watches. Nothing is dialled under
// a lock. A connection outlasts the renewal of its credential, and is closed when its last user releases it.
//
// A resource holds a Session, gets a Cluster from it in each reconcile, and calls Subscribe for a cache of objects.
package remote

import (
	"cmp"
	"context"
	"net"
	"slices"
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
	// SharedAs, if set, takes the place of Source in deciding who shares the connection, and in metrics.
	SharedAs string
	// Fingerprint changes whenever the address, the route or the authenticated user changes.
	Fingerprint string
	// Credential changes with the token or certificate. The connection then switches to it, and keeps its watches.
	Credential string
	// Backend labels the requests in metrics. It defaults to "cluster".
	Backend string
	// REST returns the client config. It is called only for a new connection or credential.
	REST func() (*rest.Config, error)
	// Dial, if set, is used instead of the default dialer and any proxy.
	Dial DialFunc
}

// Options tune a Pool.
type Options struct {
	// Poll is the interval between lists of objects that cannot be watched. Healthy clusters are probed about as often, or more.
	Poll time.Duration
	// ProbeTimeout is the deadline of each request of a health probe. A cluster that has answered slowly gets longer.
	ProbeTimeout time.Duration
}

// A Pool holds the connections that are in use.
type Pool struct {
	ctx     context.Context //nolint:containedctx // Connections outlive the calls that open them.
	options Options

	mu sync.Mutex
	// connections has several for one key only if some credentials work and others do not.
	connections map[connectionKey][]*Cluster
}

type connectionKey struct{ source, fingerprint string }

// A user is a session's use of one Source.
type user struct {
	session *Session
	source  string
}

// NewPool returns a Pool whose watches and probes end with ctx.
func NewPool(ctx context.Context, options Options) *Pool {
	return &Pool{ctx: ctx, options: options, connections: map[connectionKey][]*Cluster{}}
}

// acquire adds session to the connection for access, and creates the connection if there is none.
func (p *Pool) acquire(access Access, session *Session) (*Cluster, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := user{session, access.Source}
	access.Source = cmp.Or(access.SharedAs, access.Source)
	key := connectionKey{access.Source, access.Fingerprint}
	cluster := chooseConnection(p.connections[key], access)
	if cluster == nil {
		var err error
		if cluster, err = newCluster(session.withFlow(p.ctx, access.Source), access, p.options); err != nil {
			return nil, err
		}
		p.connections[key] = append(p.connections[key], cluster)
	}
	cluster.addUser(u)
	return cluster, nil
}

// chooseConnection prefers a connection that has the credential to one that would switch to it. It returns nil if there is neither.
func chooseConnection(candidates []*Cluster, access Access) *Cluster {
	for _, accepts := range []func(*Cluster, Access) bool{(*Cluster).usesCredential, (*Cluster).offer} {
		for _, cluster := range candidates {
			if accepts(cluster, access) {
				return cluster
			}
		}
	}
	return nil
}

// release removes a user from a connection, and closes the connection if it was the last.
func (p *Pool) release(cluster *Cluster, u user) {
	p.mu.Lock()
	last := cluster.removeUser(u)
	if last {
		cluster.cancel()
		metrics.ClusterHealth.Delete(cluster)
		key := connectionKey{cluster.source, cluster.fingerprint}
		if p.connections[key] = slices.DeleteFunc(p.connections[key], func(c *Cluster) bool { return c == cluster }); len(p.connections[key]) == 0 {
			delete(p.connections, key)
		}
	}
	p.mu.Unlock()
	if last {
		// Closing a connection that runs over a port-forward can block on the network.
		go cluster.sockets.CloseAll()
	}
}
