package fetch

import (
	"context"
	"sync"
	"time"
)

// A Cache runs the fetches of all sessions, and holds their artifacts. It is safe for concurrent use.
type Cache struct {
	ctx context.Context
	env *environment

	// mu guards the rest, and all sessions, wants, sources and jobs.
	mu      sync.Mutex
	sources map[sourceKey]*source
	indexes map[sourceKey]*indexUsers
	// waiting holds the jobs that are due and have no slot, oldest first.
	waiting []*job
	slots   slots
}

// NewCache returns a Cache whose fetches end with ctx. It starts nothing until it is used.
func NewCache(ctx context.Context, o Options) *Cache {
	return newCache(ctx, newEnvironment(o, limitsFor(o)))
}

func newCache(ctx context.Context, env *environment) *Cache {
	return &Cache{ctx: ctx, env: env, sources: map[sourceKey]*source{}, indexes: map[sourceKey]*indexUsers{}, slots: slots{}}
}

type sourceKey struct {
	origin     Origin
	credential credentialID
}

// indexKey is the same for all charts of a repository.
func (k sourceKey) indexKey() sourceKey {
	k.origin.Name, k.origin.Version = "", ""
	return k
}

// A source is an origin with a credential. It lasts while it has wants.
type source struct {
	key     sourceKey
	fetcher *fetcher
	wants   map[*want]struct{}
	// jobs is keyed by the pin to fetch. That of the zero pin resolves the origin.
	jobs map[Pin]*job
	// busy means that a job runs. They take turns, so that one can use what another has downloaded.
	busy bool

	latest     Pin
	resolvedAt time.Time
}

type indexUsers struct {
	index   *sharedIndex
	sources map[*source]struct{}
}

func (c *Cache) sourceFor(r Request, at location) *source {
	key := sourceKey{r.Origin, r.Credential.id}
	if s := c.sources[key]; s != nil {
		return s
	}
	s := &source{key: key, wants: map[*want]struct{}{}, jobs: map[Pin]*job{}}
	s.fetcher = &fetcher{env: c.env, origin: r.Origin, at: at, credential: r.Credential, held: func(pin Pin) *Artifact {
		c.mu.Lock()
		defer c.mu.Unlock()
		return s.held(pin)
	}}
	if r.Origin.Kind == Chart && !r.Origin.inRegistry() {
		users := c.indexFor(key.indexKey())
		s.fetcher.index, users.sources[s] = users.index, struct{}{}
	}
	c.sources[key] = s
	return s
}

func (c *Cache) indexFor(key sourceKey) *indexUsers {
	if users := c.indexes[key]; users != nil {
		return users
	}
	users := &indexUsers{sources: map[*source]struct{}{}}
	users.index = newSharedIndex(func() (queries []query) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for s := range users.sources {
			queries = append(queries, s.key.origin.query(Pin{}))
			for pin := range s.jobs {
				queries = append(queries, s.key.origin.query(pin))
			}
		}
		return queries
	})
	c.indexes[key] = users
	return users
}

// release ends a want, and its job and source if it was their last.
func (c *Cache) release(w *want) {
	c.leave(w)
	s := w.source
	if delete(s.wants, w); len(s.wants) > 0 {
		return
	}
	delete(c.sources, s.key)
	if users := c.indexes[s.key.indexKey()]; users != nil {
		if delete(users.sources, s); len(users.sources) == 0 {
			delete(c.indexes, s.key.indexKey())
		}
	}
}

// held returns an artifact that any session of this source may have, or nil. What a session kept through a rotation is not one.
func (s *source) held(pin Pin) *Artifact {
	if pin.Digest == "" {
		return nil
	}
	for w := range s.wants {
		for _, a := range w.artifacts() {
			if a != nil && a.Pin == pin && a.credential == s.key.credential {
				return a
			}
		}
	}
	return nil
}

// checkQuota admits a new artifact if any namespace that waits for it has room. Sharing it costs the others nothing.
func (c *Cache) checkQuota(j *job, artifact *Artifact) error {
	if j.source.held(artifact.Pin) == artifact {
		return nil
	}
	for namespace := range j.namespaces {
		if c.usage(namespace)+artifact.charge() <= c.env.limits.namespaceBytes {
			return nil
		}
	}
	return j.source.key.origin.wrap(problemf("the sources of this namespace take more than %s; "+useLess, sizeText(c.env.limits.namespaceBytes)))
}

func (c *Cache) usage(namespace string) (size int64) {
	counted := map[*Artifact]bool{}
	for _, s := range c.sources {
		for w := range s.wants {
			for _, a := range w.artifacts() {
				if a != nil && w.session.namespace == namespace && !counted[a] {
					counted[a] = true
					size += a.charge()
				}
			}
		}
	}
	return size
}
