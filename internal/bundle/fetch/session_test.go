package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
)

func quickRetries(l *limits) {
	l.retry = backoff.Exponential{Initial: time.Millisecond, Max: 4 * time.Millisecond}
}
func neverFresh(l *limits) { l.fresh = 0 }

// serveA returns a cache, and a server whose /a holds "a".
func serveA(t *testing.T, changes ...func(*limits)) (*Cache, *standInServer, Request) {
	s := newServer(t)
	s.put("/a", "a")
	return newCache(t.Context(), testEnvironment(changes...)), s, Request{Origin: s.file("/a")}
}

func TestThousandBundlesShareOneDownload(t *testing.T) {
	c, s, r := serveA(t)
	bundles, requests := make([]*testBundle, 1000), make([]Request, 1000)
	for i := range bundles {
		bundles[i], requests[i] = newBundle(t, c, fmt.Sprint(i%7)), r
		if i%3 == 1 {
			requests[i].Pin.Digest = digest("a")
		}
		_, _ = bundles[i].Get(requests[i])
	}
	for i, b := range bundles {
		b.await(requests[i], "a")
	}
	equal(t, "requests", 1, s.requests())
}

func TestStoringThePinFetchesNothing(t *testing.T) {
	for _, refresh := range []time.Duration{0, time.Hour} {
		c, s, r := serveA(t, neverFresh)
		r.Refresh = refresh
		b := newBundle(t, c, "ns")
		r.Pin = b.await(r, "a")
		b.has(r, "a")
		b.only(r)
		b.has(r, "a")
		time.Sleep(20 * time.Millisecond)
		equal(t, "requests", 1, s.requests())
	}
}

func TestPinHoldsWhileAnotherFollows(t *testing.T) {
	c, s, r := serveA(t)
	pinned, unstored, follower := newBundle(t, c, "ns"), newBundle(t, c, "ns"), newBundle(t, c, "ns")
	withPin := Request{Origin: r.Origin, Pin: pinned.await(r, "a")}
	pinned.only(withPin)
	unstored.has(r, "a")
	following := withPin
	following.Refresh = time.Millisecond
	follower.has(following, "a")

	s.put("/a", "b")
	next := follower.await(following, "b")
	pinned.has(withPin, "a")
	unstored.has(r, "a")

	// Removing Refresh keeps what is held, whichever pin was stored.
	s.put("/a", "c")
	pinned.Close()
	unstored.Close()
	follower.has(withPin, "a")
	follower.has(Request{Origin: r.Origin, Pin: next}, "b")
	follower.only(Request{Origin: r.Origin, Pin: next})
	newBundle(t, c, "ns").awaitError(withPin, "now serves other content")
}

func TestNewSessionRevalidates(t *testing.T) {
	c, s, r := serveA(t, neverFresh)
	first := newBundle(t, c, "ns")
	first.await(r, "a")
	newBundle(t, c, "ns").await(r, "a")
	equal(t, "conditional answers", 1, s.count("GET", 304))

	s.put("/a", "b")
	for _, refresh := range []time.Duration{0, time.Hour} {
		late, request := newBundle(t, c, "ns"), Request{Origin: r.Origin, Refresh: refresh}
		late.pending(request)
		late.await(request, "b")
	}
	first.has(r, "a")
}

func TestCredentialsShareNothing(t *testing.T) {
	c, s, r := serveA(t)
	s.require("Bearer", "Bearer right")
	owner := newBundle(t, c, "a")
	r.Credential = credential(t, "token", "right")
	r.Pin = owner.await(r, "a")

	// The owner keeps its artifact through a rotation, but that gives it to nobody else with the new credential.
	wrong := r
	wrong.Credential = credential(t, "token", "wrong")
	owner.has(wrong, "a")
	owner.only(wrong)
	owner.has(wrong, "a")
	withDigest, following := wrong, wrong
	withDigest.Origin.SHA256, following.Refresh = digest("a")[7:], time.Hour
	for _, request := range []Request{wrong, withDigest, following, {Origin: r.Origin, Pin: r.Pin}} {
		newBundle(t, c, "a").awaitError(request, "401")
	}
	result, _ := owner.until(following, func(r Result, _ error) bool { return r.RefreshErr != nil })
	equal(t, "content", "a", contentOf(t, result.Artifact))
}

func TestFailureIsRetriedAndWakesOnlyOnChange(t *testing.T) {
	c, s, r := serveA(t, quickRetries)
	s.handle("/a", status(503))
	b := newBundle(t, c, "ns")
	b.pending(r)
	<-b.woken
	eventually(t, "retries", func() bool {
		_, err := b.Get(r)
		checkError(t, err, "cannot fetch "+s.URL+"/a: the server answered 503 Service Unavailable")
		return s.requests() > 5
	})
	equal(t, "wakes", 0, len(b.woken))
	s.put("/a", "a")
	b.await(r, "a")
}

