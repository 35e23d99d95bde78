package kubeconfigmerge

import (
	"testing"
	"time"
)

func TestTheDefaultContextStaysWhileOthersJoinAndLeave(t *testing.T) {
	f := newFleet(t)
	provider := f.CappedProvider()
	want := func(current string, contexts ...string) {
		t.Helper()
		f.waitContexts(contexts...)
		f.WaitReady(kind, "fleet")
		if got := f.merged().CurrentContext; got != current {
			t.Fatalf("With %v the current context is %q, want %q", contexts, got, current)
		}
	}
	f.cluster("dev", "fleet: all", f.kubeconfigFor(f.target, "dev"))
	f.merge("sources: [{selector: {matchLabels: {fleet: all}}}]")
	want("dev", "dev")
	f.cluster("a-prod", "fleet: all", f.kubeconfigFor(f.target, "a-prod"))
	want("dev", "a-prod", "dev")

	since := time.Now()
	provider.Kill()
	f.PatchStatus(kind, "fleet", `{"status": null}`)
	provider.Start()
	want("dev", "a-prod", "dev")
	if writes := f.Requests().Since(since).In(f.Namespace).Resource("secrets").Writes(); len(writes) > 0 {
		t.Errorf("After a restart with no status it wrote:\n%s", writes)
	}

	f.Patch("ExternalCluster", "dev", `{"metadata": {"labels": {"fleet": "none"}}}`)
	want("a-prod", "a-prod")
}
