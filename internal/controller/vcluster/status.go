package vcluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// describe fills in what the host says about the release.
func describe(o *v1alpha1.VClusterObservation, state *host.State) {
	o.Phase, o.Created, o.ChartVersion, o.Revision = phaseOf(state), nil, "", 0
	installed := state.Installed()
	if installed == nil {
		return
	}
	o.ChartVersion, o.Revision = installed.ChartVersion, int64(state.Latest().Number)
	if !installed.FirstDeployed.IsZero() {
		o.Created = new(metav1.NewTime(installed.FirstDeployed).Rfc3339Copy())
	}
}

func phaseOf(state *host.State) v1alpha1.VClusterPhase {
	switch latest := state.Latest(); {
	case state.Paused():
		return v1alpha1.VClusterPhasePaused
	case state.Workload != nil && state.Workload.ReadyReplicas > 0:
		return v1alpha1.VClusterPhaseRunning
	case latest != nil && latest.Status == helmrelease.StatusFailed:
		return v1alpha1.VClusterPhaseFailed
	}
	return v1alpha1.VClusterPhasePending
}

// awaitRollout returns nil once the current revision is rolled out and has a ready replica.
func awaitRollout(state *host.State) error {
	w := state.Workload
	switch {
	case state.Paused():
		return condition.Waitf(v1alpha1.ReasonPaused, "the virtual cluster is paused")
	case w == nil:
		return condition.Waitf(v1alpha1.ReasonRollingOut, "the release has no control plane")
	case w.RolledOut():
		return nil
	}
	message := fmt.Sprintf("the control plane's %s has %d of %d replicas updated and %d ready", w.Kind, w.UpdatedReplicas, w.DesiredReplicas, w.ReadyReplicas)
	switch {
	case w.Deleting:
		message = fmt.Sprintf("the control plane's %s is being deleted", w.Kind)
	case !w.GenerationObserved:
		message = fmt.Sprintf("the host has yet to act on the control plane's %s", w.Kind)
	case state.PodProblem != "":
		message += ": " + state.PodProblem
	}
	return condition.Waitf(v1alpha1.ReasonRollingOut, "%s", message)
}
