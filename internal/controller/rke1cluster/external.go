package rke1cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// external implements the four verbs for one reconcile of one resource.
type external struct {
	scope  *reconciler.Scope
	cr     *v1alpha1.RKE1Cluster
	config *credentials.Config
	client *rancher.Client
	state  state
	memory *memory

	// Observe sets the remaining fields, and the other verbs act on them.

	// desired is nil if the spec is invalid or its Secret cannot be read.
	desired *rke1plan.Desired
	// cluster is nil if it does not exist.
	cluster *rancher.Cluster
	claim   ownership.Claim
	pools   []rancher.NodePool
	nodes   []rancher.Node
	// stable has the roles in which each node may replace another.
	stable map[string]rancher.Roles
	plan   plan
	// publishErr is returned only after the plan has been applied, so that it blocks no write.
	publishErr error
}

func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	observation, err := e.observe(ctx)
	return observation, ranchertoken.Classify(err)
}

func (e *external) observe(ctx context.Context) (reconciler.Observation, error) {
	// The spec is loaded first, because it holds the secrets that must be redacted from Rancher's messages.
	specErr := e.loadDesired(ctx)
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if err := e.findCluster(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	if e.cluster == nil {
		return reconciler.Observation{}, e.prepareCreate(ctx, specErr)
	}
	if err := e.readPoolsAndNodes(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	e.setClusterStatus()
	if e.cluster.Removing() {
		e.waitFor(v1alpha1.ReasonClusterNotActive, "the cluster is being removed in Rancher")
		return reconciler.Observation{Exists: true, UpToDate: true}, nil
	}
	// The credential is renewed even while the spec is invalid.
	e.publishErr = e.publishCredential(ctx)
	if err := e.makePlan(ctx, specErr); err != nil {
		e.reportHealth(e.livePoolsStatus())
		return reconciler.Observation{}, err
	}
	e.reportReadiness()
	if !e.plan.hasWrites() {
		return reconciler.Observation{Exists: true, UpToDate: true}, e.publishErr
	}
	// Without the Update policy the runtime never calls Update. Reporting the cluster as missing makes it call Create, which adds the pools.
	return reconciler.Observation{Exists: e.canUpdate()}, nil
}

func (e *external) readPoolsAndNodes(ctx context.Context) (err error) {
	if e.pools, err = e.client.NodePools(ctx, e.cluster.ID); err != nil {
		return err
	}
	if e.nodes, err = e.client.Nodes(ctx, e.cluster.ID); err != nil {
		return err
	}
	e.stable = e.memory.readyTimers.Observe(e.nodes, e.cluster.Applied.Config.Nodes, time.Now())
	return nil
}

func (e *external) Create(ctx context.Context) error {
	if e.cluster != nil {
		return e.Update(ctx)
	}
	return ranchertoken.Classify(e.createCluster(ctx))
}

func (e *external) Update(ctx context.Context) error {
	return ranchertoken.Classify(cmp.Or(e.applyPlan(ctx), e.publishErr))
}

// observeDeletion reports that the cluster exists until it is gone or turns out to belong to another owner.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	err := e.findCluster(ctx)
	if err != nil && !isNotOwned(err) {
		return reconciler.Observation{}, err
	}
	if err != nil || e.cluster == nil {
		// The tokens are revoked last, because dependent resources may need them for as long as the cluster exists.
		return reconciler.Observation{}, e.revokeAllTokens(ctx)
	}
	e.setClusterStatus()
	e.waitFor(v1alpha1.ReasonClusterNotActive, abbreviate.Join("Rancher is removing the cluster", e.cr.Status.AtProvider.Message))
	return reconciler.Observation{Exists: true}, nil
}

func (e *external) Delete(ctx context.Context) error {
	if e.cluster.Removing() {
		return nil
	}
	if err := e.bind(ctx); err != nil {
		return err
	}
	if err := e.client.DeleteCluster(ctx, e.cluster.ID); err != nil {
		return ranchertoken.Classify(err)
	}
	e.scope.Event("DeletingCluster", "Asked Rancher to remove cluster "+e.cluster.ID)
	return nil
}

func (e *external) ownerMark() string { return e.scope.Mark().String() }

// binding returns the Rancher server and the cluster ID that the resource points at now.
func (e *external) binding() ownership.Binding {
	return ownership.Binding{Backend: e.client.URL(), ExternalName: meta.GetExternalName(e.cr)}
}

// bind saves the binding, the finalizer and the state annotation.
func (e *external) bind(ctx context.Context) error { return e.scope.Bind(ctx, e.binding()) }
