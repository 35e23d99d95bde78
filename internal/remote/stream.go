package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"strconv"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/backoff"
)

const (
	watchLifetime = 30 * time.Minute
	// stableStream is how long a watch must have lasted for the list after it to need no backoff.
	stableStream = 10 * time.Second
)

// relistBackoff paces the lists after a watch or a list has failed.
var relistBackoff = backoff.Exponential{Initial: 250 * time.Millisecond, Max: 30 * time.Second}

// run lists and watches in a loop until ctx ends. restart cancels the current attempt, including its backoff.
func (w *Watch[T]) run(ctx context.Context) {
	retries, overLimit, lastHealthy := 0, 0, time.Now()
	for ctx.Err() == nil {
		attempt, cancelAttempt := context.WithCancel(ctx)
		w.mu.Lock()
		following, stopFollowing := context.WithCancel(attempt)
		w.cancelAttempt = cancelAttempt
		w.mu.Unlock()

		started := time.Now()
		err := w.list(attempt, stopFollowing)
		listFailed := err != nil
		if !listFailed {
			err = w.followAndVerify(following)
			lastHealthy = time.Now()
		}
		if time.Since(started) > stableStream {
			retries = 0
		}
		if overLimit++; !w.isOverLimit() {
			overLimit = 0
		}
		switch {
		case overLimit > 0:
			waitFor(attempt, nil, wait.Jitter(limitBackoff.Delay(overLimit-1), 0.2))
		case listFailed && w.view.VerifyAtPoll:
			// No health probe will notice that the server is back, so retry the list as often as a probe would.
			waitFor(attempt, nil, outageBackoff.Delay(time.Since(lastHealthy)))
		case cannotWatch(err):
			waitFor(attempt, nil, w.cluster.options.Poll)
		default:
			waitFor(attempt, nil, wait.Jitter(relistBackoff.Delay(retries), 0.2))
			retries++
		}
		if attempt.Err() != nil {
			retries = 0
		}
		stopFollowing()
		cancelAttempt()
	}
}

func cannotWatch(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

// list fills the cache. If the list fails, it empties the cache and stores the error for Synced.
// stopFollowing ends the watch that follows the list.
func (w *Watch[T]) list(ctx context.Context, stopFollowing context.CancelFunc) error {
	items := map[types.NamespacedName]entry[T]{}
	selector := w.selector
	w.mu.Lock()
	// Only the first list may lag. A later one must not be older than the cache.
	selector.MayLag = selector.MayLag && w.version == ""
	w.lists++
	w.mu.Unlock()
	listing, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	holding := w.newHolding(abort)
	version, err := w.cluster.List(listing, selector, func(object []byte) error {
		name, item, err := w.decode(object)
		if err != nil {
			return err
		}
		items[name] = item
		return holding.Add(item.size)
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if err = cmp.Or(ctx.Err(), context.Cause(listing), err); err != nil {
		holding.Release()
		if ctx.Err() == nil {
			w.clear()
			w.setState(errors.Wrapf(err, "cannot list %s", w.selector.Resource.Resource), false)
		}
		return err
	}
	w.stopFollowing = stopFollowing
	w.setHolding(holding)
	w.replace(items, version)
	w.setState(w.exceeded, w.polled)
	return nil
}

// replace makes a new list the cache, and notifies the subscribers of each object that changed. The caller holds the lock.
func (w *Watch[T]) replace(items map[types.NamespacedName]entry[T], version string) {
	// A list that is older than the cache comes from a restored or a different cluster.
	wentBackwards := IsOlder(version, w.version)
	for name, old := range w.items {
		item, listed := items[name]
		switch {
		case !wentBackwards && old.writtenAfter == w.lists && IsOlder(version, old.version):
			// Our own write was cached while the list was in flight. Keep it.
			items[name] = old
			w.count(old.size - item.size)
		case !listed:
			w.notifySubscribers(name, old.value, nil)
		case w.differs(old, item):
			w.notifySubscribers(name, old.value, nil)
			w.notifySubscribers(name, item.value, nil)
		}
	}
	for name, item := range items {
		if _, known := w.items[name]; !known && w.items != nil {
			w.notifySubscribers(name, item.value, nil)
		}
	}
	w.items, w.version, w.groups = items, version, nil
}

// differs reports whether a listed object is a change from the cached one. Equal versions do not
// show that it is none, because a restored etcd gives out the same versions a second time.
func (w *Watch[T]) differs(old, listed entry[T]) bool {
	if listed.version == old.version && reflect.DeepEqual(old.value, listed.value) {
		return false
	}
	return w.view.IgnoreChange == nil || !w.view.IgnoreChange(old.value, listed.value)
}

// follow watches, and resumes a watch that has reached its timeout. It returns when the cache needs a new list.
func (w *Watch[T]) follow(ctx context.Context) error {
	var continuity Continuity
	for {
		err := w.stream(ctx, &continuity)
		switch {
		case ctx.Err() != nil:
			return err
		case cannotWatch(err):
			w.endProbation(ctx)
			return err
		case answer.IsLimit(err):
			w.endOverLimit(ctx, describeError(err))
			return err
		}
		if !errors.Is(err, io.EOF) || !continuity.Holds() {
			w.endProbation(ctx)
			// The server may be down, or may have been upgraded or replaced.
			w.cluster.version.expire()
			w.cluster.monitor.requestProbe()
			return err
		}
	}
}

// stream sends one watch request from the cache's resourceVersion, and applies its events until it ends.
func (w *Watch[T]) stream(ctx context.Context, continuity *Continuity) error {
	lifetime := wait.Jitter(watchLifetime, 1).Truncate(time.Second)
	ctx, cancel := context.WithTimeout(ctx, lifetime+time.Minute)
	defer cancel()
	w.mu.RLock()
	version := w.version
	w.mu.RUnlock()
	body, err := w.cluster.selectorRequest(w.selector, AcceptMetadata).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds()))).Stream(answer.Expect(ctx, answer.Streamed))
	if err == nil || cannotWatch(err) {
		w.mu.Lock()
		w.setState(w.err, err != nil)
		w.mu.Unlock()
	}
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // Nothing was written.
	if !continuity.Extend(lifetime) {
		return errors.New("the server was slow to resume the watch")
	}
	w.cluster.monitor.openWatches.Add(1)
	defer w.cluster.monitor.openWatches.Add(-1)
	defer time.AfterFunc(probation, func() { w.endProbation(ctx) }).Stop()
	return w.readEvents(ctx, w.cluster.answers.Watch("watch "+w.selector.String(), body), cancel)
}

