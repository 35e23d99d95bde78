package rke1cluster

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// external is one pass over one resource. Observe fills in what the other verbs act on.
type external struct {
	scope  *reconciler.Scope
	cr     *v1alpha1.RKE1Cluster
	config *credentials.Config
	client *rancher.Client
	state  state
	memory *memory

	// desired is nil if the spec cannot be used.
	desired *rke1plan.Desired
	// cluster is nil if there is none.
	cluster *rancher.Cluster
	claim   ownership.Claim
	pools   []rancher.NodePool
	nodes   []rancher.Node
	work    work
	// publishErr is reported after the work, which it must not hold up.
	publishErr error
}

func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	seen, err := e.observe(ctx)
	return seen, classify(err)
}

func (e *external) observe(ctx context.Context) (reconciler.Observation, error) {
	// This comes first, as it names the secrets that Rancher's messages must not show.
	specErr := e.loadDesired(ctx)
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if err := e.locate(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	if e.cluster == nil {
		return reconciler.Observation{}, e.prepareCreate(ctx, specErr)
	}
	if err := e.readMachines(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	if e.cluster.Removing() {
		e.await(v1alpha1.ReasonClusterNotActive, "the cluster is being removed in Rancher")
		return reconciler.Observation{Exists: true, UpToDate: true}, nil
	}
	// The credential is renewed even while the spec cannot be used.
	e.publishErr = e.publish(ctx)
	if err := e.plan(ctx, specErr); err != nil {
		e.reportHealth(e.unplannedLayout())
		return reconciler.Observation{}, err
	}
	e.report()
	if e.work.empty() {
		return reconciler.Observation{Exists: true, UpToDate: true}, e.publishErr
	}
	// Without the Update policy, only Create can add the pools.
	return reconciler.Observation{Exists: e.canUpdate()}, nil
}

func (e *external) Create(ctx context.Context) error {
	if e.cluster != nil {
		return e.Update(ctx)
	}
	return classify(e.create(ctx))
}

func (e *external) Update(ctx context.Context) error {
	return classify(cmp.Or(e.apply(ctx), e.publishErr))
}

func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	err := e.locate(ctx)
	if _, reason := condition.Of(err); err != nil && reason != v1alpha1.ReasonNotOwned {
		return reconciler.Observation{}, err
	}
	if err != nil || e.cluster == nil {
		// Tokens go last: dependants may need theirs for as long as the cluster is there.
		return reconciler.Observation{}, e.revokeTokens(ctx)
	}
	e.recordCluster()
	e.await(v1alpha1.ReasonClusterNotActive, sentence("Rancher is removing the cluster", e.cr.Status.AtProvider.Message))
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
		return classify(err)
	}
	e.scope.Event("DeletingCluster", "Asked Rancher to remove cluster "+e.cluster.ID)
	return nil
}

func (e *external) owner() string { return e.scope.Mark().String() }

func (e *external) binding() ownership.Binding {
	return ownership.Binding{Backend: e.client.URL(), ExternalName: meta.GetExternalName(e.cr)}
}

func (e *external) bind(ctx context.Context) error { return e.scope.Bind(ctx, e.binding()) }
