package bundle

import (
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

func TestRepairsSlowDownOnlyForAQuickConflictingManager(t *testing.T) {
	repairsInAnHour := func(driftEvery time.Duration) (repairs, causesSought int) {
		tracker, start := &conflictTracker{}, time.Unix(0, 0)
		for now := start; now.Sub(start) < time.Hour; now = now.Add(driftEvery) {
			o := appliedObject()
			o.action = update
			if tracker.throttle(o, now, func() string { causesSought++; return "someone" }); o.problem == nil {
				tracker.recordRepair(o, now)
				repairs++
			}
		}
		return repairs, causesSought
	}
	if repairs, causes := repairsInAnHour(100 * time.Millisecond); repairs < 20 || repairs > 30 || causes != 1 {
		t.Errorf("a quick manager gets %d repairs, and its name is sought %d times", repairs, causes)
	}
	if repairs, causes := repairsInAnHour(time.Minute); repairs != 60 || causes != 0 {
		t.Errorf("a slow one gets %d repairs, and its name is sought %d times", repairs, causes)
	}
}

func TestSlowFailuresDoNotStarveTheObjectsBehindThem(t *testing.T) {
	f := newFixture(t)
	// The Namespace is in an earlier stage of the ConfigMap's wave, and its failure uses up the reconcile.
	behind := configMap("behind", 0)
	f.cluster.refuse = map[string]error{"apps": errors.New("the webhook timed out")}
	f.cluster.beforeWrite = func(_ string, id inventory.ID) {
		if id.Name == "apps" {
			f.now = f.now.Add(21 * time.Second)
		}
	}
	f.expect(f.sync(namespace, behind), ReasonApplyFailed, "create apps")
	f.now = f.now.Add(time.Minute)
	f.expect(f.sync(namespace, behind), ReasonApplyFailed, "create behind")
	f.expect(f.sync(namespace, behind), ReasonApplyFailed, "create apps")
}