func TestRefresh(t *testing.T) {
	c, s, r := serveA(t)
	slow, quick := newBundle(t, c, "ns"), newBundle(t, c, "ns")
	r.Refresh = time.Hour
	slow.pending(r)
	<-slow.woken
	quick.await(Request{Origin: r.Origin, Refresh: time.Millisecond}, "a")
	eventually(t, "refreshes", func() bool { return s.count("GET", 304) > 3 })
	equal(t, "downloads and wakes", []int{1, 0}, []int{s.count("GET", 200), len(slow.woken)})

	s.handle("/a", status(500))
	result, err := slow.until(r, func(r Result, _ error) bool { return r.RefreshErr != nil })
	checkError(t, err, "")
	checkError(t, result.RefreshErr, "500")
	equal(t, "content", "a", contentOf(t, result.Artifact))
	s.put("/a", "b")
	slow.await(r, "b")

	quick.Close()
	eventually(t, "the refreshes to stop", func() bool {
		before := s.requests()
		time.Sleep(30 * time.Millisecond)
		return s.requests() == before
	})
}

func TestRefreshHasAFloor(t *testing.T) {
	c, s, r := serveA(t, func(l *limits) { l.minRefresh = time.Hour })
	r.Refresh = time.Nanosecond
	newBundle(t, c, "ns").await(r, "a")
	time.Sleep(20 * time.Millisecond)
	equal(t, "requests", 1, s.requests())
}

func TestRetry(t *testing.T) {
	c, s, r := serveA(t)
	s.handle("/a", status(500))
	b, following := newBundle(t, c, "ns"), Request{Origin: r.Origin, Refresh: time.Hour}
	b.awaitError(r, "500")
	b.awaitError(following, "500")
	equal(t, "requests", 1, s.requests())
	s.put("/a", "a")
	b.Retry()
	b.await(r, "a")

	s.put("/a", "b")
	b.Retry()
	b.await(following, "b")
	b.has(r, "a")
}

func TestReleaseCancelsWhatNobodyWants(t *testing.T) {
	c, s, r := serveA(t)
	cancelled := make(chan struct{})
	s.handle("/a", func(w http.ResponseWriter, r *http.Request) { hang(w, r); close(cancelled) })
	first, second := newBundle(t, c, "ns"), newBundle(t, c, "ns")
	first.pending(r)
	second.pending(r)
	eventually(t, "the request", func() bool { return s.requests() == 1 })
	first.Close()
	second.ReleaseUnused()
	select {
	case <-cancelled:
		t.Fatal("cancelled while it was wanted")
	case <-time.After(20 * time.Millisecond):
	}
	second.ReleaseUnused()
	<-cancelled
	eventually(t, "an empty cache", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.sources)+len(c.slots)+len(c.waiting) == 0
	})
	equal(t, "wakes", 0, len(first.woken)+len(second.woken))
	first.awaitError(r, "closed")
}

func TestCacheEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := newBundle(t, NewCache(ctx, Options{}), "ns").Get(Request{Origin: newServer(t).file("/a")}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHangingHostsDelayNoOther(t *testing.T) {
	c, s, r := serveA(t)
	var hanging []Request
	for range 10 {
		down := newServer(t)
		down.guard(func(w http.ResponseWriter, r *http.Request) bool { hang(w, r); return false })
		for i := range 10 {
			hanging = append(hanging, Request{Origin: down.file(fmt.Sprint("/", i))})
		}
	}
	for i := range 10 {
		s.handle(fmt.Sprint("/", i), hang)
	}
	stuck := newBundle(t, c, "a")
	for _, request := range hanging {
		stuck.pending(request)
	}
	stuck.await(r, "a")

	// What waits for a slot in one namespace starts as soon as another wants it too.
	for i := range 10 {
		stuck.pending(Request{Origin: s.file(fmt.Sprint("/", i))})
	}
	s.put("/b", "b")
	shared := Request{Origin: s.file("/b")}
	stuck.pending(shared)
	newBundle(t, c, "b").await(shared, "b")
	stuck.await(shared, "b")
}

func TestSlots(t *testing.T) {
	for name, c := range map[string]struct {
		namespaces, hosts, want int
		retry                   bool
	}{
		"OneHost":        {1, 1, maxPerNamespaceAndHost, false},
		"Retries":        {1, 1, maxForRetry, true},
		"ManyHosts":      {1, 100, maxPerNamespace, false},
		"ManyNamespaces": {100, 1, maxPerHost, false},
	} {
		s, got := slots{}, 0
		for i := range 1000 {
			if _, ok := s.take(counts[string]{fmt.Sprint(i % c.namespaces): 1}, fmt.Sprint(i%c.hosts), c.retry); ok {
				got++
			}
		}
		equal(t, name, c.want, got)
	}
}
