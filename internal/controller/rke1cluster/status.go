package rke1cluster

import (
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const (
	fastestPoll = time.Second
	slowestPoll = 15 * time.Second
	// pickUpWindow is how long a cluster may still read active after a change that Rancher has not begun.
	pickUpWindow = time.Minute

	maxMessageBytes = 2048
	maxIgnored      = 50
)

func (e *external) recordCluster() {
	at := &e.cr.Status.AtProvider
	at.ID, at.State, at.KubernetesVersion = e.cluster.ID, e.cluster.State, e.cluster.Version.Running
	at.Message = e.scope.Hidden().Text(clusterMessage(e.cluster.Object, e.nodes))
	if at.Message != "" && e.desired == nil && e.cr.Spec.ForProvider.RKEConfigSecretRef != nil {
		at.Message = "Rancher's message is withheld while rkeConfigSecretRef cannot be used, as it may quote a password"
	}
	if len(at.Message) > maxMessageBytes {
		at.Message = strings.ToValidUTF8(at.Message[:maxMessageBytes], "") + "…"
	}
}

// report says whether the current generation is in effect, and if not, what is awaited.
func (e *external) report() {
	remark := e.reportIgnored()
	healthy := e.reportHealth(e.work.layout)
	switch unapplied := e.unapplied(); {
	case len(e.work.changes) > 0:
		e.await(v1alpha1.ReasonUpdating, "changing "+strings.Join(e.work.changes, ", "))
	case len(e.work.steps) > 0:
		e.await(v1alpha1.ReasonUpdating, "about to "+e.work.steps[0].String())
	case len(e.work.forbidden) > 0:
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, summary(e.work.forbidden))
	case !healthy:
	case len(e.work.held) > 0:
		e.await(v1alpha1.ReasonUpdating, summary(e.work.held))
	case unapplied != "" && !e.hasWorker():
		e.await(v1alpha1.ReasonWaitingForNodes, "Rancher needs a worker node to apply "+unapplied)
	case unapplied != "":
		e.await(v1alpha1.ReasonUpdating, "Rancher has yet to apply "+unapplied)
	default:
		e.memory.replacedAt = time.Unix(0, 0)
		e.scope.ReadyWith(remark)
	}
}

// reportHealth reports whether the cluster and its pools' nodes are active, and says why if they are not.
func (e *external) reportHealth(l layout) bool {
	// The node command's token has become known since the message was first recorded.
	e.recordCluster()
	at := &e.cr.Status.AtProvider
	at.NodePools = l.observation()
	switch awaited := l.awaited(); {
	case !e.cluster.Active():
		e.await(v1alpha1.ReasonClusterNotActive, sentence("Rancher reports the cluster as "+e.cluster.State, at.Message))
	case len(awaited) > 0:
		e.await(v1alpha1.ReasonWaitingForNodes, sentence(summary(awaited), summary(e.work.held), at.Message))
	default:
		return true
	}
	return false
}

// unapplied names what Rancher has stored and not put into effect, although the cluster reads active.
func (e *external) unapplied() string {
	if stored := rke1plan.StoredVersion(e.cluster.Document); !rke1plan.Runs(e.cluster.Version.Running, stored) {
		return "Kubernetes " + stored
	}
	if e.memory.replacedAt.IsZero() && e.cr.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue {
		// We may have sent a change just before a restart.
		e.memory.replacedAt = time.Now()
	}
	// Some differences last, where Rancher derives the applied value from elsewhere.
	if time.Since(e.memory.replacedAt) > pickUpWindow && e.hasWorker() {
		return ""
	}
	return summary(rke1plan.Unapplied(e.cluster.Document))
}

func (e *external) hasWorker() bool {
	return slices.ContainsFunc(e.nodes, func(n rancher.Node) bool { return n.Worker && !n.Removing() })
}

// reportIgnored lists what Rancher did not store as it was sent, and returns a remark on it.
func (e *external) reportIgnored() string {
	printable := func(names []string) []string {
		names = names[:min(len(names), maxIgnored)]
		for i := range names {
			names[i] = e.scope.Hidden().Text(names[i])
		}
		return names
	}
	unknown, overridden := e.state.Echo.Ignored()
	at := &e.cr.Status.AtProvider
	at.UnknownFields, at.OverriddenFields = printable(unknown), printable(overridden)
	if len(unknown) == 0 {
		return ""
	}
	remark := "Rancher dropped as unknown: " + strings.Join(at.UnknownFields, ", ") + "; keys are spelt as in its API, in camelCase"
	e.scope.Warn("UnknownFields", remark)
	return remark
}

// await says what is moving. The next look comes soon, and later the longer nothing changes.
// A scope that writes is left to the usual back-off, so that a refused write is not sent every second.
func (e *external) await(reason xpv2.ConditionReason, message string) {
	e.scope.NotReady(reason, message)
	if !e.work.empty() {
		e.memory.progress = ""
		return
	}
	if progress := e.cluster.State + e.cluster.Message + string(reason); progress != e.memory.progress {
		e.memory.progress, e.memory.progressAt = progress, time.Now()
	}
	e.scope.RequeueWithin(min(max(time.Since(e.memory.progressAt)/10, fastestPoll), slowestPoll))
}
