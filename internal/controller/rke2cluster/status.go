package rke2cluster

import (
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
)

const (
	maxMessageBytes = 2048
	// maxClauses and maxFields limit what one message lists.
	maxClauses = 3
	maxFields  = 10
	// generationErrorGrace is how long Rancher may fail to generate a cluster's parts before someone must act.
	// Its caches lag behind a new machine config, and the condition behind a correction.
	generationErrorGrace = 10 * time.Second
)

// setStatus fills atProvider. The versions and the pools of a cluster that is being removed stay as they were last read.
func (e *external) setStatus() {
	status := &e.cr.Status.AtProvider
	status.ID = e.live.Cluster.Status.ID
	status.Message = abbreviate.Text(e.scope.Redactor().Text(e.live.Message()), maxMessageBytes)
	if e.live.Deployments == nil {
		return
	}
	status.KubernetesVersion, status.MachinePools = e.live.AppliedVersion(), nil
	pools, _ := e.live.Pools()
	for _, pool := range pools {
		status.MachinePools = append(status.MachinePools, v1alpha1.RKE2MachinePoolObservation(pool))
	}
}

// reportReadiness sets the Ready condition. It returns a failure if Rancher is stuck on a spec that it has accepted.
func (e *external) reportReadiness() error {
	for _, warning := range e.plan.Warnings {
		e.scope.Warn("NotApplied", warning)
	}
	warning := abbreviate.Join(summarise(e.plan.Warnings), e.tokens().ReportLingering())
	switch stuck := e.live.GenerationError(); {
	case len(e.plan.Changes) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, "changing "+abbreviate.List(e.plan.Changes, maxFields))
	case len(e.plan.Configs) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, "writing the machine config of pool "+e.plan.Configs[0].Pool)
	case len(e.plan.Forbidden) > 0:
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, summarise(e.plan.Forbidden))
	case stuck != "":
		message := "Rancher applies no change to the cluster: " + stuck
		if len(e.plan.Postponed) > 0 {
			message = abbreviate.Join(message, summarise(e.plan.Postponed), "if the cause is in a pool that is being removed, list that pool again and correct it first")
		}
		if e.waitFor(v1alpha1.ReasonClusterNotActive, message) > generationErrorGrace {
			return condition.Failf(v1alpha1.ReasonRancherRefused, "%s", message)
		}
	case !e.reportHealth():
	case len(e.plan.Postponed) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, summarise(e.plan.Postponed))
	case e.live.Cluster.Status.ID == "":
		e.waitFor(v1alpha1.ReasonClusterNotActive, "Rancher has yet to give the cluster an ID")
	default:
		e.memory.poller = ranchertoken.Poller{}
		e.scope.ReadyWith(warning)
	}
	return nil
}

// reportHealth returns true if what Rancher has stored is in effect. Otherwise it sets Ready to False with the reason.
func (e *external) reportHealth() (healthy bool) {
	_, pools := e.live.Pools()
	switch plane := e.live.ControlPlaneWait(); {
	case len(pools) > 0:
		e.waitFor(v1alpha1.ReasonWaitingForNodes, abbreviate.Join(summarise(pools), summarise(e.plan.Postponed), e.live.Message()))
	case plane != "":
		e.waitFor(v1alpha1.ReasonClusterNotActive, abbreviate.Join(plane, e.live.Message(), summarise(e.plan.Postponed)))
	default:
		return true
	}
	return false
}

// waitFor sets Ready to False, polls, and returns for how long the message has been the same. A reconcile that
// has writes to make is left to the reconciler's backoff instead, so that a refused write is not sent every second.
func (e *external) waitFor(reason xpv2.ConditionReason, message string) time.Duration {
	e.scope.NotReady(reason, message)
	if e.plan.HasWrites() {
		e.memory.poller = ranchertoken.Poller{}
		return 0
	}
	return e.memory.poller.Requeue(e.scope, message)
}

func summarise(clauses []string) string { return abbreviate.Clauses(clauses, maxClauses) }
