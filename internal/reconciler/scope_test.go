package reconciler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const password = "correct-horse-battery"

var (
	errWaiting = condition.Waitf(v1alpha1.ReasonWaitingForInput, "no %s", password)
	errFailed  = condition.Failf(v1alpha1.ReasonInvalidConfig, "bad %s", password)
	errDown    = apierrors.NewServiceUnavailable("down")
)

// scopeAt returns the Scope of a resource that was Ready at generation 1 and now has the given generation.
func scopeAt(generation int64) *Scope {
	object := &v1alpha1.KubeconfigMerge{ObjectMeta: metav1.ObjectMeta{Generation: generation}}
	object.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
	s := &Scope{object: object, redactor: &redact.Set{}, state: &resourceState{}}
	s.redactor.Add(password)
	s.previous.ready, s.previous.synced = xpv2.Available().WithObservedGeneration(1), xpv2.ReconcileSuccess().WithObservedGeneration(1)
	return s
}

func TestErrorsSetConditions(t *testing.T) {
	cases := map[string]struct {
		generation int64
		err        error
		want       string
	}{
		"Waiting":                 {1, errWaiting, "False WaitingForInput, True ReconcileSuccess"},
		"Unreachable":             {1, errDown, "False ClusterUnreachable, True ReconcileSuccess"},
		"ConnectingAfterARestart": {1, remote.ErrConnecting, "True Available, True ReconcileSuccess"},
		"ConnectingAfterAnEdit":   {2, remote.ErrConnecting, "False Connecting, True ReconcileSuccess"},
		"FailedOnceInEffect":      {1, errFailed, "True Available, False InvalidConfig"},
		"FailedAfterAnEdit":       {2, errFailed, "False InvalidConfig, False InvalidConfig"},
		"Refused":                 {2, apierrors.NewUnauthorized("no"), "False CredentialRefused, False CredentialRefused"},
		"ControlPlaneDown":        {1, condition.ControlPlanef(errDown, "cannot read"), "True Available, False ReconcileError"},
	}
	for name, tc := range cases {
		s := scopeAt(tc.generation)
		s.err = tc.err
		next := s.nextConditions()
		ready, synced := next.ready, next.synced
		if got := fmt.Sprintf("%s %s, %s %s", ready.Status, ready.Reason, synced.Status, synced.Reason); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestAnEditIsReadyOnlyOnceItIsInEffect(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	toss := func() bool { return random.IntN(2) == 0 }
	errs := []error{nil, nil, nil, errWaiting, errFailed, errDown, remote.ErrConnecting, errors.New(password)}
	for range 2000 {
		s := scopeAt(2)
		observation, reportedReady, deleting := Observation{Exists: toss(), UpToDate: toss()}, toss(), toss()
		if reportedReady {
			s.Ready()
		}
		if deleting {
			s.object.SetDeletionTimestamp(new(metav1.Now()))
		}
		s.observed, s.err = true, errs[random.IntN(len(errs))]
		s.reportPendingWork(observation)

		next := s.nextConditions()
		ready, synced := next.ready, next.synced
		wantReady := reportedReady && observation.Exists && observation.UpToDate && s.err == nil && !deleting
		if wantReady != (ready.Status == corev1.ConditionTrue) || ready.ObservedGeneration != 2 || synced.ObservedGeneration != 2 ||
			strings.Contains(ready.Message+synced.Message, password) {
			t.Fatalf("With %+v, Ready reported %v, deleting %v and the error %v, got %+v and %+v", observation, reportedReady, deleting, s.err, ready, synced)
		}
	}
}

func TestAMessageIsRedactedBeforeItIsCut(t *testing.T) {
	for shift := range len(password) {
		got := scopeAt(1).sanitize(strings.Repeat(".", shift) + strings.Repeat("é", maxMessageBytes/2-10) + password + strings.Repeat("é", 99))
		if strings.Contains(got, password[:3]) || len(got) > maxMessageBytes+len("…") || !utf8.ValidString(got) {
			t.Errorf("The message has %d bytes and ends in %q", len(got), got[len(got)-40:])
		}
	}
}

func TestWaitOrAbandonWaits(t *testing.T) {
	hour := &metav1.Duration{Duration: time.Hour}
	cases := map[string]struct {
		cause        error
		abandonAfter *metav1.Duration
		since        time.Duration
	}{
		"WithoutALimit":            {errDown, nil, 2 * time.Hour},
		"WithinTheLimit":           {errDown, hour, 50 * time.Minute},
		"WhileConnecting":          {remote.ErrConnecting, hour, 2 * time.Hour},
		"ForTheControlPlane":       {condition.ControlPlanef(errDown, "cannot read"), hour, 2 * time.Hour},
		"ForAMissingSecret":        {condition.Waitf(v1alpha1.ReasonWaitingForInput, "%w", inputs.ErrMissing), nil, 0},
		"DespiteAnEarlierDeletion": {errDown, hour, 48 * time.Hour},
	}
	for name, tc := range cases {
		s := scopeAt(1)
		s.object.SetDeletionTimestamp(&metav1.Time{Time: time.Now().Add(-3 * time.Hour)})
		s.namespaceProbed = true
		s.Annotate(inputs.AnnotationUnreachableSince, time.Now().Add(-tc.since).Format(time.RFC3339))
		if err := s.WaitOrAbandon(t.Context(), tc.cause, tc.abandonAfter, "everything"); !errors.Is(err, tc.cause) {
			t.Errorf("%s: got %v, want it to wait", name, err)
		}
	}
}
