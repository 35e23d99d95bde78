package rke1cluster

import (
	"cmp"
	"context"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// A plan holds the differences between the spec and Rancher, sorted by whether they can be written now.
type plan struct {
	// clusterChanges name the fields of the cluster to write in this reconcile, and poolSteps are the writes to its pools.
	clusterChanges []string
	poolSteps      []rke1plan.PoolStep
	// deferred has a message for each write that must wait for Rancher, and forbidden for each that the management policies do not allow.
	deferred, forbidden []string
	pools               rke1plan.PoolsStatus
}

func (p plan) hasWrites() bool { return len(p.clusterChanges) > 0 || len(p.poolSteps) > 0 }

func (e *external) canUpdate() bool { return e.scope.Can(xpv2.ManagementActionUpdate) }

// makePlan sets e.plan. It fails if any part of the spec is invalid, and then nothing is written.
func (e *external) makePlan(ctx context.Context, specErr error) error {
	if e.scope.ObserveOnly() {
		e.plan.pools = e.livePoolsStatus()
		return nil
	}
	if specErr != nil {
		return specErr
	}
	if err := e.planCluster(ctx); err != nil {
		return err
	}
	// A new pool's default hostname prefix uses the name that the cluster will have after this reconcile.
	renamed := e.cluster.Object
	renamed.Name = cmp.Or(e.cr.Spec.ForProvider.Name, renamed.Name)
	pools, err := e.planPools(ctx, renamed, e.cluster.Applied.Config.Nodes)
	if err != nil {
		return err
	}
	e.plan.pools, e.plan.deferred = pools.Status, append(e.plan.deferred, pools.Deferred...)
	for _, step := range pools.Steps {
		if policy := e.missingPolicy(step.Action); policy != "" {
			e.plan.forbidden = append(e.plan.forbidden, "managementPolicies lacks "+string(policy)+" to "+step.String())
		} else {
			e.plan.poolSteps = append(e.plan.poolSteps, step)
		}
	}
	return nil
}

func (e *external) planCluster(ctx context.Context) error {
	if err := e.resolveVersion(ctx, rke1plan.StoredVersion(e.cluster.Document), e.cluster.Version.Running); err != nil {
		return err
	}
	update, err := e.desired.PlanUpdate(e.cluster.Document, e.state.Rewrites)
	switch changes := strings.Join(update.Changes, ", "); {
	case err != nil:
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	case update.Body == nil:
	case !e.canUpdate():
		e.plan.forbidden = []string{"managementPolicies lacks Update to change " + changes}
	case update.Replace && rke1plan.TriggerPending(e.cluster.Document) && !e.cluster.Failing():
		e.plan.deferred = []string{"the change to " + changes + " waits for a rotation or restore to finish"}
	default:
		e.plan.clusterChanges = update.Changes
	}
	return nil
}

// planPools runs the pool planner, and looks up the node templates that it asks for.
func (e *external) planPools(ctx context.Context, cluster rancher.Object, applied []rancher.AppliedNode) (rke1plan.PoolPlan, error) {
	planner, err := rke1plan.NewPoolPlanner(rke1plan.PoolInput{
		Owner: e.ownerMark(), Cluster: cluster, Specs: poolSpecs(e.cr), Live: e.pools, Nodes: e.nodes, AppliedNodes: applied,
	})
	if err != nil {
		return rke1plan.PoolPlan{}, condition.Failf(v1alpha1.ReasonInvalidNodePools, "%w", err)
	}
	templateIDs := map[string]string{}
	for _, lookup := range planner.TemplateLookups() {
		if templateIDs[lookup.Pool], err = e.lookUpTemplate(ctx, lookup); err != nil {
			return rke1plan.PoolPlan{}, err
		}
	}
	pools, err := planner.Plan(templateIDs)
	if err != nil {
		return rke1plan.PoolPlan{}, condition.Failf(v1alpha1.ReasonInvalidNodePools, "%w", err)
	}
	return pools, nil
}

// missingPolicy returns a management policy that an action on a pool needs and the resource lacks, or "".
func (e *external) missingPolicy(action rke1plan.PoolAction) xpv2.ManagementAction {
	needed := []xpv2.ManagementAction{xpv2.ManagementActionUpdate}
	switch {
	case action == rke1plan.EmptyPool || action == rke1plan.DeletePool:
		needed = append(needed, xpv2.ManagementActionDelete)
	case action == rke1plan.CreatePool && e.claim == ownership.Owned:
		needed = []xpv2.ManagementAction{xpv2.ManagementActionCreate}
	case action == rke1plan.CreatePool:
		// A cluster that is being imported must get the owner mark first, which is an update.
		needed = append(needed, xpv2.ManagementActionCreate)
	}
	for _, policy := range needed {
		if !e.scope.Can(policy) {
			return policy
		}
	}
	return ""
}
