package rke1cluster

import (
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// rolloutStartTimeout is how long a cluster may stay active after a change before Rancher starts to roll it out.
const rolloutStartTimeout = time.Minute

// reportReadiness sets the Ready condition. It is True only if nothing is left to write, the cluster
// and its nodes are healthy, and Rancher has rolled out the stored version and configuration.
func (e *external) reportReadiness() {
	warning := abbreviate.Join(e.reportRewrites(), e.tokens().ReportLingering())
	healthy := e.reportHealth(e.plan.pools)
	switch unapplied := e.unappliedChanges(); {
	case len(e.plan.clusterChanges) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, "changing "+strings.Join(e.plan.clusterChanges, ", "))
	case len(e.plan.poolSteps) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, "about to "+e.plan.poolSteps[0].String())
	case len(e.plan.forbidden) > 0:
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, summarise(e.plan.forbidden))
	case !healthy:
		// reportHealth has set the reason.
	case len(e.plan.deferred) > 0:
		e.waitFor(v1alpha1.ReasonUpdating, summarise(e.plan.deferred))
	case unapplied != "" && !e.hasWorker():
		e.waitFor(v1alpha1.ReasonWaitingForNodes, "Rancher needs a worker node to apply "+unapplied)
	case unapplied != "":
		e.waitFor(v1alpha1.ReasonUpdating, "Rancher has yet to apply "+unapplied)
	default:
		e.memory.replacedAt = longAgo
		e.scope.ReadyWith(abbreviate.Join(warning, e.reportPasswords()))
	}
}

// reportHealth updates atProvider and returns true if the cluster is active and
// every pool has its nodes. Otherwise it sets Ready to False with the reason.
func (e *external) reportHealth(pools rke1plan.PoolsStatus) (healthy bool) {
	// The message is redacted again, because the node command's token may have been read since the first time.
	e.setClusterStatus()
	e.setPoolsStatus(pools.Live)
	switch message := e.cr.Status.AtProvider.Message; {
	case !e.cluster.Active():
		e.waitFor(v1alpha1.ReasonClusterNotActive, abbreviate.Join("Rancher reports the cluster as "+e.cluster.State, message, summarise(e.plan.deferred)))
	case len(pools.NotReady) > 0:
		e.waitFor(v1alpha1.ReasonWaitingForNodes, abbreviate.Join(summarise(pools.NotReady), summarise(e.plan.deferred), message))
	default:
		return true
	}
	return false
}

// unappliedChanges names what Rancher has stored and not rolled out yet, or returns "".
func (e *external) unappliedChanges() string {
	if stored := rke1plan.StoredVersion(e.cluster.Document); !rke1plan.RunsVersion(e.cluster.Version.Running, stored) {
		return "Kubernetes " + stored
	}
	if pending := rke1plan.PendingTriggers(e.cluster.Document); len(pending) > 0 {
		return summarise(pending)
	}
	wasReady := e.cr.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue
	if e.memory.replacedAt.IsZero() && !wasReady {
		// The previous process may have sent a change just before it stopped.
		e.memory.replacedAt = time.Now()
	}
	// Rancher derives some applied values from other settings, so they never match the stored ones.
	// Differences are therefore ignored once Rancher has had the time, and a worker, to start a rollout.
	if rolloutOverdue := time.Since(e.memory.replacedAt) > rolloutStartTimeout; rolloutOverdue && e.hasWorker() {
		return ""
	}
	return summarise(rke1plan.Unapplied(e.cluster.Document))
}

func (e *external) hasWorker() bool {
	return slices.ContainsFunc(e.nodes, func(n rancher.Node) bool { return n.Worker && !n.Removing() })
}

// waitFor sets Ready to False and polls. A reconcile that has writes to make
// is left to the reconciler's backoff instead, so that a refused write is not sent every second.
func (e *external) waitFor(reason xpv2.ConditionReason, message string) {
	e.scope.NotReady(reason, message)
	if e.plan.hasWrites() {
		e.memory.poller = ranchertoken.Poller{}
		return
	}
	e.memory.poller.Requeue(e.scope, e.cluster.State+e.cluster.Message+string(reason))
}
