package rke1cluster

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

func (e *external) createKey() ranchertoken.WriteKey {
	return ranchertoken.WriteKey{Generation: e.cr.Generation, Inputs: e.desired.Digest(), Client: e.client}
}

// prepareCreate checks the server and the whole spec before anything is written, and resolves the Kubernetes version.
func (e *external) prepareCreate(ctx context.Context, specErr error) error {
	e.cr.Status.AtProvider = v1alpha1.RKE1ClusterObservation{}
	if !e.scope.Can(xpv2.ManagementActionCreate) {
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, "managementPolicies lacks Create; to import a cluster, set the external name to its ID")
		return nil
	}
	if specErr != nil {
		return specErr
	}
	if err := e.memory.createBackoff.Check(e.scope, e.createKey()); err != nil {
		return err
	}
	version, err := e.client.ServerVersion(ctx)
	if err != nil {
		return err
	}
	if err := rke1plan.CheckServer(version); err != nil {
		return condition.Failf(v1alpha1.ReasonRancherUnsupported, "%w", err)
	}
	if len(validation.IsDNS1123Label(e.clusterName())) > 0 {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher takes no cluster name with a dot or of more than 63 characters; set spec.forProvider.name")
	}
	if err := e.resolveVersion(ctx, "", ""); err != nil {
		return err
	}
	if err := e.desired.CheckCreate(); err != nil {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
	}
	_, err = e.planPools(ctx, rke1plan.PoolInput{Cluster: rancher.Object{Name: e.clusterName()}})
	return err
}

// createCluster saves the intent to create before it sends the request, so that after a crash the provider
// searches for the cluster instead of creating a second one. A later reconcile adds the pools, once the user has access.
func (e *external) createCluster(ctx context.Context) error {
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	e.memory.absence.Reset()
	history := access.History{CreateSentAt: time.Now().UTC(), User: user}
	e.setState(state{History: history})
	if err := e.bind(ctx); err != nil {
		e.clearState()
		return err
	}
	cluster, err := e.client.CreateCluster(ctx, e.desired.CreateBody())
	if err != nil {
		e.memory.createBackoff.RecordFailure(e.createKey(), err)
		if rancher.HadNoEffect(err) {
			e.clearState()
			e.scope.Unbind()
		}
		return err
	}
	e.memory.createBackoff = ranchertoken.WriteBackoff{}
	meta.SetExternalName(e.cr, cluster.ID)
	e.setState(state{ID: cluster.ID, History: history, Rewrites: e.desired.ServerRewrites(cluster.Document)})
	e.scope.Event("CreatedCluster", "Created cluster "+cluster.ID+" in Rancher")
	return e.bind(ctx)
}
