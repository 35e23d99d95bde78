package inputs

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// A scriptedServer answers every list with listVersion, and every watch after watchDelay.
type scriptedServer struct {
	listVersion string
	watchDelay  time.Duration
	downUntil   time.Time
	relists     int
	// events, if set, is the next watch. Otherwise that ends at once.
	events *watch.FakeWatcher
}

func (s *scriptedServer) refusal() error {
	if time.Now().Before(s.downUntil) {
		return errors.Wrap(syscall.ECONNREFUSED, "dial")
	}
	return nil
}

func (s *scriptedServer) source() *relistingSource {
	return &relistingSource{open: &openWatches{}, relisted: func() { s.relists++ }, source: &toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return &corev1.SecretList{ListMeta: metav1.ListMeta{ResourceVersion: s.listVersion}}, s.refusal()
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			time.Sleep(s.watchDelay)
			if s.events != nil {
				return s.events, nil
			}
			return watch.NewEmptyWatch(), s.refusal()
		},
	}}
}

func TestAWatchIsResumedOnlyAtItsTimeout(t *testing.T) {
	const timeout = 5 * time.Minute
	options := metav1.ListOptions{ResourceVersion: "7", TimeoutSeconds: new(int64(timeout.Seconds()))}
	for name, tc := range map[string]struct {
		lasted, held, down time.Duration
		resumed            bool
	}{
		"TimedOut":      {lasted: timeout, resumed: true},
		"EndedEarly":    {lasted: time.Minute},
		"EndedLate":     {lasted: timeout + time.Minute},
		"HeldByAProxy":  {lasted: timeout, held: time.Minute},
		"DownAtTimeout": {lasted: timeout, down: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{listVersion: "7"}
			source := server.source()
			listAndWatch := func() {
				if _, err := source.list(t.Context(), metav1.ListOptions{}); err != nil {
					t.Fatal(err)
				}
				if _, err := source.watch(t.Context(), options); err != nil {
					t.Fatalf("%s: the watch after a list failed: %v", name, err)
				}
			}
			listAndWatch()
			time.Sleep(tc.lasted)
			server.watchDelay, server.downUntil = tc.held, time.Now().Add(tc.down)
			_, err := source.watch(t.Context(), options)
			if tc.down > 0 {
				time.Sleep(tc.down)
				_, err = source.watch(t.Context(), options)
			}
			if tc.resumed && err != nil || !tc.resumed && !apierrors.IsResourceExpired(err) {
				t.Errorf("%s: got %v, want resumed to be %t", name, err, tc.resumed)
			}
			if listAndWatch(); server.relists != 1 {
				t.Errorf("%s: the second list was reported %d times", name, server.relists)
			}
		})
	}
}

func TestAWatchThatABusyServerDroppedIsResumed(t *testing.T) {
	options := metav1.ListOptions{ResourceVersion: "7", TimeoutSeconds: new(int64(300))}
	for name, tc := range map[string]struct {
		last        watch.EventType
		quiet, held time.Duration
		// otherEnds and otherReopens describe the watch of another informer.
		otherEnds, otherReopens, resumed bool
	}{
		"DroppedAlone":       {last: watch.Modified, resumed: true},
		"AllWatchesEnded":    {last: watch.Modified, otherEnds: true},
		"AnotherIsBackFirst": {last: watch.Modified, otherEnds: true, otherReopens: true},
		"EndedWhileQuiet":    {last: watch.Modified, quiet: 3 * time.Second},
		"OnlyABookmark":      {last: watch.Bookmark},
		"EndedByAnError":     {last: watch.Error},
		"HeldByAProxy":       {last: watch.Modified, held: 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &scriptedServer{listVersion: "7", events: watch.NewFake()}
			source, other := server.source(), watch.NewFake()
			defer source.open.track(other).Stop()
			first, err := source.watch(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
			server.events.Action(tc.last, &corev1.Secret{})
			if event := <-first.ResultChan(); event.Type != tc.last {
				t.Errorf("%s: the informer got the event %q", name, event.Type)
			}
			time.Sleep(tc.quiet)
			if server.events.Stop(); tc.otherEnds {
				other.Stop()
			}
			if tc.otherReopens {
				defer source.open.track(watch.NewFake()).Stop()
			}
			synctest.Wait()
			server.events, server.watchDelay = nil, tc.held
			if _, err = source.watch(t.Context(), options); tc.resumed && err != nil || !tc.resumed && !apierrors.IsResourceExpired(err) {
				t.Errorf("%s: got %v, want resumed to be %t", name, err, tc.resumed)
			}
		})
	}
}

func TestAListFollowsSoonAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &scriptedServer{listVersion: "7", downUntil: time.Now().Add(time.Hour)}
		_, err := server.source().list(t.Context(), metav1.ListOptions{})
		if late := time.Since(server.downUntil); err != nil || late > reconnectBackoff.Max {
			t.Errorf("The list came %s after the outage, with the error %v", late, err)
		}
	})
}

func TestAnAnswerWithoutAVersionIsNoList(t *testing.T) {
	if _, err := new(scriptedServer).source().list(t.Context(), metav1.ListOptions{}); err == nil {
		t.Error("An empty JSON object passed for an empty list")
	}
}
