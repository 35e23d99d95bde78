package rke1cluster

import (
	"context"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// work is what stands between a cluster and its spec.
type work struct {
	layout layout
	// changes name what is to be written to the cluster now, and steps to its pools.
	changes []string
	steps   []poolStep
	// held waits for Rancher, and forbidden for a management policy.
	held, forbidden []string
	// repair says that this generation has been in effect, so that a difference was made in Rancher.
	repair bool
}

func (w work) empty() bool { return len(w.changes) == 0 && len(w.steps) == 0 }

func (e *external) canUpdate() bool { return e.scope.Can(xpv2.ManagementActionUpdate) }

func (e *external) readMachines(ctx context.Context) (err error) {
	if e.pools, err = e.client.NodePools(ctx, e.cluster.ID); err != nil {
		return err
	}
	if e.nodes, err = e.client.Nodes(ctx, e.cluster.ID); err != nil {
		return err
	}
	e.recordCluster()
	return nil
}

// plan works out the writes. If any part of the spec is refused, there are none.
func (e *external) plan(ctx context.Context, specErr error) error {
	if e.scope.ObserveOnly() {
		e.work.layout = e.unplannedLayout()
		return nil
	}
	if specErr != nil {
		return specErr
	}
	if err := e.planCluster(ctx); err != nil {
		return err
	}
	// A new pool's default prefix is made of the name that the cluster is about to have.
	renamed := e.cluster.Object
	if name := e.cr.Spec.ForProvider.Name; name != "" {
		renamed.Name = name
	}
	l, err := e.layout(ctx, renamed)
	if err != nil {
		return err
	}
	l.applied = e.cluster.Applied.Config.Nodes
	steps, held := l.steps()
	e.work.layout, e.work.held = l, append(e.work.held, held...)
	for _, step := range steps {
		if action := e.lacking(step); action != "" {
			e.work.forbidden = append(e.work.forbidden, "managementPolicies lacks "+string(action)+" to "+step.String())
		} else {
			e.work.steps = append(e.work.steps, step)
		}
	}
	return nil
}

func (e *external) planCluster(ctx context.Context) error {
	if err := e.resolveVersion(ctx, rke1plan.StoredVersion(e.cluster.Document), e.cluster.Version.Running); err != nil {
		return err
	}
	plan, err := e.desired.Update(e.cluster.Document, e.state.Echo)
	switch changes := strings.Join(plan.Changes, ", "); {
	case err != nil:
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	case plan.Body == nil:
	case !e.canUpdate():
		e.work.forbidden = []string{"managementPolicies lacks Update to change " + changes}
	case plan.Replace && rke1plan.TriggerPending(e.cluster.Document) && !e.cluster.Failing():
		e.work.held = []string{"the change to " + changes + " waits for a rotation or restore to finish"}
	default:
		e.work.changes = plan.Changes
	}
	return nil
}

// lacking returns a management policy that a step needs and the resource does not have, or "".
func (e *external) lacking(step poolStep) xpv2.ManagementAction {
	needed := []xpv2.ManagementAction{xpv2.ManagementActionUpdate}
	switch {
	case step.verb == emptyPool || step.verb == deletePool:
		needed = append(needed, xpv2.ManagementActionDelete)
	case step.verb == createPool && e.claim == ownership.Owned:
		needed = []xpv2.ManagementAction{xpv2.ManagementActionCreate}
	case step.verb == createPool:
		needed = append(needed, xpv2.ManagementActionCreate)
	}
	for _, action := range needed {
		if !e.scope.Can(action) {
			return action
		}
	}
	return ""
}

// apply does as much of the work as it can. Rancher refuses to change a cluster while
// too many nodes are down, and a change to the pools may be just what cures that.
func (e *external) apply(ctx context.Context) error {
	ready := e.cr.GetCondition(xpv2.TypeReady)
	e.work.repair = ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == e.cr.Generation
	// A change of Secret or a repair has no new generation, so Ready must be withdrawn first.
	if err := e.scope.SaveStatus(ctx); err != nil {
		return err
	}
	var first error
	if len(e.work.changes) > 0 {
		first = e.writeCluster(ctx)
	}
	if _, reason := condition.Of(first); e.claim != ownership.Owned || reason == v1alpha1.ReasonNotOwned {
		return first
	}
	for _, step := range e.work.steps {
		if err := e.writePool(ctx, step); first == nil {
			first = err
		}
	}
	return first
}

// writeCluster reads the cluster once more: Rancher has no version check, so a stale body would undo others' changes.
func (e *external) writeCluster(ctx context.Context) error {
	live, err := e.client.Cluster(ctx, e.cluster.ID)
	if err != nil {
		return err
	}
	if live.Annotations[ownership.AnnotationOwner] != e.cluster.Annotations[ownership.AnnotationOwner] {
		return condition.Failf(v1alpha1.ReasonNotOwned, "Rancher cluster %s has just changed its owner", live.ID)
	}
	plan, err := e.desired.Update(live.Document, e.state.Echo)
	if err != nil || plan.Body == nil {
		return err
	}
	if plan.Replace {
		err = e.replaceCluster(ctx, plan)
	} else {
		_, err = e.client.MergeCluster(ctx, live.ID, plan.Body)
	}
	if err != nil {
		return err
	}
	e.claim = ownership.Owned
	if e.work.repair && !plan.NewRecord {
		e.scope.Repaired(1)
	}
	e.scope.Event("UpdatedCluster", "Changed "+strings.Join(plan.Changes, ", "))
	return nil
}

func (e *external) replaceCluster(ctx context.Context, plan rke1plan.Plan) error {
	e.memory.replacedAt = time.Now()
	stored, err := e.client.ReplaceCluster(ctx, e.cluster.ID, plan.Body)
	if err != nil {
		return err
	}
	next := e.state
	next.Echo = e.desired.Echo(stored.Document)
	e.setState(next)
	return nil
}

func (e *external) writePool(ctx context.Context, step poolStep) (err error) {
	switch step.verb {
	case createPool:
		err = e.client.CreateNodePool(ctx, step.pool)
		// Rights on a new cluster's pools come after those on the cluster, and until then none is listed.
		if rancher.IsConflict(err) || rancher.IsForbidden(err) && e.young() {
			return condition.Waitf(v1alpha1.ReasonWaitingForNodes, "waiting for Rancher to give its user access to pool %s", step.name)
		}
	case deletePool:
		err = e.client.DeleteNodePool(ctx, step.pool.ID)
	case updatePool, emptyPool:
		err = e.client.UpdateNodePool(ctx, step.pool)
	}
	if err != nil {
		return err
	}
	if e.work.repair {
		e.scope.Repaired(1)
	}
	e.scope.Event("ChangedNodePool", "Asked Rancher to "+step.String())
	return nil
}
