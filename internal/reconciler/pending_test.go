package reconciler

import (
	"testing"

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
		if isPending, isRunning := len(pending.others(observer)) == 1, pending.isRunning(changed); isPending != step.pending || isRunning != step.running {
			t.Errorf("after step %d: pending is %t, and running %t", i, isPending, isRunning)
		}
		if others := append(pending.others(changed), pending.others(client.ObjectKey{Namespace: "b"})...); len(others) > 0 {
			t.Errorf("after step %d: the resource itself or another namespace sees %v", i, others)
		}
	}
	if len(pending.byNamespace) > 0 {
		t.Errorf("%v is still held", pending.byNamespace)
	}
}
