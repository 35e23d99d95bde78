package remote

import "sync"

// A Session is one resource's use of the Pool. Its owner declares connections and watches afresh in
// every pass, and then sweeps away those that it no longer asked for.
type Session struct {
	pool *Pool
	wake func()

	mu     sync.Mutex
	leases map[string]*lease
}

type lease struct {
	cluster *Cluster
	used    bool
	// watches says of each subscription whether it was declared since the last sweep.
	watches map[watchKey]bool
}

// NewSession returns a Session that calls wake, which must not block, when a cluster's health or a watched object changes.
func (p *Pool) NewSession(wake func()) *Session {
	return &Session{pool: p, wake: wake, leases: map[string]*lease{}}
}

// Connect returns the connection for access, and lets go of any older one from the same source. It does not dial.
func (s *Session) Connect(access Access) (*Cluster, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.leases[access.Source]
	if old != nil && old.cluster.fingerprint == access.Fingerprint {
		old.used = true
		return old.cluster, nil
	}
	cluster, err := s.pool.acquire(access, s)
	if err != nil {
		return nil, err
	}
	if old != nil {
		s.end(old)
	}
	s.leases[access.Source] = &lease{cluster: cluster, used: true, watches: map[watchKey]bool{}}
	return cluster, nil
}

// Sweep lets go of the connections that were not asked for since the last sweep.
// It does the same to watches if complete says that the pass got far enough to declare them all.
func (s *Session) Sweep(complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for source, l := range s.leases {
		if !l.used {
			s.end(l)
			delete(s.leases, source)
			continue
		}
		l.used = false
		for key, used := range l.watches {
			l.watches[key] = false
			if complete && !used {
				l.cluster.unsubscribe(key, s)
				delete(l.watches, key)
			}
		}
	}
}

// Close lets go of everything.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.leases {
		s.end(l)
	}
	clear(s.leases)
}

func (s *Session) end(l *lease) {
	for key := range l.watches {
		l.cluster.unsubscribe(key, s)
	}
	s.pool.release(l.cluster, s)
}

func (s *Session) declare(cluster *Cluster, key watchKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[cluster.source]; l != nil && l.cluster == cluster {
		l.watches[key] = true
	}
}
