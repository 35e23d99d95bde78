package remote

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const (
	listPageSize  = 500
	watchLifetime = 30 * time.Minute
	// steadyStream is how long a stream must have lasted for its end to count as routine.
	steadyStream  = 10 * time.Second
	shortestRetry = 250 * time.Millisecond
	longestRetry  = 30 * time.Second
)

// List hands each object in scope to visit, a page at a time, and returns the list's resource version.
func (c *Cluster) List(ctx context.Context, scope Scope, visit func(object []byte) error) (string, error) {
	for next := ""; ; {
		request := c.scoped(scope, AcceptMetadataList).Param("limit", strconv.Itoa(listPageSize))
		if next != "" {
			request.Param("continue", next)
		} else if scope.MayLag {
			request.Param("resourceVersion", "0")
		}
		answer, err := Do(ctx, request)
		if err != nil {
			return "", err
		}
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if err := json.Unmarshal(answer, &page); err != nil {
			return "", errors.Wrapf(err, "cannot decode the list of %s", scope.Resource.Resource)
		}
		for _, object := range page.Items {
			if err := visit(object); err != nil {
				return "", err
			}
		}
		if next = page.Metadata.Continue; next == "" {
			return page.Metadata.ResourceVersion, nil
		}
	}
}

func (c *Cluster) scoped(scope Scope, acceptMetadata string) *rest.Request {
	request := c.Request(http.MethodGet, scope.Resource, scope.Namespace)
	if scope.LabelSelector != "" {
		request.Param("labelSelector", scope.LabelSelector)
	}
	if scope.FieldSelector != "" {
		request.Param("fieldSelector", scope.FieldSelector)
	}
	if scope.MetadataOnly {
		request.SetHeader("Accept", acceptMetadata)
	}
	return request
}

// run lists and watches until ctx ends. A restart cuts a round short, its pause included.
func (w *Watch[T]) run(ctx context.Context) {
	retry, listed := shortestRetry, time.Now()
	for ctx.Err() == nil {
		round, interrupt := context.WithCancel(ctx)
		w.mu.Lock()
		w.interrupt = interrupt
		w.mu.Unlock()

		began := time.Now()
		err := w.list(round)
		unlisted := err != nil
		if !unlisted {
			err = w.followAudited(round)
			listed = time.Now()
		}
		if time.Since(began) > steadyStream {
			retry = shortestRetry
		}
		switch {
		case unlisted && w.view.Audited:
			// No probe will say that the server is back, so the list takes its place and its pace.
			waitFor(round, nil, min(max(time.Since(listed)/10, time.Second), longestRetry))
		case cannotWatch(err):
			waitFor(round, nil, w.cluster.options.Poll)
		default:
			waitFor(round, nil, wait.Jitter(retry, 0.2))
			retry = min(2*retry, longestRetry)
		}
		if round.Err() != nil {
			retry = shortestRetry
		}
		interrupt()
	}
}

func cannotWatch(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

func (w *Watch[T]) list(ctx context.Context) error {
	items := map[types.NamespacedName]entry[T]{}
	scope := w.scope
	w.mu.RLock()
	// A later list must not be older than what has been seen.
	scope.MayLag = scope.MayLag && w.version == ""
	w.mu.RUnlock()
	version, err := w.cluster.List(ctx, scope, func(object []byte) error {
		name, item, err := w.decode(object)
		items[name] = item
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		w.items, w.version = nil, ""
		w.setState(errors.Wrapf(err, "cannot list %s", w.scope.Resource.Resource), false)
		return err
	}
	w.replace(items, version)
	w.setState(nil, w.polled)
	return nil
}

// replace swaps in a new list and announces what differs. The caller holds the lock.
func (w *Watch[T]) replace(items map[types.NamespacedName]entry[T], version string) {
	// A list that is older than the one before is from a restored or another cluster.
	rewound := w.version != "" && w.version != version && !newer(version, w.version)
	for name, old := range w.items {
		item, listed := items[name]
		switch {
		case !rewound && old.version != "" && version != "" && newer(old.version, version):
			// Recorded while the list was on its way.
			items[name] = old
		case !listed:
			w.announce(name, old.value)
		case item.version != old.version && (w.view.Same == nil || !w.view.Same(old.value, item.value)):
			w.announce(name, old.value)
			w.announce(name, item.value)
		}
	}
	for name, item := range items {
		if _, known := w.items[name]; !known && w.items != nil {
			w.announce(name, item.value)
		}
	}
	w.items, w.version = items, version
}

// follow applies events until the cache must be listed again.
func (w *Watch[T]) follow(ctx context.Context) error {
	for {
		began := time.Now()
		err := w.stream(ctx)
		if ctx.Err() != nil || cannotWatch(err) {
			return err
		}
		// The server may have gone, or been replaced.
		w.cluster.monitor.suspect()
		if !errors.Is(err, io.EOF) || time.Since(began) < steadyStream {
			return err
		}
	}
}

func (w *Watch[T]) stream(ctx context.Context) error {
	lifetime := wait.Jitter(watchLifetime, 1)
	ctx, cancel := context.WithTimeout(ctx, lifetime+time.Minute)
	defer cancel()
	w.mu.RLock()
	version := w.version
	w.mu.RUnlock()
	body, err := w.cluster.scoped(w.scope, AcceptMetadata).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds()))).Stream(ctx)
	if err == nil || cannotWatch(err) {
		w.mu.Lock()
		w.setState(w.err, err != nil)
		w.mu.Unlock()
	}
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // Nothing was written.
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object json.RawMessage `json:"object"`
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		if err := w.handle(ctx, event.Type, event.Object); err != nil {
			return err
		}
	}
}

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

	w.mu.RLock()
	cached, known := w.items[name]
	w.mu.RUnlock()
	var item entry[T]
	// The echo of a recorded write needs no second decoding.
	changed := (change == watch.Added || change == watch.Modified) && (!known || newer(version, cached.version))
	if changed {
		var err error
		if _, item, err = w.decode(object); err != nil {
			return err
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	w.version = version
	if changed {
		w.put(name, item)
	} else if old, ok := w.items[name]; ok && change == watch.Deleted && (old.version == version || newer(version, old.version)) {
		delete(w.items, name)
		w.announce(name, old.value)
	}
	return nil
}
