package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// firstListWait is the longest that a reconcile waits for a new watch's first list.
const firstListWait = 2 * time.Second

// A Selector selects the objects to list or watch. An empty namespace means all namespaces.
type Selector struct {
	Resource                     schema.GroupVersionResource
	Namespace                    string
	LabelSelector, FieldSelector string
	MetadataOnly                 bool
	// MayLag lets the first list come from the API server's cache, and the watch then catches up.
	// For a label selector, that saves the server a scan of its storage.
	MayLag bool
}

// A View defines what a Watch caches for each object, and whom it notifies. Subscribers with
// the same Selector and type T share one Watch, so always use a type with the same View.
type View[T any] struct {
	// Decode turns an object's JSON into the cached value. It defaults to json.Unmarshal.
	Decode func(object []byte) (T, error)
	// Topics returns the topics whose subscribers are notified when the object changes. It defaults to the object's name.
	Topics func(T) []string
	// Group is needed only for ListGroups.
	Group func(T) string
	// IgnoreChange reports whether a change can be ignored. By default every change notifies.
	IgnoreChange func(before, after T) bool
	// VerifyAtPoll verifies the cache against a list at each poll. Use it on a cluster whose health is not probed.
	VerifyAtPoll bool
	// OnDelete, if set, is given the last state of each object that the watch sees deleted, before any subscriber is notified. It must not block.
	OnDelete func(T)
}

type watchKey struct {
	Selector

	view reflect.Type
}

// sharedWatch is a Watch of any type.
type sharedWatch interface {
	restart()
	unsubscribe(user *Session) (last bool)
}

type entry[T any] struct {
	value   T
	version string
	// writtenAfter is, for the response to a write, the number of lists that had been started by then.
	writtenAfter int
	// size is the memory that the entry takes.
	size int
}

// A Watch is a cache of objects, kept current by a list and a watch. Its values are shared, so do not modify them.
type Watch[T any] struct {
	cluster  *Cluster
	selector Selector
	view     View[T]
	ctx      context.Context //nolint:containedctx // It bounds the cache's share of the budget.
	stop     context.CancelFunc

	mu sync.RWMutex
	// items is nil unless the latest list succeeded.
	items map[types.NamespacedName]entry[T]
	// holding counts items against the budget of the namespace that started the watch.
	holding *answer.Holding
	// exceeded is the error of a watch that was over a limit, until a later one has lasted.
	exceeded error
	// version is the resourceVersion of the latest list or event.
	version string
	// lists counts the lists that were started.
	lists  int
	err    error
	polled bool
	// synced is closed when err stops being ErrConnecting, and started is when it became that.
	synced        chan struct{}
	started       time.Time
	cancelAttempt context.CancelFunc
	stopFollowing context.CancelFunc
	// topics holds each session's topics, and subscribers each topic's sessions.
	topics      map[*Session][]string
	subscribers map[string]map[*Session]struct{}
	// groups is nil until ListGroups needs it.
	groups groupIndex
}

// Subscribe returns the shared Watch for selector, and starts it if needed. Call it in every reconcile, with a
// cluster from s.Connect. The session is notified when an object with one of the topics changes
// (any object, if no topic is given), and when the watch fails or recovers.
func Subscribe[T any](s *Session, c *Cluster, selector Selector, view View[T], topics ...string) *Watch[T] {
	key := watchKey{selector, reflect.TypeFor[T]()}
	s.markUsed(c, key)
	c.mu.Lock()
	defer c.mu.Unlock()
	w, running := c.watches[key].(*Watch[T])
	if !running {
		ctx, stop := context.WithCancel(s.withFlow(c.ctx, c.source)) //nolint:gosec // The last unsubscribe calls stop.
		w = &Watch[T]{
			cluster: c, selector: selector, view: view, ctx: ctx, stop: stop, cancelAttempt: func() {}, stopFollowing: func() {},
			err: ErrConnecting, synced: make(chan struct{}), started: time.Now(),
			topics: map[*Session][]string{}, subscribers: map[string]map[*Session]struct{}{},
		}
		c.watches[key] = w
		go w.run(ctx)
	}
	w.subscribe(s, topics)
	return w
}

func (c *Cluster) unsubscribe(key watchKey, user *Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[key]; w != nil && w.unsubscribe(user) {
		delete(c.watches, key)
	}
}

func (c *Cluster) restartWatches() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.watches {
		w.restart()
	}
}

// anyTopic is the topic of the subscribers that gave none.
const anyTopic = ""

// subscribe replaces the user's topics.
func (w *Watch[T]) subscribe(user *Session, topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropTopics(user)
	if len(topics) == 0 {
		topics = []string{anyTopic}
	}
	w.topics[user] = topics
	for _, topic := range topics {
		if w.subscribers[topic] == nil {
			w.subscribers[topic] = map[*Session]struct{}{}
		}
		w.subscribers[topic][user] = struct{}{}
	}
}

// unsubscribe reports whether user was the last subscriber, and if so stops the watch.
func (w *Watch[T]) unsubscribe(user *Session) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropTopics(user)
	if len(w.topics) == 0 {
		w.stop()
	}
	return len(w.topics) == 0
}

func (w *Watch[T]) dropTopics(user *Session) {
	for _, topic := range w.topics[user] {
		if delete(w.subscribers[topic], user); len(w.subscribers[topic]) == 0 {
			delete(w.subscribers, topic)
		}
	}
	delete(w.topics, user)
}

