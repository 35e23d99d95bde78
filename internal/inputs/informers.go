package inputs

import (
	"cmp"
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const listPageSize = 500

// reconnectBackoff paces the attempts to reach a control plane that is down. client-go's own
// backoff would leave the caches stale for up to a minute after even a short outage.
var reconnectBackoff = backoff.Proportional{Divisor: 10, Min: time.Second, Max: 10 * time.Second}

// errWatchBroken makes an informer list again, and is not logged as a failure.
var errWatchBroken = apierrors.NewResourceExpired("the watch was interrupted, and etcd may have been restored meanwhile")

var errNotAList = errors.New("the answer is not a list; check any proxy in front of the control plane")

// Informers makes the control plane's informers. client-go's own resume an interrupted watch, and so
// miss a restore of etcd. These list again instead; remote.Continuity and openWatches say when.
// They also outlast a resource that cannot be decoded, and bound what one namespace adds to the cache.
type Informers struct {
	Client *Client
	// Shard selects the resources that this replica reconciles.
	Shard labels.Selector

	open openWatches

	mu       sync.Mutex
	handlers []func(kind string)
}

// New is the value for the cache's option NewInformer.
func (i *Informers) New(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	// Only an object that stands for metadata alone has its kind filled in.
	kind := cmp.Or(example.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(example).Elem().Name())
	var shardLabels []string
	requirements, _ := i.Shard.Requirements()
	for _, requirement := range requirements {
		shardLabels = append(shardLabels, requirement.Key())
	}
	bounded := i.Client.source(toolscache.ToListerWatcherWithContext(source), example, shardLabels)
	guarded := &relistingSource{source: bounded, open: &i.open, relisted: func() { i.notify(kind) }}
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: guarded.list, WatchFuncWithContext: guarded.watch}, example, resync, indexers)
}

// OnRelist adds a handler, which must not block. It is called when the API server answers a list
// of a kind that was watched before. The cache may not show that list yet.
func (i *Informers) OnRelist(handler func(kind string)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.handlers = append(i.handlers, handler)
}

func (i *Informers) notify(kind string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, handler := range i.handlers {
		handler(kind)
	}
}

// A relistingSource serves one informer, which calls it from one goroutine at a time.
type relistingSource struct {
	source   toolscache.ListerWatcherWithContext
	open     *openWatches
	relisted func()

	latest     *trackedWatch
	continuity remote.Continuity
	// watched means that a watch was asked for since the latest list, and broken that one has failed.
	watched, broken bool
}

func (s *relistingSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.ResourceVersion != "0" {
		// A restored server has not reached the last version that was seen, and would first wait for it.
		options.ResourceVersion, options.Limit = "", cmp.Or(options.Limit, listPageSize)
	}
	list, err := untilConnected(ctx, func() (runtime.Object, error) { return s.source.ListWithContext(ctx, options) })
	if err != nil {
		return nil, err
	}
	// Any JSON object decodes as an empty list, which would empty the cache.
	if header, err := apimeta.ListAccessor(list); err != nil || header.GetResourceVersion() == "" {
		return nil, errNotAList
	}
	s.startOver()
	return list, nil
}

func (s *relistingSource) watch(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
	request := func() (watch.Interface, error) { return s.source.WatchWithContext(ctx, options) }
	switch {
	case ptr.Deref(options.SendInitialEvents, false):
		// This watch begins with a list.
		if events, err = untilConnected(ctx, request); err != nil {
			return nil, err
		}
		s.startOver()
	case s.broken || !s.continuity.Holds() && !s.open.wasDroppedAlone(s.latest):
		return nil, errWatchBroken
	default:
		events, err = request()
	}
	if s.watched, s.broken = true, err != nil; err != nil {
		return nil, err
	}
	if s.open.wasDroppedAlone(s.latest) {
		s.continuity = remote.Continuity{}
	}
	if !s.continuity.Extend(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second) {
		events.Stop()
		return nil, errWatchBroken
	}
	s.latest = s.open.track(events)
	return s.latest, nil
}

// startOver records that the server has answered a list.
func (s *relistingSource) startOver() {
	if s.watched {
		s.relisted()
	}
	s.continuity, s.latest, s.watched, s.broken = remote.Continuity{}, nil, false, false
}

// untilConnected repeats a request for as long as the connection is refused.
func untilConnected[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for started := time.Now(); ; {
		result, err := request()
		if !utilnet.IsConnectionRefused(err) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(reconnectBackoff.Delay(time.Since(started))):
		}
	}
}
