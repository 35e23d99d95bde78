package apply

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A View is one pass's sight of a bundle's objects. It watches each kind across the cluster, or where that
// is forbidden in each namespace; where that is forbidden too, objects must be read one by one.
// Its methods are for one goroutine; once it is synced, those of its Kinds are for any.
type View struct {
	session *remote.Session
	cluster *remote.Cluster
	holder  Holder
	topics  []string

	asked map[kindQuery]*Kind
	kinds map[schema.GroupVersionKind]*Kind
}

type kindQuery struct {
	schema.GroupVersionKind

	anyVersion bool
}

// NewView returns a View whose session is woken by changes to the bundle's objects, and to the awaited ones of other bundles.
func NewView(session *remote.Session, cluster *remote.Cluster, holder Holder, awaited []inventory.ID) *View {
	topics := []string{holder.Mark, holder.Manager}
	for _, id := range awaited {
		topics = append(topics, id.String())
	}
	return &View{session, cluster, holder, topics, map[kindQuery]*Kind{}, map[schema.GroupVersionKind]*Kind{}}
}

// A Kind is one kind on the cluster, in one version.
type Kind struct {
	remote.Resource

	// Err says why the kind cannot be used: it is remote.ErrNotServed, or the failure of its discovery.
	Err error

	view *View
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

// Kind looks a kind up and starts to watch it. With anyVersion another version will do.
func (v *View) Kind(ctx context.Context, gvk schema.GroupVersionKind, anyVersion bool) *Kind {
	query := kindQuery{gvk, anyVersion}
	if kind, ok := v.asked[query]; ok {
		return kind
	}
	resolve := v.cluster.Resolve
	if anyVersion {
		resolve = v.cluster.ResolveAnyVersion
	}
	kind := &Kind{view: v, scopes: map[string]*scope{}}
	if kind.Resource, kind.Err = resolve(ctx, gvk); kind.Err == nil {
		if known, ok := v.kinds[kind.gvk()]; ok {
			kind = known
		}
		v.kinds[kind.gvk()] = kind
		kind.scope("")
	}
	v.asked[query] = kind
	return kind
}

func (k *Kind) gvk() schema.GroupVersionKind { return k.GroupVersion().WithKind(k.Kind) }

func (k *Kind) scope(namespace string) *scope {
	if known, ok := k.scopes[namespace]; ok {
		return known
	}
	v, gvk := k.view, k.gvk()
	k.scopes[namespace] = &scope{err: errNotSynced, watch: remote.Subscribe(v.session, v.cluster,
		remote.Scope{Resource: k.GroupVersionResource, Namespace: namespace, LabelSelector: v.holder.Label, MetadataOnly: hasNoStatus(gvk.GroupKind()), MayLag: true},
		remote.View[*Live]{Decode: func(data []byte) (*Live, error) { return decodeLive(gvk, data) }, Topics: topicsOf, Same: sameLive},
		v.topics...)}
	return k.scopes[namespace]
}

var errNotSynced = errors.New("the watch has not been asked yet")

func (k *Kind) synced(ctx context.Context, namespace string) *scope {
	s := k.scope(namespace)
	if errors.Is(s.err, errNotSynced) {
		if s.err = s.watch.Synced(ctx); apierrors.IsNotFound(s.err) {
			s.err = k.moved()
		}
	}
	return s
}

// Sync waits briefly for the cache that covers a namespace. It comes before Cached and Labelled, and after
// all kinds have been looked up, so that their first lists run side by side.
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

// Cached returns an object if it has the bundle's label and was seen. watched is false where only Get can tell.
func (k *Kind) Cached(id inventory.ID) (live *Live, watched bool) {
	cache := k.cache(id.Namespace)
	if cache == nil {
		return nil, false
	}
	live, _ = cache.Get(id.Namespace, id.Name)
	return live, true
}

// Held returns the objects that the bundle has applied, as far as the synced caches show them.
// complete is false if some namespace that was synced may not be listed.
func (k *Kind) Held() (held []*Live, complete bool) {
	holder := k.view.holder
	complete = true
	for namespace, s := range k.scopes {
		if s.err != nil {
			complete = complete && namespace == "" && len(k.scopes) > 1
			continue
		}
		for _, live := range s.watch.List() {
			if live.Labelled(holder) && (live.Owner == holder.Mark || live.Owner == "" && live.Fields(holder) != 0) {
				held = append(held, live)
			}
		}
	}
	return held, complete
}

// PolledKinds returns the kinds whose changes are seen only at a poll.
func (v *View) PolledKinds() []string {
	var polled []string
	for gvk, kind := range v.kinds {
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

// moved makes the next pass look the kind up again.
func (k *Kind) moved() error {
	k.view.cluster.ForgetKinds(k.GroupVersion())
	return ErrMoved
}