// Synced returns nil if the cache can be read. It waits briefly for the first list, and returns
// ErrConnecting if that has not finished. If the latest list failed, it returns that error.
func (w *Watch[T]) Synced(ctx context.Context) error {
	w.mu.RLock()
	synced, started, err := w.synced, w.started, w.err
	w.mu.RUnlock()
	if errors.Is(err, ErrConnecting) {
		waitFor(ctx, synced, time.Until(started.Add(firstListWait)))
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.err
}

// Polled reports whether the server does not allow the watch, so that the cache is refreshed only at each poll.
func (w *Watch[T]) Polled() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.polled
}

// Get returns a cached object. The cache can lag, so use a live read before deleting an object or concluding that it is gone.
func (w *Watch[T]) Get(namespace, name string) (T, bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	item, ok := w.items[types.NamespacedName{Namespace: namespace, Name: name}]
	return item.value, ok
}

// List returns the cached objects in no particular order.
func (w *Watch[T]) List() []T {
	w.mu.RLock()
	defer w.mu.RUnlock()
	values := make([]T, 0, len(w.items))
	for _, item := range w.items {
		values = append(values, item.value)
	}
	return values
}

// CacheWrite caches the response to the caller's own write, so that its next reconcile does not act on the old
// version. The object must match the watch's Selector. CacheWrite notifies the object's other subscribers
// itself, because the write's watch event will then find the cache unchanged.
func (w *Watch[T]) CacheWrite(writer *Session, object []byte) (T, error) {
	name, item, err := w.decode(object)
	if err == nil {
		w.CacheDecoded(writer, name, item.version, item.value)
	}
	return item.value, err
}

// CacheDecoded is CacheWrite for an object that the caller has already decoded.
func (w *Watch[T]) CacheDecoded(writer *Session, name types.NamespacedName, version string, value T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// If the watch has reached this version, it has already seen the write and any later change.
	if w.items == nil || !isNewer(version, w.version) {
		return
	}
	item := newEntry(name, version, value)
	item.writtenAfter = w.lists
	w.put(name, item, writer)
}

func newEntry[T any](name types.NamespacedName, version string, value T) entry[T] {
	return entry[T]{value: value, version: version, size: entryOverhead + len(name.Namespace) + len(name.Name) + len(version) + memsize.Of(value)}
}

type objectHeader struct {
	Metadata struct {
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

func (w *Watch[T]) decode(object []byte) (types.NamespacedName, entry[T], error) {
	var header objectHeader
	if err := json.Unmarshal(object, &header); err != nil {
		return types.NamespacedName{}, entry[T]{}, errors.Wrapf(err, "cannot decode one of the %s", w.selector.Resource.Resource)
	}
	return w.decodeWith(header, object)
}

// decodeWith is decode for an object whose header is known.
func (w *Watch[T]) decodeWith(header objectHeader, object []byte) (types.NamespacedName, entry[T], error) {
	var (
		value T
		err   error
	)
	if w.view.Decode != nil {
		value, err = w.view.Decode(object)
	} else {
		err = json.Unmarshal(object, &value)
	}
	name := types.NamespacedName{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}
	return name, newEntry(name, header.Metadata.ResourceVersion, value), errors.Wrapf(err, "cannot decode %s %.*s", w.selector.Resource.Resource, maxNameLength, name.Name)
}

// isNewer compares resourceVersions. If they cannot be compared, version counts as newer because it arrived later.
func isNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// IsOlder reports whether both resourceVersions can be compared, and version is the earlier one.
func IsOlder(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

// put caches an object unless the same or a later version is cached, and notifies its subscribers.
// writer is the session that wrote the object, or nil for a watch event. The caller holds the lock.
func (w *Watch[T]) put(name types.NamespacedName, item entry[T], writer *Session) {
	old, existed := w.items[name]
	if existed && !isNewer(item.version, old.version) {
		return
	}
	w.regroup(name, &item.value)
	w.items[name] = item
	w.count(item.size - old.size)
	if existed && w.view.IgnoreChange != nil && w.view.IgnoreChange(old.value, item.value) {
		return
	}
	w.notifySubscribers(name, item.value, writer)
	if existed {
		w.notifySubscribers(name, old.value, writer)
	}
}

// notifySubscribers notifies the subscribers of the object's topics except writer, which may be nil.
// It notifies every subscriber of anyTopic, even writer. The caller holds the lock.
func (w *Watch[T]) notifySubscribers(name types.NamespacedName, value T, writer *Session) {
	topics := []string{name.Name}
	if w.view.Topics != nil {
		topics = w.view.Topics(value)
	}
	for user := range w.subscribers[anyTopic] {
		user.notify()
	}
	for _, topic := range topics {
		for user := range w.subscribers[topic] {
			if user != writer {
				user.notify()
			}
		}
	}
}

// setState stores the results of Synced and Polled, and notifies all subscribers if either changed. The caller holds the lock.
func (w *Watch[T]) setState(err error, polled bool) {
	if fmt.Sprint(err) == fmt.Sprint(w.err) && polled == w.polled {
		return
	}
	wasConnecting, connecting := errors.Is(w.err, ErrConnecting), errors.Is(err, ErrConnecting)
	w.err, w.polled = err, polled
	switch {
	case connecting && !wasConnecting:
		w.synced, w.started = make(chan struct{}), time.Now()
	case wasConnecting && !connecting:
		close(w.synced)
	}
	for user := range w.topics {
		user.notify()
	}
}

// restart discards the cache and lists again at once.
func (w *Watch[T]) restart() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelAttempt()
	w.clear()
	w.exceeded = nil
	w.setState(ErrConnecting, w.polled)
}
