package bundle

import (
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// slowFailure is how long a write must take to fail before it counts as stalled.
const slowFailure = 2 * time.Second

var (
	failedWebhook = regexp.MustCompile(`failed calling webhook "[^"]{0,253}"`)
	// errStalledEarlier replaces the error of an earlier reconcile, which is never shown and may be large.
	errStalledEarlier = errors.New("an earlier write has stalled")
)

// A stallTracker knows the writes that got no verdict, as behind a dead webhook. Each has had one try. From then on
// one of them probes for all that have the same cause, and the others are sent only once that has got through.
// The zero value is ready. Only record is safe for concurrent use.
type stallTracker struct {
	mu     sync.Mutex
	stalls map[writeKey]stall
	causes map[string]*stallCause
	// tries counts the writes that have stalled, which orders them.
	tries int
}

// A writeKey names one write. digest is that of the render, or zero for a removal.
type writeKey struct {
	id     inventory.ID
	digest uint64
}

type stall struct {
	cause *stallCause
	try   int
}

// A stallCause is one webhook, or an unknown delay, for one kind.
type stallCause struct {
	name string
	// err is that of the latest write. It is nil once a probe has got through.
	err error
	// try is that of the latest write.
	try int
}

// causeOf names what stalled a write, or returns "" if the cluster accepted or refused the object itself.
func causeOf(id inventory.ID, err error, took time.Duration) string {
	var response apierrors.APIStatus
	serverFailed := errors.As(err, &response) && response.Status().Code >= http.StatusInternalServerError
	if err == nil || !serverFailed && !isConnectionFailure(err) {
		return ""
	}
	if webhook := failedWebhook.FindString(err.Error()); webhook != "" || took >= slowFailure {
		return id.Kind + "." + id.Group + " " + webhook
	}
	return ""
}

// record notes how a write ended.
func (t *stallTracker) record(key writeKey, err error, took time.Duration) {
	name := causeOf(key.id, err, took)
	t.mu.Lock()
	defer t.mu.Unlock()
	if last, stalled := t.stalls[key]; stalled && last.cause.name != name {
		last.cause.err = nil
		delete(t.stalls, key)
	}
	if name == "" {
		return
	}
	if t.stalls == nil {
		t.stalls, t.causes = map[writeKey]stall{}, map[string]*stallCause{}
	}
	if cause := t.causes[name]; cause == nil || cause.err == nil {
		t.causes[name] = &stallCause{name: name}
	}
	t.tries++
	cause := t.causes[name]
	cause.err, cause.try, t.stalls[key] = err, t.tries, stall{cause, t.tries}
}

// retain forgets the writes that are no longer needed. needed is called only if there is any.
func (t *stallTracker) retain(needed func() map[writeKey]bool) {
	if len(t.stalls) == 0 {
		return
	}
	keys := needed()
	t.causes = map[string]*stallCause{}
	for key, s := range t.stalls {
		if keys[key] && s.cause.err != nil {
			t.causes[s.cause.name], s.cause.err = s.cause, errStalledEarlier
		} else {
			delete(t.stalls, key)
		}
	}
}

// sendUnlessStalled sends the items that have not stalled, with a probe for each cause: the item that was tried longest ago.
// It then sends the items whose probe got through, and gives those whose probe has stalled to skip with the probe's error.
// It must not run at the same time as another call.
func sendUnlessStalled[T any](t *stallTracker, items []T, keyOf func(T) writeKey, send func([]T), skip func(T, error)) {
	oldest, triesBefore := map[*stallCause]int{}, t.tries
	for _, item := range items {
		if s, stalled := t.stalls[keyOf(item)]; stalled && (oldest[s.cause] == 0 || s.try < oldest[s.cause]) {
			oldest[s.cause] = s.try
		}
	}
	var first, rest, cleared []T
	for _, item := range items {
		if s, stalled := t.stalls[keyOf(item)]; stalled && s.cause.err != nil && s.try != oldest[s.cause] {
			rest = append(rest, item)
		} else {
			first = append(first, item)
		}
	}
	send(first)
	for _, item := range rest {
		// An earlier reconcile's error is not used, as it may quote a value that this one does not redact.
		if cause := t.stalls[keyOf(item)].cause; cause.err == nil {
			cleared = append(cleared, item)
		} else if cause.try > triesBefore {
			skip(item, cause.err)
		}
	}
	send(cleared)
}

func (o *object) writeKey() writeKey { return writeKey{o.ID, o.digest} }

func (c *pruneCandidate) writeKey() writeKey { return writeKey{id: c.id} }

// forgetFinishedStalls keeps the stalls of the objects that are still to be written or removed.
func (e *Engine) forgetFinishedStalls() {
	e.config.Cache.retries.stalls.retain(func() map[writeKey]bool {
		needed := map[writeKey]bool{}
		for _, o := range e.objects {
			needed[o.writeKey()] = o.action != inSync
		}
		for _, c := range e.pruner.candidates {
			needed[c.writeKey()] = c.pending()
		}
		return needed
	})
}
