package inputs

import (
	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

const (
	// freeTrackedBytes is what the dependencies of any resource may take. Beyond that, those of a namespace share namespaceTrackedBytes.
	freeTrackedBytes, namespaceTrackedBytes = 16 << 10, 48 << 20
	// dependencyOverhead is what the maps take for a dependency, apart from its text.
	dependencyOverhead = 400
)

var errTooManyReferences = condition.Failf(v1alpha1.ReasonLimitExceeded,
	"the references and selectors of this namespace's resources take more than the limit of %d MiB; shorten them, or use more namespaces", namespaceTrackedBytes>>20)

// A read is a Reader's use of a dependency.
type read struct {
	bytes int
	// current means that it was read since Begin.
	current bool
}

// track registers a dependency. Call it before the read, so that a change right after the read is not missed.
func (r *Reader) track(dep dependency) error {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return r.addRead(dep, Query{})
}

// trackQuery is track for a query, or for a view of the object that dep names.
func (r *Reader) trackQuery(dep dependency, query Query) error {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	err := r.addRead(dep, query)
	if err == nil {
		r.store.terms.add(dep, query)
	}
	return err
}

func (r *Reader) addRead(dep dependency, query Query) error {
	if known, tracked := r.reads[dep]; tracked {
		r.reads[dep] = read{known.bytes, true}
		return nil
	}
	// A query is filed under a copy of one of its labels.
	s, bytes := r.store, dependencyOverhead+len(dep.name)+len(dep.query)+2*memsize.Of(query)
	if r.trackedBytes+bytes > freeTrackedBytes && s.trackedBytes[r.namespace]+bytes > namespaceTrackedBytes {
		return errTooManyReferences
	}
	r.countTracked(bytes)
	r.reads[dep] = read{bytes, true}
	if s.readers[dep] == nil {
		s.readers[dep] = map[*Reader]struct{}{}
	}
	s.readers[dep][r] = struct{}{}
	return nil
}

// countTracked records that the reader's dependencies have grown or shrunk. The caller holds the Store's lock.
func (r *Reader) countTracked(change int) {
	shared, before := r.store.trackedBytes, max(r.trackedBytes-freeTrackedBytes, 0)
	r.trackedBytes += change
	if shared[r.namespace] += max(r.trackedBytes-freeTrackedBytes, 0) - before; shared[r.namespace] == 0 {
		delete(shared, r.namespace)
	}
}
