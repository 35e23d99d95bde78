package rke1cluster

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// A refusal spaces out creates that fail. Each attempt changes an annotation, which brings another pass at once.
type refusal struct {
	err      error
	of       attempt
	failures int
	until    time.Time
}

// attempt identifies what a create was made from.
type attempt struct {
	generation int64
	digest     string
	client     *rancher.Client
}

func (r *refusal) note(of attempt, err error) {
	if r.of != of {
		*r = refusal{of: of}
	}
	r.err, r.until = err, time.Now().Add(time.Second<<min(r.failures, 6))
	r.failures++
}

func (e *external) attempt() attempt { return attempt{e.cr.Generation, e.desired.Digest(), e.client} }

// prepareCreate makes every check that can be made before anything is written.
func (e *external) prepareCreate(ctx context.Context, specErr error) error {
	e.cr.Status.AtProvider = v1alpha1.RKE1ClusterObservation{}
	if !e.scope.Can(xpv2.ManagementActionCreate) {
		e.scope.NotReady(v1alpha1.ReasonHeldByPolicy, "managementPolicies lacks Create; to import a cluster, set the external name to its ID")
		return nil
	}
	if specErr != nil {
		return specErr
	}
	if r := e.memory.refusal; r.of == e.attempt() && time.Now().Before(r.until) {
		e.scope.RequeueWithin(time.Until(r.until))
		return r.err
	}
	version, err := e.client.ServerVersion(ctx)
	if err != nil {
		return err
	}
	if err := rke1plan.CheckServer(version); err != nil {
		return condition.Failf(v1alpha1.ReasonRancherUnsupported, "%w", err)
	}
	if len(validation.IsDNS1123Label(e.name())) > 0 {
		return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "Rancher takes no cluster name with a dot or of more than 63 characters; set spec.forProvider.name")
	}
	if err := e.resolveVersion(ctx, "", ""); err != nil {
		return err
	}
	_, err = e.layout(ctx, rancher.Object{Name: e.name()})
	return err
}

// create makes the cluster. Its pools follow in a later pass, once the user has rights on it.
func (e *external) create(ctx context.Context) error {
	user, err := e.client.User(ctx)
	if err != nil {
		return err
	}
	e.memory.absence.reset()
	e.setState(state{CreateSentAt: time.Now().UTC(), User: user})
	if err := e.bind(ctx); err != nil {
		e.clearState()
		return err
	}
	cluster, err := e.client.CreateCluster(ctx, e.desired.Create())
	if err != nil {
		e.memory.refusal.note(e.attempt(), classify(err))
		if rancher.HadNoEffect(err) {
			e.clearState()
			e.scope.Unbind()
		}
		return err
	}
	e.memory.refusal = refusal{}
	meta.SetExternalName(e.cr, cluster.ID)
	e.setState(state{ID: cluster.ID, CreateSentAt: e.state.CreateSentAt, User: user, Echo: e.desired.Echo(cluster.Document)})
	e.scope.Event("CreatedCluster", "Created cluster "+cluster.ID+" in Rancher")
	return e.bind(ctx)
}
