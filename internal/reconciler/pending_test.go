package reconciler

import (
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAChangeIsPendingUntilAReconcileThatCanSeeItHasFinished(t *testing.T) {
	var pending pendingChanges
	changed, observer := client.ObjectKey{Namespace: "a", Name: "changed"}, client.ObjectKey{Namespace: "a", Name: "observer"}
	for i, step := range []struct {
		do               func(client.ObjectKey)
		pending, running bool
	}{
		{pending.start, false, false}, // a poll
		{pending.add, true, false},
		{pending.finish, true, false},
		{pending.start, true, true},
		{pending.add, true, true},
		{pending.finish, true, false},
		{pending.start, true, true},
		{pending.finish, false, false},
	} {
		step.do(changed)
		later := time.Now().Add(time.Hour)
		if isPending, isRunning := len(pending.others(observer, later)) == 1, !pending.runningSince(changed).IsZero(); isPending != step.pending || isRunning != step.running {
			t.Errorf("after step %d: pending is %t, and running %t", i, isPending, isRunning)
		}
		if others := append(pending.others(changed, later), pending.others(client.ObjectKey{Namespace: "b"}, later)...); len(others) > 0 {
			t.Errorf("after step %d: the resource itself or another namespace sees %v", i, others)
		}
	}
	if len(pending.byNamespace) > 0 {
		t.Errorf("%v is still held", pending.byNamespace)
	}
}

func TestAResourceIsPendingSinceItsOldestUnseenChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pending pendingChanges
		changed := client.ObjectKey{Name: "changed"}
		change := func() time.Time {
			defer time.Sleep(time.Second)
			pending.add(changed)
			return time.Now()
		}
		wantSince := func(since time.Time) {
			t.Helper()
			if before, after := pending.others(client.ObjectKey{}, since), pending.others(client.ObjectKey{}, since.Add(1)); len(before) != 0 || len(after) != 1 {
				t.Errorf("got %v before the change, and %v after it", before, after)
			}
		}
		first := change()
		change()
		wantSince(first)
		pending.start(changed)
		third := change()
		wantSince(first)
		if got := pending.runningSince(changed); !got.Equal(first) {
			t.Errorf("the reconcile sees a change of %s, want %s", got, first)
		}
		pending.finish(changed)
		wantSince(third)
	})
}