// readEvents applies events until the stream ends. It calls abort if an event that has begun is not complete within requestTimeout.
func (w *Watch[T]) readEvents(ctx context.Context, events *answer.Stream, abort func()) error {
	for {
		before := events.Size()
		if _, err := events.Peek(); err != nil {
			return err
		}
		timeout := time.AfterFunc(requestTimeout, abort)
		err := events.Value(ctx, func(value []byte) error {
			var event struct {
				Type   watch.EventType `json:"type"`
				Object json.RawMessage `json:"object"`
			}
			if err := json.Unmarshal(value, &event); err != nil {
				return err
			}
			return w.handle(ctx, event.Type, event.Object)
		})
		timeout.Stop()
		if err == nil {
			err = w.cluster.answers.PaceEvent(ctx, events.Size()-before)
		}
		if err != nil {
			return err
		}
	}
}

// handle applies one watch event to the cache.
func (w *Watch[T]) handle(ctx context.Context, change watch.EventType, object []byte) error {
	if change == watch.Error {
		return errors.New("the server ended the watch")
	}
	var header objectHeader
	if err := json.Unmarshal(object, &header); err != nil {
		return err
	}
	name := types.NamespacedName{Namespace: header.Metadata.Namespace, Name: header.Metadata.Name}
	version := header.Metadata.ResourceVersion
	if len(version) > maxTokenLength {
		return errNotAPIServer
	}

	w.mu.RLock()
	cached, known := w.items[name]
	w.mu.RUnlock()
	var item entry[T]
	// Skip decoding if the cache has this version already, as it does after CacheWrite.
	changed := (change == watch.Added || change == watch.Modified) && (!known || isNewer(version, cached.version))
	if changed || change == watch.Deleted && w.view.OnDelete != nil {
		var err error
		if _, item, err = w.decodeWith(header, object); err != nil {
			return err
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	w.version = version
	if change == watch.Deleted && w.view.OnDelete != nil {
		w.view.OnDelete(item.value)
	}
	if changed {
		w.put(name, item, nil)
	} else if old, ok := w.items[name]; ok && change == watch.Deleted && (old.version == version || isNewer(version, old.version)) {
		w.regroup(name, nil)
		delete(w.items, name)
		w.count(-old.size)
		w.notifySubscribers(name, old.value, nil)
	}
	return nil
}
