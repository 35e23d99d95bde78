package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// searchWait is how long after a search's start a reconcile still waits for it.
	searchWait    = 2 * time.Second
	searchTimeout = 5 * time.Minute
	// searchLifetime is how long a result is kept for the other bundles with the same label.
	searchLifetime = time.Minute
	listAttempts   = 3
	// maxSearchedNamespaces bounds the search of a credential that may not list across the cluster.
	maxSearchedNamespaces = 20
)

// A Query asks for the objects of every kind that have one of the bundle labels.
type Query struct {
	Labels []string
	// Namespaces are searched for the kinds that the credential may not list across the cluster.
	Namespaces []string
	// Since is when the need arose. A search that started earlier is of no use.
	Since time.Time
}

// A SearchResult has the objects of every bundle with a label. It is shared, so do not modify it.
type SearchResult struct {
	Objects []Found
	// Failed names the API groups and resources that could not be listed for another reason than a missing permission.
	Failed []string
}

// Found is an object that a search has listed. Its Live has no health and no content digest.
type Found struct {
	*Live

	APIVersion string
}

type searchKey struct{ label, namespace string }

// A search lists every kind in the background. Its result may be read once done is closed.
type search struct {
	SearchResult

	started   time.Time
	done      chan struct{}
	forbidden []remote.Resource
	err       error
	// holding counts the result until it is forgotten.
	holding *answer.Holding
}

// searches holds the latest searches of one connection. They take a request for each kind, so bundles share them.
type searches struct {
	mu     sync.Mutex
	latest map[searchKey]*search
}

// Search starts or joins a search of the cluster, and waits briefly for it. If the result is nil, ask again soon.
func (c *Client) Search(ctx context.Context, q Query) (*SearchResult, error) {
	result := &SearchResult{}
	for _, label := range q.Labels {
		whole := c.search(ctx, searchKey{label: label}, q.Since, nil)
		if whole == nil {
			return nil, nil
		}
		if whole.err != nil {
			return nil, whole.err
		}
		result.add(whole)
		if len(whole.forbidden) == 0 {
			continue
		}
		for _, namespace := range q.Namespaces[:min(len(q.Namespaces), maxSearchedNamespaces)] {
			part := c.search(ctx, searchKey{label, namespace}, q.Since, whole.forbidden)
			if part == nil {
				return nil, nil
			}
			result.add(part)
		}
	}
	slices.Sort(result.Failed)
	result.Failed = slices.Compact(result.Failed)
	return result, nil
}

func (r *SearchResult) add(s *search) {
	r.Objects, r.Failed = append(r.Objects, s.Objects...), append(r.Failed, s.Failed...)
}

// search returns a finished search that started no earlier than since, or nil. With no resources, it lists all that the cluster serves.
func (c *Client) search(ctx context.Context, key searchKey, since time.Time, resources []remote.Resource) *search {
	for {
		s := remote.Shared[searches](c.cluster).join(c.cluster, key, since, resources)
		if !s.finished() {
			select {
			case <-s.done:
			case <-time.After(time.Until(s.started.Add(searchWait))):
				return nil
			case <-ctx.Done():
				return nil
			}
		}
		if !s.started.Before(since) {
			return s
		}
	}
}

// join returns the running search or one that is recent enough, and else starts one.
func (all *searches) join(cluster *remote.Cluster, key searchKey, since time.Time, resources []remote.Resource) *search {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.latest[key]; s != nil && (!s.finished() || !s.started.Before(since)) {
		return s
	}
	s := &search{started: time.Now(), done: make(chan struct{}), holding: answer.Hold(cluster.Context())}
	if all.latest == nil {
		all.latest = map[searchKey]*search{}
	}
	all.latest[key] = s
	go func() {
		s.run(cluster, key, resources)
		close(s.done)
		time.AfterFunc(searchLifetime, func() { all.forget(key, s) })
	}()
	return s
}

func (all *searches) forget(key searchKey, s *search) {
	s.holding.Release()
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.latest[key] == s {
		delete(all.latest, key)
	}
}

func (s *search) finished() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *search) run(cluster *remote.Cluster, key searchKey, resources []remote.Resource) {
	ctx, cancel := context.WithTimeout(cluster.Context(), searchTimeout)
	defer cancel()
	if resources == nil {
		var failed map[string]error
		resources, failed, s.err = cluster.ServedResources(ctx)
		s.Failed = slices.Collect(maps.Keys(failed))
	}
	if s.err = cmp.Or(s.err, s.holding.Keep(resources)); s.err != nil {
		return
	}
	var mu sync.Mutex
	_, _ = parallel.ForEach(resources, searchWorkers, func() bool { return true }, func(resource remote.Resource) error {
		found, err := listLabelled(ctx, cluster, resource, key, s.holding)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			s.Objects = append(s.Objects, found...)
		case apierrors.IsForbidden(err) && resource.Namespaced:
			s.forbidden = append(s.forbidden, resource)
		case apierrors.IsForbidden(err), apierrors.IsMethodNotSupported(err):
		default:
			s.Failed = append(s.Failed, resource.GroupResource().String())
		}
		return nil
	})
}

// listLabelled tries again after a 429, which a server sends while it fills its cache of a kind.
func listLabelled(ctx context.Context, cluster *remote.Cluster, resource remote.Resource, key searchKey, holding *answer.Holding) (found []Found, err error) {
	selector := remote.Selector{Resource: resource.GroupVersionResource, Namespace: key.namespace, LabelSelector: key.label, MetadataOnly: true, MayLag: true}
	for attempt := 1; ; attempt++ {
		found = nil
		_, err = cluster.List(ctx, selector, func(data []byte) error {
			metadata, err := decodeMetadata(data)
			if live := liveOf(schema.GroupKind{Group: resource.Group, Kind: resource.Kind}, &metadata); slices.Contains(live.Labels, key.label) {
				found = append(found, Found{live, resource.Version})
				err = cmp.Or(err, holding.Keep(live))
			}
			return err
		})
		if !apierrors.IsTooManyRequests(err) || attempt == listAttempts {
			return found, err
		}
		time.Sleep(time.Second)
	}
}
