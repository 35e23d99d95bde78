package reconciler

import (
	"fmt"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/condition"
)

func TestDecide(t *testing.T) {
	const (
		unchanged = "unchanged"
		synced    = "True ReconcileSuccess"
		failed    = "False Broken broken"
	)
	var (
		wasReady    = xpv2.Available().WithMessage("earlier").WithObservedGeneration(1)
		wasNotReady = xpv2.Creating().WithObservedGeneration(1)
		hadFailed   = falseCondition("Failed", "").WithObservedGeneration(1)

		ready       = new(xpv2.Available().WithMessage("fine"))
		explained   = new(falseCondition("Rolling", "2 of 3"))
		connecting  = new(falseCondition("Connecting", ""))
		unexplained = new(falseCondition("Updating", ""))

		failure = condition.Failf("Broken", "broken")
		waiting = condition.Waitf("Missing", "missing")
		pending = condition.Pendingf("Dialing", "dialing")
	)
	// Generation 2 means that the spec was edited since the previous conditions were set.
	cases := map[string]struct {
		outcome       outcome
		ready, synced string
	}{
		"ReportedReady":    {outcome{previousReady: wasNotReady, generation: 2, observed: true, reported: ready}, "True Available fine", synced},
		"ReportedNotReady": {outcome{previousReady: wasReady, generation: 1, observed: true, reported: explained}, "False Rolling 2 of 3", synced},
		"ReportedNothing":  {outcome{previousReady: wasReady, generation: 1, observed: true}, "False Unavailable", synced},

		"EndedBeforeObserve":            {outcome{previousReady: wasReady, generation: 1}, unchanged, unchanged},
		"EndedBeforeObserveAfterAnEdit": {outcome{previousReady: wasReady, generation: 2}, "False Unavailable", synced},

		"WaitingEndsReady":         {outcome{previousReady: wasReady, generation: 1, err: waiting, reported: ready}, "False Missing missing", synced},
		"WaitingOverridesAReport":  {outcome{previousReady: wasReady, generation: 1, err: waiting, reported: explained}, "False Missing missing", synced},
		"Pending":                  {outcome{previousReady: wasNotReady, generation: 1, err: pending}, unchanged, unchanged},
		"PendingAfterFetching":     {outcome{previousReady: xpv2.Condition{Reason: "Fetching", ObservedGeneration: 1}, generation: 1, err: pending}, "False Dialing dialing", synced},
		"PendingAfterAnEdit":       {outcome{previousReady: wasReady, generation: 2, err: pending}, "False Dialing dialing", synced},
		"PendingAfterReady":        {outcome{previousReady: wasReady, generation: 1, err: pending, reported: ready}, "True Available earlier", synced},
		"PendingAfterNotReady":     {outcome{previousReady: wasReady, generation: 1, err: pending, reported: explained}, "False Dialing dialing", synced},
		"FailureKeepsReady":        {outcome{previousReady: wasReady, generation: 1, err: failure}, "True Available earlier", failed},
		"FailureAfterAnEdit":       {outcome{previousReady: wasReady, generation: 2, err: failure, reported: ready}, failed, failed},
		"FailureNeverGrantsReady":  {outcome{previousReady: wasNotReady, generation: 1, err: failure, reported: ready}, failed, failed},
		"FailureWithExplanation":   {outcome{previousReady: wasReady, generation: 1, err: failure, reported: explained}, "False Rolling 2 of 3", failed},
		"FailureWithNoExplanation": {outcome{previousReady: wasReady, generation: 1, err: failure, reported: unexplained}, failed, failed},

		"ReconnectingWhileFailed":     {outcome{previousReady: hadFailed, generation: 1, observed: true, reported: connecting}, unchanged, unchanged},
		"ConnectingAfterAMendingEdit": {outcome{previousReady: hadFailed, generation: 2, observed: true, reported: connecting}, "False Connecting", synced},
		"FailureEndsInWaiting":        {outcome{previousReady: hadFailed, generation: 1, observed: true, reported: explained}, "False Rolling 2 of 3", synced},

		"Deleting":            {outcome{previousReady: wasReady, generation: 1, deleting: true}, "False Deleting", synced},
		"DeletingWithReport":  {outcome{previousReady: wasReady, generation: 2, deleting: true, reported: explained}, "False Deleting 2 of 3", synced},
		"DeletingWithFailure": {outcome{previousReady: wasReady, generation: 1, deleting: true, err: failure, reported: explained}, "False Deleting broken", failed},
		"DeletingAndPending":  {outcome{previousReady: wasNotReady, generation: 1, deleting: true, err: pending}, unchanged, unchanged},
		"DeletingBehindOtherFinalizers": {
			outcome{previousReady: wasReady, generation: 2, deleting: true, reported: explained, otherFinalizers: []string{"a", "b"}},
			"False Deleting waiting for other finalizers to be removed: a, b", synced,
		},
	}
	for name, tc := range cases {
		gotReady, gotSynced := unchanged, unchanged
		if decided, replace := tc.outcome.decide(); replace {
			gotReady, gotSynced = summarize(decided.ready), summarize(decided.synced)
		}
		if gotReady != tc.ready || gotSynced != tc.synced {
			t.Errorf("%s: got Ready %q and Synced %q, want %q and %q", name, gotReady, gotSynced, tc.ready, tc.synced)
		}
	}
}

func summarize(c xpv2.Condition) string {
	if c.Message == "" {
		return fmt.Sprint(c.Status, " ", c.Reason)
	}
	return fmt.Sprint(c.Status, " ", c.Reason, " ", c.Message)
}
