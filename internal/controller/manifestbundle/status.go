package manifestbundle

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// setObservation copies the engine's counts to status. After a restart or a new credential, the last ones stay until the watches have synced.
func (e *external) setObservation(result *bundle.Result) {
	status := &e.resource.Status.AtProvider
	if status.Rollout = nil; result.Rollout.Revision != "" {
		status.Rollout = &v1alpha1.BundleRollout{Revision: result.Rollout.Revision, Since: metav1.NewTime(result.Rollout.Since)}
	}
	if !result.CachesSynced {
		return
	}
	status.Healthy, status.Shared, status.Plan, status.PolledKinds = result.Healthy, result.Shared, planOf(result.Plan), result.PolledKinds
	if result.Reason == "" && result.Healthy == status.Objects {
		status.LastHealthyRevision = status.Revision
	}
}

// setCluster names the target cluster in the status, which the first reconcile saves in any case.
func (e *external) setCluster() {
	e.resource.Status.AtProvider.Cluster = cmp.Or(e.target, NamedCluster(e.resource)).String()
}

// NamedCluster returns the cluster that a bundle's spec names or, for a selector, that it is bound to. It is zero if there is neither.
func NamedCluster(resource *v1alpha1.ManifestBundle) clusterref.ID {
	switch cluster := resource.Spec.ForProvider.Cluster; {
	case cluster.Ref != nil:
		return clusterref.IDOf(*cluster.Ref, resource.Namespace)
	case cluster.SecretRef != nil:
		return clusterref.ID{Kind: clusterref.SecretKind, Name: cluster.SecretRef.Name}
	}
	bound, _ := ownership.ParseBinding(resource.Annotations[ownership.AnnotationBoundTo])
	id, _ := clusterref.ParseID(bound.Cluster)
	return id
}

func rolloutOf(stored *v1alpha1.BundleRollout) bundle.Rollout {
	if stored == nil {
		return bundle.Rollout{}
	}
	return bundle.Rollout{Revision: stored.Revision, Since: stored.Since.Time}
}

// setReady sets Ready from the engine's result. It returns an error if Synced is to be false, or Ready is to stay as it is.
func (e *external) setReady(result *bundle.Result) error {
	reason := xpv2.ConditionReason(result.Reason)
	// Watches that are only filling again, as after a restart, must not make an unchanged bundle flap.
	onlyReconnecting := result.Reason == bundle.ReasonConnecting && !e.newRevision && !result.Unapplied
	switch {
	case result.Reason == "":
		e.scope.ReadyWith(result.Message)
	case onlyReconnecting:
		return condition.Pendingf(reason, "%s", result.Message)
	case result.Reason.IsFailure():
		e.scope.NotReady(reason, result.Message)
		return condition.Failf(reason, "%s", result.Message)
	default:
		e.scope.NotReady(reason, result.Message)
	}
	return nil
}

// classify gives a bundle.Error its condition reason and severity, and returns any other error as it is.
func (e *external) classify(err error) error {
	var known bundle.Error
	if !errors.As(err, &known) {
		return err
	}
	reason := xpv2.ConditionReason(known.Reason)
	switch {
	case known.Reason.IsFailure():
		e.scope.NotReady(reason, err.Error())
		return condition.Failf(reason, "%w", err)
	case known.Reason == bundle.ReasonConnecting:
		return condition.Pendingf(reason, "%w", err)
	}
	return condition.Waitf(reason, "%w", err)
}

// markUnreachable sets Ready to false for a failure to connect. A failure would otherwise
// leave an earlier Ready in place, although nothing is known about the objects.
func (e *external) markUnreachable(err error) error {
	severity, reason := condition.SeverityAndReason(reconciler.Classify(err))
	if severity == condition.Failed && reason != xpv2.ReasonReconcileError {
		e.scope.NotReady(reason, err.Error())
	}
	if reason == v1alpha1.ReasonClusterUnreachable || reason == v1alpha1.ReasonClusterAsleep {
		e.cache.NoteOutage()
	}
	e.resetHealthyIfUnreachable(err)
	if severity != condition.Pending && e.resource.Spec.ForProvider.Snapshot != nil {
		// To a set, an absent cluster has not failed. It gets its whole timeout when it returns.
		e.resource.Status.AtProvider.Rollout = nil
	}
	return err
}

// resetHealthyIfUnreachable is for a reconcile that ends with cause before its diff, which would otherwise leave the last count in place.
func (e *external) resetHealthyIfUnreachable(cause error) {
	if e.connection != nil {
		_, cause = e.connection.Health()
	} else if e.connectErr != nil {
		cause = e.connectErr
	}
	if severity, _ := condition.SeverityAndReason(reconciler.Classify(cause)); cause != nil && severity != condition.Pending {
		e.resource.Status.AtProvider.Healthy = 0
	}
}

func planOf(plan bundle.Plan) *v1alpha1.Plan {
	converted := &v1alpha1.Plan{Create: plan.Create, Update: plan.Update, Delete: plan.Delete, TakeOver: plan.TakeOver}
	for _, c := range plan.Changes {
		converted.Changes = append(converted.Changes, v1alpha1.PlannedChange{
			Action: c.Action, Kind: c.ID.Kind, Namespace: c.ID.Namespace, Name: c.ID.Name, Paths: c.Paths, Message: c.Message,
		})
	}
	return converted
}
