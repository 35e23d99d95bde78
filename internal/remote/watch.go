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
)

// firstListWait is the longest that a pass waits for a new watch's list.
const firstListWait = 2 * time.Second

// A Scope says which objects are watched. An empty namespace is all of them.
type Scope struct {
	Resource                     schema.GroupVersionResource
	Namespace                    string
	LabelSelector, FieldSelector string
	MetadataOnly                 bool
	// MayLag lets a watch start from the server's cache, and catch up. That spares the server a scan of its storage for a label.
	MayLag bool
}

// A View says what is kept of each watched object. Watches of one Scope and type T are shared, so
// a type must always come with the same View.
type View[T any] struct {
	// Decode turns an object's JSON into what is kept. It defaults to json.Unmarshal.
	Decode func(object []byte) (T, error)
	// Topics says whom a change to the object concerns. It defaults to the object's name.
	Topics func(T) []string
	// Same reports that a change is of no interest. By default every change is.
	Same func(before, after T) bool
	// Audited checks the cache against a list at each poll, for a watch that no health probe backs.
	Audited bool
}

type watchKey struct {
	Scope

	view reflect.Type
}

type sharedWatch interface {
	restart()
	unsubscribe(user *Session) (last bool)
}

type entry[T any] struct {
	value   T
	version string
}

// A Watch is a cache of objects that a list and a watch keep current. Its values must not be changed.
type Watch[T any] struct {
	cluster *Cluster
	scope   Scope
	view    View[T]
	stop    context.CancelFunc

	mu        sync.RWMutex
	items     map[types.NamespacedName]entry[T]
	version   string
	err       error
	polled    bool
	settled   chan struct{}
	began     time.Time
	interrupt context.CancelFunc
	topics    map[*Session][]string
	audience  map[string]map[*Session]struct{}
	// writer is not told of the change that it is putting in.
	writer *Session
}

// Subscribe declares a watch for this pass, on a cluster that the session has connected to. The session is
// woken by changes to objects with one of the topics (to any, if none is given) and when the watch breaks or recovers.
func Subscribe[T any](s *Session, c *Cluster, scope Scope, view View[T], topics ...string) *Watch[T] {
	key := watchKey{scope, reflect.TypeFor[T]()}
	s.declare(c, key)
	c.mu.Lock()
	defer c.mu.Unlock()
	w, running := c.watches[key].(*Watch[T])
	if !running {
		ctx, stop := context.WithCancel(c.ctx) //nolint:gosec // The last unsubscribe calls stop.
		w = &Watch[T]{
			cluster: c, scope: scope, view: view, stop: stop, interrupt: func() {},
			err: ErrConnecting, settled: make(chan struct{}), began: time.Now(),
			topics: map[*Session][]string{}, audience: map[string]map[*Session]struct{}{},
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

// anyTopic is the topic of subscribers that name none.
const anyTopic = ""

func (w *Watch[T]) subscribe(user *Session, topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dropTopics(user)
	if len(topics) == 0 {
		topics = []string{anyTopic}
	}
	w.topics[user] = topics
	for _, topic := range topics {
		if w.audience[topic] == nil {
			w.audience[topic] = map[*Session]struct{}{}
		}
		w.audience[topic][user] = struct{}{}
	}
}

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
		if delete(w.audience[topic], user); len(w.audience[topic]) == 0 {
			delete(w.audience, topic)
		}
	}
	delete(w.topics, user)
}

// Synced returns nil if the cache can be read. Otherwise the error is ErrConnecting, after a brief
// wait for the first list, or what the list failed with.
func (w *Watch[T]) Synced(ctx context.Context) error {
	w.mu.RLock()
	settled, began, err := w.settled, w.began, w.err
	w.mu.RUnlock()
	if errors.Is(err, ErrConnecting) {
		waitFor(ctx, settled, time.Until(began.Add(firstListWait)))
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.err
}

// Polled reports whether watching is forbidden, so that the cache is as old as the latest poll.
func (w *Watch[T]) Polled() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.polled
}

// Get returns a cached object. The cache lags: decide a delete, or that something is gone for good, on a live read.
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

// Record puts the answer to a write of our own in the cache, so that the next pass does not act on
// what was there before. The object must be within the watch's scope. The other subscribers whom it
// concerns are woken, as the write's own event will change nothing.
func (w *Watch[T]) Record(writer *Session, object []byte) (T, error) {
	name, item, err := w.decode(object)
	if err == nil {
		w.Put(writer, name, item.version, item.value)
	}
	return item.value, err
}

// Put is Record for an object that writer has decoded itself.
func (w *Watch[T]) Put(writer *Session, name types.NamespacedName, version string, value T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// If the watch is past this version, it has seen the write and whatever followed it.
	if w.items == nil || !newer(version, w.version) {
		return
	}
	w.writer = writer
	w.put(name, entry[T]{value, version})
	w.writer = nil
}

type objectHeader struct {
	Metadata struct {
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
}

func (w *Watch[T]) decode(object []byte) (types.NamespacedName, entry[T], error) {
	var (
		header objectHeader
		value  T
	)
	err := json.Unmarshal(object, &header)
	if err == nil && w.view.Decode != nil {
		value, err = w.view.Decode(object)
	} else if err == nil {
		err = json.Unmarshal(object, &value)
	}
	name := types.NamespacedName{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}
	return name, entry[T]{value, header.Metadata.ResourceVersion}, errors.Wrapf(err, "cannot decode %s %s", w.scope.Resource.Resource, name.Name)
}

// newer takes versions that cannot be ordered for newer, as they arrived later.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// put stores an object unless a later version is cached. The caller holds the lock.
func (w *Watch[T]) put(name types.NamespacedName, item entry[T]) {
	old, existed := w.items[name]
	if existed && !newer(item.version, old.version) {
		return
	}
	w.items[name] = item
	if existed && w.view.Same != nil && w.view.Same(old.value, item.value) {
		return
	}
	w.announce(name, item.value)
	if existed {
		w.announce(name, old.value)
	}
}

// announce wakes those whom an object concerns. The caller holds the lock.
func (w *Watch[T]) announce(name types.NamespacedName, value T) {
	topics := []string{name.Name}
	if w.view.Topics != nil {
		topics = w.view.Topics(value)
	}
	for user := range w.audience[anyTopic] {
		user.wake()
	}
	for _, topic := range topics {
		for user := range w.audience[topic] {
			if user != w.writer {
				user.wake()
			}
		}
	}
}

// setState records whether the cache can be read, and tells subscribers of a change. The caller holds the lock.
func (w *Watch[T]) setState(err error, polled bool) {
	if fmt.Sprint(err) == fmt.Sprint(w.err) && polled == w.polled {
		return
	}
	wasConnecting, connecting := errors.Is(w.err, ErrConnecting), errors.Is(err, ErrConnecting)
	w.err, w.polled = err, polled
	switch {
	case connecting && !wasConnecting:
		w.settled, w.began = make(chan struct{}), time.Now()
	case wasConnecting && !connecting:
		close(w.settled)
	}
	for user := range w.topics {
		user.wake()
	}
}

// restart discards the cache and lists again at once.
func (w *Watch[T]) restart() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.interrupt()
	w.items, w.version = nil, ""
	w.setState(ErrConnecting, w.polled)
}
