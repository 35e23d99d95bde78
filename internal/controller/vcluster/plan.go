package vcluster

import (
	"fmt"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// How long a revision may stay busy before its helm counts as dead. Ours never
// waits for pods and so takes seconds; a person's may wait for five minutes.
const (
	ownHelmGrace     = 20 * time.Second
	foreignHelmGrace = 6 * time.Minute
)

var replicasPath = dotted("controlPlane.statefulSet.highAvailability.replicas")

// A plan is what it takes to reach a release. The steps run in this order.
type plan struct {
	unlock, restoreConfig, resume, apply, pause, scaleUp bool
	// drift says that the spec is as it was, and the host has changed.
	drift bool
	// why is empty when there is nothing to do.
	why string
}

// busyFor returns how much longer the release is left to the helm that holds it.
func busyFor(state *host.State, now time.Time) time.Duration {
	latest := state.Latest()
	if latest == nil || !latest.Status.Busy() {
		return 0
	}
	grace := foreignHelmGrace
	if tree(latest.Values).text(stampPath) != "" {
		grace = ownHelmGrace
	}
	return max(0, min(grace, latest.CreatedAt.Add(grace).Sub(now)))
}

// planFor compares a release with the host.
func planFor(d *release, state *host.State) plan {
	var p plan
	p.why = reasonToApply(d, state)
	p.apply = p.why != ""
	if latest := state.Latest(); latest != nil && p.apply {
		p.unlock = latest.Status.Busy()
		p.restoreConfig = latest.Status == helmrelease.StatusDeployed && latest.HasConfig && !state.HasConfig
	}

	paused := state.Paused()
	wantPaused := ptr.Deref(d.paused, paused)
	// Helm scales a paused workload up and leaves it marked as paused, or fails on it.
	halfPaused := paused && d.paused != nil && state.Workload.DesiredReplicas > 0
	p.resume = paused && (!wantPaused || p.apply || halfPaused)
	p.pause = wantPaused && (!paused || p.resume || state.HasSyncedPods)
	p.scaleUp = d.paused != nil && !wantPaused && !paused && !p.apply &&
		state.Workload != nil && state.Workload.DesiredReplicas == 0 && d.replicas() > 0

	p.drift = p.scaleUp || (p.apply && state.Latest() != nil && state.Latest().Status == helmrelease.StatusDeployed && d.matches(state.Latest()))

	switch {
	case p.apply:
	case p.pause:
		p.why = "it is to be paused"
	case p.resume:
		p.why = "it is to be resumed"
	case p.scaleUp:
		p.why = "its control plane was scaled to zero"
	}
	return p
}

func reasonToApply(d *release, state *host.State) string {
	latest := state.Latest()
	switch {
	case latest == nil:
		return "it has no Helm release"
	case latest.Status != helmrelease.StatusDeployed:
		return fmt.Sprintf("its latest Helm revision is %s", latest.Status)
	case !d.matches(latest):
		return "its chart or values differ from those asked for"
	case latest.HasWorkload && state.Workload == nil:
		return "its control plane was deleted"
	case latest.HasService && state.Service == nil:
		return "its Service was deleted"
	case latest.HasConfig && !state.HasConfig:
		return "its configuration Secret was deleted"
	}
	return ""
}

func (d *release) replicas() int64 {
	if n, err := strconv.ParseInt(canonical(d.values.get(replicasPath)), 10, 32); err == nil {
		return n
	}
	return 1
}
