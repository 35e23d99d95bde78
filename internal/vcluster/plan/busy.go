package plan

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// How long a revision may stay pending before its helm is assumed to have been killed. The provider's
// helm never waits for pods, so it takes seconds. A user's helm may wait for five minutes.
const (
	ownHelmGracePeriod   = 20 * time.Second
	otherHelmGracePeriod = 6 * time.Minute
)

// BusyFor returns how much longer to wait for a helm that is working on the release.
// It is zero if the latest revision is not pending, or if its grace period is over.
func BusyFor(state *host.State, now time.Time) time.Duration {
	latest := state.Latest()
	if latest == nil || !latest.Status.Busy() {
		return 0
	}
	grace := otherHelmGracePeriod
	if helmrelease.StoredMetadata(latest.Values) != "" {
		grace = ownHelmGracePeriod
	}
	return max(0, min(grace, latest.CreatedAt.Add(grace).Sub(now)))
}
