package apply

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Client gives one reconcile access to a bundle's objects. It watches each kind across the cluster or, if that is
// forbidden, in each namespace. If that is forbidden too, the caller must read the objects one by one.
// Client's methods and Kind.Sync are for one goroutine. The other methods of a synced Kind are safe for concurrent use.
type Client struct {
	session *remote.Session
	cluster *remote.Cluster
	owner   Owner
	topics  []string
	// holding counts what the reconcile keeps of unusually large responses.
	holding *answer.Holding

	resolved map[kindQuery]*Kind
	kinds    map[schema.GroupVersionKind]*Kind
}

type kindQuery struct {
	schema.GroupVersionKind

	anyVersion bool
}

// NewClient returns a Client whose watches trigger a reconcile when one of the bundle's objects changes,
// or one that the bundle renders but others own.
func NewClient(session *remote.Session, cluster *remote.Cluster, owner Owner, ownedByOthers []inventory.ID) *Client {
	topics := []string{owner.Mark, owner.Manager}
	for _, id := range ownedByOthers {
		topics = append(topics, id.String())
	}
	return &Client{session: session, cluster: cluster, owner: owner, topics: topics, resolved: map[kindQuery]*Kind{}, kinds: map[schema.GroupVersionKind]*Kind{}}
}

// A Kind is one kind on the cluster, in one version.
type Kind struct {
	remote.Resource

	// Err says why the kind cannot be used: it is remote.ErrNotServed, or the failure of its discovery.
	Err error

	client *Client
	// scopes holds the watch of each namespace, and under "" that of the whole cluster.
	scopes map[string]*scope
}

type scope struct {
	watch *remote.Watch[*Live]
	err   error
}

func (s *scope) forbidden() bool {
	return apierrors.IsForbidden(s.err) || apierrors.IsMethodNotSupported(s.err)
}

// Kind resolves a kind and starts to watch it. With anyVersion it falls back to another served version.
func (c *Client) Kind(ctx context.Context, gvk schema.GroupVersionKind, anyVersion bool) *Kind {
	if c.holding == nil {
		c.holding = answer.Hold(ctx)
	}
	query := kindQuery{gvk, anyVersion}
	if kind, ok := c.resolved[query]; ok {
		return kind
	}
	resolve := c.cluster.Resolve
	if anyVersion {
		resolve = c.cluster.ResolveAnyVersion
	}
	kind := &Kind{client: c, scopes: map[string]*scope{}}
	if kind.Resource, kind.Err = resolve(ctx, gvk); kind.Err == nil {
		if known, ok := c.kinds[kind.gvk()]; ok {
			kind = known
		}
		c.kinds[kind.gvk()] = kind
		kind.scope("")
	}
	c.resolved[query] = kind
	return kind
}

func (k *Kind) gvk() schema.GroupVersionKind { return k.GroupVersion().WithKind(k.Kind) }

func (k *Kind) scope(namespace string) *scope {
	if known, ok := k.scopes[namespace]; ok {
		return known
	}
	c, gvk := k.client, k.gvk()
	k.scopes[namespace] = &scope{err: errNotSynced, watch: remote.Subscribe(c.session, c.cluster,
		remote.Selector{Resource: k.GroupVersionResource, Namespace: namespace, LabelSelector: c.owner.Label, MetadataOnly: hasNoStatus(gvk.GroupKind()), MayLag: true},
		remote.View[*Live]{
			Decode: func(data []byte) (*Live, error) { return decodeLive(gvk, data) },
			Group:  func(live *Live) string { return live.OwnerMark },
			Topics: watchTopics, IgnoreChange: sameLive, OnDelete: k.onDelete(),
		},
		c.topics...)}
	return k.scopes[namespace]
}

var errNotSynced = errors.New("the watch has not been asked yet")

func (k *Kind) synced(ctx context.Context, namespace string) *scope {
	s := k.scope(namespace)
	if errors.Is(s.err, errNotSynced) {
		if s.err = s.watch.Synced(ctx); apierrors.IsNotFound(s.err) {
			s.err = k.invalidate()
		}
	}
	return s
}

// Sync waits briefly for the cache that covers a namespace. Call it before Cached and ListApplied,
// and after resolving every kind, so that their first lists run in parallel.
func (k *Kind) Sync(ctx context.Context, namespace string) error {
	s := k.synced(ctx, "")
	if s.forbidden() && k.Namespaced {
		s = k.synced(ctx, namespace)
	}
	if s.forbidden() {
		return nil
	}
	return s.err
}

// cache returns the watch that covers a namespace, or nil.
func (k *Kind) cache(namespace string) *remote.Watch[*Live] {
	for _, covering := range []string{"", namespace} {
		if s, ok := k.scopes[covering]; ok && s.err == nil {
			return s.watch
		}
	}
	return nil
}

// Cached returns an object with the bundle's label from the watch cache, or nil. If watched is false there is no cache, and only Get can tell.
func (k *Kind) Cached(id inventory.ID) (live *Live, watched bool) {
	cache := k.cache(id.Namespace)
	if cache == nil {
		return nil, false
	}
	live, _ = cache.Get(id.Namespace, id.Name)
	return live, true
}

// Polled reports whether no watch reports the changes in a namespace.
func (k *Kind) Polled(namespace string) bool {
	cache := k.cache(namespace)
	return cache == nil || cache.Polled()
}

// ListApplied returns the objects in the synced caches that the bundle owns or shares.
// complete is false if the credential may not list some namespace that was synced.
func (k *Kind) ListApplied() (applied []*Live, complete bool) {
	owner := k.client.owner
	complete = true
	for namespace, s := range k.scopes {
		if s.err != nil {
			complete = complete && namespace == "" && len(k.scopes) > 1
			continue
		}
		for _, live := range s.watch.ListGroups(owner.Mark, "") {
			if live.Labelled(owner) && (live.OwnerMark == owner.Mark || live.OwnerMark == "" && live.FieldsDigest(owner) != 0) {
				applied = append(applied, live)
			}
		}
	}
	return applied, complete
}

// PolledKinds returns the kinds whose changes are seen only at a poll.
func (c *Client) PolledKinds() []string {
	var polled []string
	for gvk, kind := range c.kinds {
		for namespace, s := range kind.scopes {
			narrowed := namespace == "" && len(kind.scopes) > 1
			if s.err == nil && s.watch.Polled() || s.forbidden() && !narrowed {
				polled = append(polled, gvk.GroupKind().String())
			}
		}
	}
	slices.Sort(polled)
	return slices.Compact(polled)
}

// invalidate drops the kind from the discovery cache, so that the next reconcile resolves it again, and returns ErrVersionGone.
func (k *Kind) invalidate() error {
	k.client.cluster.InvalidateDiscovery(k.GroupVersion())
	return ErrVersionGone
}
