package reconciler

import (
	"io"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestThePollIntervalHasAFloor(t *testing.T) {
	for annotation, want := range map[string]time.Duration{"1ms": minPollInterval, "5s": 5 * time.Second, "2000000h": 2000000 * time.Hour} {
		shoot := newShoot()
		shoot.SetAnnotations(map[string]string{meta.AnnotationKeyPollInterval: annotation})
		h := newHarness(t, shoot)
		h.observation = Observation{Exists: true, UpToDate: true}
		result, err := h.Reconcile(t.Context(), reconcile.Request{NamespacedName: shootName})
		if got := result.RequeueAfter; err != nil || got < want/10*9 || got > want {
			t.Errorf("%s: the next poll comes after %s (%v), want just under %s", annotation, got, err, want)
		}
	}
}

func TestRetriesBackOff(t *testing.T) {
	s := scopeAt(1)
	s.err, s.observed = errWaiting, true
	for i, want := range []string{"500ms", "1s", "2s", "4s", "8s", "16s", "30s", "30s"} {
		if got := s.requeueAfter(time.Minute, nil); got.String() != want {
			t.Errorf("Retry %d comes after %s, want %s", i, got, want)
		}
	}
	for i := range 100 {
		if got := s.requeueAfter(time.Minute, nil); got != 30*time.Second {
			t.Fatalf("Retry %d comes after %s, want 30s", 8+i, got)
		}
	}
	s.err = nil
	s.requeueAfter(time.Minute, nil)
	s.err = errWaiting
	if got := s.requeueAfter(time.Minute, nil); got != 500*time.Millisecond {
		t.Errorf("After a success, the first retry comes after %s, want 500ms", got)
	}
}

func TestAFailureAfterALongWaitIsRetriedSoon(t *testing.T) {
	for name, wait := range map[string]error{"A deletion in progress": nil, "A wait that is an error": errWaiting} {
		s := scopeAt(1)
		s.observed = true
		s.object.SetDeletionTimestamp(new(metav1.Now()))
		requeue := func(err error) time.Duration {
			s.err = err
			return s.requeueAfter(time.Minute, nil)
		}
		for range 10 {
			requeue(wait)
		}
		// Taking turns must not keep either at its first delay.
		for _, want := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
			if failed, waited := requeue(io.ErrUnexpectedEOF), requeue(wait); failed != want || waited != retryBackoff.Max {
				t.Errorf("%s: the failure is retried after %s, want %s, and the wait after %s", name, failed, want, waited)
			}
		}
	}
}

func TestADeletionThatMovesOnIsCheckedAgainSoon(t *testing.T) {
	s := scopeAt(1)
	s.observed = true
	s.object.SetDeletionTimestamp(new(metav1.Now()))
	for range 10 {
		s.requeueAfter(time.Minute, nil)
	}
	for i, want := range []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second} {
		s.savedAny = i == 0
		if got := s.requeueAfter(time.Minute, nil); got != want {
			t.Errorf("Check %d after the new status comes after %s, want %s", i, got, want)
		}
	}
}

func TestRequeueAfter(t *testing.T) {
	const firstRetry = 500 * time.Millisecond
	cases := map[string]struct {
		prepare     func(s *Scope)
		saveErr     error
		least, most time.Duration
	}{
		"Unchanged":        {func(*Scope) {}, nil, 52 * time.Second, time.Minute},
		"WroteAndReady":    {func(s *Scope) { s.wrote = true; s.Ready() }, nil, 52 * time.Second, time.Minute},
		"WroteAndNotReady": {func(s *Scope) { s.wrote = true }, nil, firstRetry, firstRetry},
		"NotObserved":      {func(s *Scope) { s.observed = false }, nil, firstRetry, firstRetry},
		"Deleting":         {func(s *Scope) { s.object.SetDeletionTimestamp(new(metav1.Now())) }, nil, firstRetry, firstRetry},
		"SaveFailed":       {func(*Scope) {}, errDown, firstRetry, firstRetry},
		"Conflict":         {func(s *Scope) { s.conflicted = true }, nil, 10 * time.Millisecond, 10 * time.Millisecond},
		"EarliestDeadline": {func(s *Scope) { s.RequeueWithin(20 * time.Second); s.RequeueWithin(time.Hour) }, nil, time.Second, 20 * time.Second},
		"DeadlinePassed":   {func(s *Scope) { s.RequeueWithin(-time.Hour) }, nil, 10 * time.Millisecond, 10 * time.Millisecond},
	}
	for name, tc := range cases {
		s := scopeAt(1)
		s.observed = true
		tc.prepare(s)
		if got := s.requeueAfter(time.Minute, tc.saveErr); got < tc.least || got > tc.most {
			t.Errorf("%s: the next reconcile comes after %s, want %s to %s", name, got, tc.least, tc.most)
		}
	}
}
