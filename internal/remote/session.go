package remote

import (
	"context"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// A Session tracks the connections and watches that one resource uses. The resource asks again for
// all of them in every reconcile, and ReleaseUnused then releases those that it did not ask for.
type Session struct {
	pool   *Pool
	notify func()
	// namespace pays for the answers to the probes and watches that the session starts.
	namespace string

	mu     sync.Mutex
	leases map[string]*lease
}

// A lease is a session's hold on one connection.
type lease struct {
	cluster *Cluster
	source  string
	// used is true if the session has asked for the connection since the last sweep.
	used bool
	// watches holds the same flag for each subscription.
	watches map[watchKey]bool
}

// NewSession returns a Session for a resource of a namespace, whose budgets for answers apply.
// It calls notify, which must not block, when a cluster's health or a watched object changes.
func (p *Pool) NewSession(namespace string, notify func()) *Session {
	return &Session{pool: p, notify: notify, namespace: namespace, leases: map[string]*lease{}}
}

// withFlow returns a context for background work that the session starts on a connection.
func (s *Session) withFlow(ctx context.Context, source string) context.Context {
	return fair.WithFlow(ctx, fair.Flow{Namespace: s.namespace, Cluster: source})
}

// Connect returns the connection for access, and releases any older one from the same source. It does not wait for the network.
func (s *Session) Connect(access Access) (*Cluster, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.leases[access.Source]
	if old != nil && old.cluster.fingerprint == access.Fingerprint && old.cluster.offer(access) {
		old.used = true
		return old.cluster, nil
	}
	cluster, err := s.pool.acquire(access, s)
	if err != nil {
		return nil, err
	}
	if old != nil && old.cluster == cluster {
		// The connection has recovered since the offer above.
		old.used = true
		return cluster, nil
	}
	if old != nil {
		s.release(old)
	}
	s.leases[access.Source] = &lease{cluster: cluster, source: access.Source, used: true, watches: map[watchKey]bool{}}
	return cluster, nil
}

// ReleaseUnused releases the connections that were not asked for since the last sweep. It also releases such
// watches if complete is true, which means that the reconcile got far enough to subscribe to all that it needs.
func (s *Session) ReleaseUnused(complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for source, l := range s.leases {
		if !l.used {
			s.release(l)
			delete(s.leases, source)
			continue
		}
		l.used = false
		for key, used := range l.watches {
			l.watches[key] = false
			if complete && !used {
				s.dropWatch(l, key)
			}
		}
	}
}

// Close releases all connections and watches.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.leases {
		s.release(l)
	}
	clear(s.leases)
}

func (s *Session) release(l *lease) {
	for key := range l.watches {
		s.dropWatch(l, key)
	}
	s.pool.release(l.cluster, user{s, l.source})
}

// dropWatch keeps the subscription if the session also holds it through another Source of the same connection.
func (s *Session) dropWatch(l *lease, key watchKey) {
	delete(l.watches, key)
	for _, other := range s.leases {
		if _, holds := other.watches[key]; holds && other.cluster == l.cluster {
			return
		}
	}
	l.cluster.unsubscribe(key, s)
}

// markUsed keeps a subscription through the next sweep.
func (s *Session) markUsed(cluster *Cluster, key watchKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.leases {
		if l.cluster == cluster {
			l.watches[key] = true
		}
	}
}
