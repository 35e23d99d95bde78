package inputs

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// dropWindow is how soon after its last event a dropped watch must be resumed.
const dropWindow = 2 * time.Second

// openWatches holds the watches of all informers that have not ended.
//
// A busy API server drops a watch whose events it cannot send fast enough, and does so again and again while a fleet
// changes. Each new list would reconcile the whole kind, after a backoff that grows to half a minute.
type openWatches struct{ watches sync.Map }

// A trackedWatch passes a watch's events on, and notes their times.
type trackedWatch struct {
	watch.Interface

	opened time.Time
	// lastChange is nil before the first change, and after an error.
	lastChange atomic.Pointer[time.Time]
}

func (o *openWatches) track(source watch.Interface) *trackedWatch {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	w := &trackedWatch{Interface: proxy, opened: time.Now()}
	o.watches.Store(w, nil)
	go func() {
		defer close(events)
		defer o.watches.Delete(w)
		defer source.Stop()
		for {
			select {
			case event, open := <-source.ResultChan():
				if !open {
					return
				}
				w.note(event.Type)
				select {
				case events <- event:
				case <-proxy.StopChan():
				}
			case <-proxy.StopChan():
				return
			}
		}
	}()
	return w
}

func (w *trackedWatch) note(change watch.EventType) {
	if change == watch.Error {
		w.lastChange.Store(nil)
	} else if change != watch.Bookmark {
		w.lastChange.Store(new(time.Now()))
	}
}

// wasDroppedAlone reports whether w has just ended amid changes, while a watch from before the last of them is still open.
// etcd cannot have been restored then, because that needs a restart of every API server, which ends every watch.
func (o *openWatches) wasDroppedAlone(w *trackedWatch) bool {
	if w == nil {
		return false
	}
	lastChange := w.lastChange.Load()
	if lastChange == nil || time.Since(*lastChange) > dropWindow {
		return false
	}
	for key := range o.watches.Range {
		// A watch that is newer than this may be the first of those to a restored server.
		if other, _ := key.(*trackedWatch); other != w && other.opened.Before(lastChange.Add(-dropWindow)) {
			return true
		}
	}
	return false
}
