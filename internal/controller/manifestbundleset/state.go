package manifestbundleset

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// kubectl changes one object after another, so a set waits for a change to stand still before it acts.
const (
	revisionSettleTime = 500 * time.Millisecond
	// dependentSettleTime gives the sets in dependsOn time to report an edit that concerns them too.
	dependentSettleTime = 2 * time.Second
	// removalSettleTime lets one relabelling of many clusters count against the budget as a whole.
	removalSettleTime = 3 * time.Second
	// maxSettleTime ends the wait for something that keeps changing.
	maxSettleTime = 10 * time.Second
)

// state is what a set keeps between reconciles. Losing it costs a few reads and a short wait.
type state struct {
	revision, leaving settler
	revisionIsSettled bool
	// written holds the bundles that the cache may not show as they were written.
	written map[clusterref.ID]writtenBundle
	// verified says of each bundle what it was last found to agree with.
	verified map[clusterref.ID]verification
	refusals map[clusterref.ID]*rollout.Refusal
	// released holds the bundles whose owner has been deleted, and that only wait for the garbage collector.
	released map[clusterref.ID]release
	// held has the assignments of the held clusters, which get no other if they lose their bundle.
	held map[clusterref.ID]*rollout.Assignment
	// cleanedUp means that the set is being deleted and has nothing left.
	cleanedUp bool
}

// A release is the deletion of a bundle's owner.
type release struct {
	bundle types.UID
	at     time.Time
}

// A settler tells how long a value has stayed the same.
type settler struct {
	value string
	// first is when it began to change, and last when it last did.
	first, last time.Time
}

// timeLeft notes the current value, and returns how much longer it must stay.
func (s *settler) timeLeft(value string, quiet time.Duration) time.Duration {
	now := time.Now()
	if value != s.value {
		if now.Sub(s.last) >= quiet {
			s.first = now
		}
		s.value, s.last = value, now
	}
	return min(s.last.Add(quiet).Sub(now), s.first.Add(maxSettleTime).Sub(now))
}

// hasSettled asks for another reconcile if the value must stay for longer.
func (e *external) hasSettled(s *settler, value string, quiet time.Duration) bool {
	left := s.timeLeft(value, quiet)
	if left > 0 {
		e.scope.RequeueWithin(left)
	}
	return left <= 0
}

func put[V any](m *map[clusterref.ID]V, id clusterref.ID, value V) {
	if *m == nil {
		*m = map[clusterref.ID]V{}
	}
	(*m)[id] = value
}
