package fair

import (
	"strings"
	"testing"
)

// flowIn takes a name whose first letter is the namespace, and whose second is the cluster.
func flowIn(name string) Flow { return Flow{name[:1], name[1:2]} }

func drain(q *Queue[string], skipped Flow) string {
	var order []string
	for {
		item, found := q.Peek(func(string) bool { return true }, func(flow Flow) bool { return flow != skipped })
		if !found {
			return strings.Join(order, " ")
		}
		q.Take(item)
		order = append(order, item)
	}
}

func TestQueueOrder(t *testing.T) {
	for name, tc := range map[string]struct {
		pushed, removed, want string
		skipped               Flow
	}{
		"NamespacesTakeTurns":  {pushed: "ax1 ax2 ax3 bx1 bx2", want: "ax1 bx1 ax2 bx2 ax3"},
		"ClustersTakeTurns":    {pushed: "ax1 ax2 ay1 az1 bx1 bx2", want: "ax1 bx1 ay1 bx2 az1 ax2"},
		"ARepeatKeepsItsPlace": {pushed: "ax1 ax2 ax1", want: "ax1 ax2"},
		"ARemovalCostsNoTurn":  {pushed: "ax1 ax2 bx1", removed: "ax1 cx1", want: "ax2 bx1"},
		"AFlowIsPassedOver":    {pushed: "ax1 ay1 bx1", skipped: Flow{"a", "x"}, want: "ay1 bx1"},
	} {
		var q Queue[string]
		for item := range strings.FieldsSeq(tc.pushed) {
			q.Push(flowIn(item), item)
		}
		for item := range strings.FieldsSeq(tc.removed) {
			q.Remove(item)
		}
		if got := drain(&q, tc.skipped); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
		if drain(&q, Flow{}); q.Len()+len(q.namespaces.elements) > 0 {
			t.Errorf("%s: the queue is not empty at the end", name)
		}
	}
}
