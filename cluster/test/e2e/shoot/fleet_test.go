package shoot_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

var fleetSize = flag.Int("shoots", 4, "the number of Shoots in TestAFleetAtRest; above 100 the idle period is one default poll")

// inFlight is how many Shoots are being created at a time. It keeps each wait short however large the fleet is.
const inFlight = 10

// createFleet creates ready Shoots. It reports success in one status patch, because the gardenlet stand-in needs ten writes.
func (f *fixture) createFleet(count int) {
	f.t.Helper()
	for i := range count + inFlight {
		if i < count {
			f.garden.Shoot(fmt.Sprint("s", i)).Ignore()
			f.apply(fmt.Sprint("s", i))
		}
		if i >= inFlight {
			shoot := f.garden.WaitExists(kind, fmt.Sprint("s", i-inFlight))
			f.garden.PatchStatus(kind, shoot.GetName(), fmt.Sprintf(
				`status: {observedGeneration: %d, lastOperation: {type: Create, state: Succeeded, progress: 100}}`, shoot.GetGeneration()))
		}
	}
	for i := range count {
		f.WaitReady(kind, fmt.Sprint("s", i))
	}
}

func TestAFleetAtRest(t *testing.T) {
	f := start(t)
	poll, polls := time.Second, 4
	if *fleetSize > 100 {
		poll, polls = time.Minute, 1
	}
	provider := f.OwnProvider("--poll=" + poll.String())
	before := f.applyReady("full", withSecret, forProvider(`kubernetes: {version: "1.34", oidc: {issuerURL: "https://id.example.org", clientID: a}},
  extraSpec: {kubernetes: {kubeAPIServer: {eventTTL: 2h}}}`))
	conditions := jsonAt(f.Get(kind, "full"), "status.conditions")
	f.createFleet(*fleetSize - 1)

	restarted := time.Now()
	provider.Restart()
	f.Reconcile(kind, "full")
	idleSince := time.Now()
	time.Sleep(time.Duration(polls) * poll) // The requests in this idle period are measured.
	requests := f.garden.Requests().Since(idleSince).Where(func(r stack.Request) bool { return r.User == "system:serviceaccount:"+f.garden.Namespace+":robot" })
	t.Logf("%d Shoots at rest for %s: %d requests; the provider's resident memory is %.0f MiB",
		*fleetSize, time.Since(idleSince).Round(time.Second), len(requests), provider.Metric("process_resident_memory_bytes")/(1<<20))
	// Each poll lists Shoots and ConfigMaps, and a list takes one request for each 500 objects.
	limit := 2 * (*fleetSize/500 + 1) * (int(time.Since(idleSince)/poll) + 2)
	if len(requests) > limit || len(requests.Verb("list", "watch")) < len(requests) {
		t.Errorf("Want at most %d lists and watches and nothing else, got %s", limit, requests)
	}
	f.wantNoWrites("full", restarted)
	f.want(f.Get(kind, "full"), "status.conditions", conditions)
	f.want(f.garden.Get(kind, "full"), "metadata.generation", before.Str("metadata.generation"))
	// Allow a few watches: on a busy machine the provider may treat a slow one as stalled and replace it.
	if watches := f.requests(restarted).Verb("watch").Resource("shoots"); len(watches) == 0 || len(watches) >= min(*fleetSize, 4) {
		t.Errorf("Want one watch for all Shoots, got %s", watches)
	}
}
