package rke2cluster

import (
	"context"
	"fmt"
	"maps"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func (e *external) retryKey() ranchertoken.WriteKey {
	return ranchertoken.WriteKey{Generation: e.cr.Generation, Inputs: e.name(), Client: e.client}
}

// prepareCreate checks the whole spec before anything is written.
func (e *external) prepareCreate(ctx context.Context) error {
	if !e.scope.Can(xpv2.ManagementActionCreate) {
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, "Rancher shows no "+e.described()+" to the config's user, and managementPolicies lacks Create")
		return nil
	}
	if err := e.loadDesired(ctx); err != nil {
		return err
	}
	if err := e.memory.backoff.Check(e.scope, e.retryKey()); err != nil {
		return err
	}
	if err := e.readDeployments(ctx); err != nil {
		return err
	}
	if err := e.readConfigs(ctx); err != nil {
		return err
	}
	return e.makePlan(ctx)
}

// create writes the machine configs first, as a cluster without them is accepted and then stuck.
func (e *external) create(ctx context.Context) error {
	err := e.writeConfigs(ctx)
	if err == nil {
		err = e.createCluster(ctx)
	}
	if err == nil {
		e.memory.backoff = ranchertoken.WriteBackoff{}
		return nil
	}
	e.memory.backoff.RecordFailure(e.retryKey(), err)
	if e.state.CreateSentAt.IsZero() {
		// No cluster can exist, so the user may still correct its name.
		e.scope.Unbind()
	}
	return err
}

// createCluster saves the intent to create before it sends the request, so that a deletion after a crash looks for the cluster.
func (e *external) createCluster(ctx context.Context) error {
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	// An earlier attempt in the history may have succeeded without saying so.
	earlier := e.state.History
	if earlier.CreateSentAt.IsZero() {
		e.state.History = access.History{CreateSentAt: time.Now().UTC(), User: user}
	}
	sent := false
	if err = e.bind(ctx); err == nil {
		_, err = e.client.CreateProvisioningCluster(ctx, e.namespace(), e.name(), e.plan.Cluster)
		sent = !rancher.HadNoEffect(err)
	}
	if !sent {
		e.state.History = earlier
		e.storeState()
	}
	switch {
	case rancher.IsConflict(err) && earlier.RecentlyCreated():
		return condition.Waitf(xpv2.ReasonCreating, "waiting for Rancher to give its user access to the new %s", e.described())
	case rancher.IsConflict(err):
		return condition.Failf(v1alpha1.ReasonNotOwned, "Rancher already has a %s, which the config's user cannot see; choose another external name or, "+
			"to import it, make that user an owner and set the annotation %s", e.described(), ownership.AnnotationAdopt)
	case err != nil:
		return err
	}
	e.memory.absence.Reset()
	e.state.Created, e.state.User = true, user
	e.scope.Event("CreatedCluster", "Created "+e.described()+" in Rancher")
	return e.bind(ctx)
}

func (e *external) update(ctx context.Context) error {
	if err := e.writeConfigs(ctx); err != nil || e.plan.Cluster == nil {
		return err
	}
	live, changes := e.live.Cluster, abbreviate.List(e.plan.Changes, maxFields)
	write := fmt.Sprint(e.cr.Generation, live.UID, live.Generation, e.plan.Changes)
	notStored := condition.Failf(v1alpha1.ReasonRancherRefused, "Rancher accepts the change to %s and keeps its own value; use that value in the spec, or leave the field out", changes)
	if write == e.memory.undone {
		return notStored
	}
	if err := e.memory.repairs.backoff.Check(e.scope, e.retryKey()); err != nil {
		return err
	}
	if err := e.bind(ctx); err != nil {
		return err
	}
	stored, err := e.client.ReplaceProvisioningCluster(ctx, e.namespace(), e.name(), e.plan.Cluster)
	if err != nil {
		return e.retryIfConflict(err)
	}
	if stored.Generation == live.Generation && maps.Equal(stored.Labels, live.Labels) && maps.Equal(stored.Annotations, live.Annotations) {
		e.memory.undone = write
		return notStored
	}
	e.memory.repairs.record(e.retryKey(), e.plan.Changes)
	if e.memory.inSyncAt == e.cr.Generation {
		e.scope.CountDriftRepairs(1)
	}
	e.scope.Event("UpdatedCluster", "Changed "+changes)
	return nil
}

// retryIfConflict makes ordinary waiting of a write that has lost to one of Rancher's own.
func (e *external) retryIfConflict(err error) error {
	if !rancher.IsConflict(err) {
		return err
	}
	return condition.Waitf(v1alpha1.ReasonUpdating, "Rancher changed the object at the same moment; trying again")
}
