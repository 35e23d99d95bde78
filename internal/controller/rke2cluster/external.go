package rke2cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// external implements the four verbs for one reconcile of one resource.
type external struct {
	scope  *reconciler.Scope
	cr     *v1alpha1.RKE2Cluster
	config *credentials.Config
	client *rancher.Client
	state  state
	memory *memory

	// Observe sets the remaining fields, and the other verbs act on them.

	// desired is nil if the spec is invalid, or the resource only observes.
	desired   *rke2plan.Desired
	live      rke2plan.Live
	plan      rke2plan.Plan
	nodesRead bool
	// laterErr is returned only after the plan has been applied, so that it blocks no write.
	laterErr error
}

func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		exists, err := e.observeDeletion(ctx)
		return reconciler.Observation{Exists: exists}, ranchertoken.Classify(err)
	}
	observation, err := e.observe(ctx)
	return observation, ranchertoken.Classify(err)
}

func (e *external) observe(ctx context.Context) (reconciler.Observation, error) {
	if err := e.findCluster(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	if e.live.Cluster == nil {
		return reconciler.Observation{}, e.prepareCreate(ctx)
	}
	if e.live.Cluster.DeletionTimestamp != nil {
		e.setStatus()
		e.waitFor(v1alpha1.ReasonClusterNotActive, abbreviate.Join("the cluster is being removed in Rancher", e.live.Message()))
		return reconciler.Observation{Exists: true, UpToDate: true}, nil
	}
	specErr := e.loadDesired(ctx)
	if err := e.readParts(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	// The credential is renewed even while the spec is invalid.
	e.laterErr = e.publishCredential(ctx)
	e.setStatus()
	if specErr == nil && e.desired != nil {
		specErr = e.makePlan(ctx)
	}
	if specErr != nil {
		e.plan = rke2plan.Plan{}
		e.reportHealth()
		if errors.As(specErr, new(rke2plan.RestoredError)) {
			e.scope.NotReady(v1alpha1.ReasonRestoredFromSnapshot, specErr.Error())
		}
		return reconciler.Observation{}, specErr
	}
	e.laterErr = cmp.Or(e.laterErr, e.reportReadiness(), e.deleteUnusedConfigs(ctx))
	if !e.plan.HasWrites() {
		return reconciler.Observation{Exists: true, UpToDate: true}, e.laterErr
	}
	// Without the Update policy the runtime never calls Update. Reporting the cluster as missing makes it call Create.
	return reconciler.Observation{Exists: e.scope.Can(xpv2.ManagementActionUpdate)}, nil
}

// loadDesired sets e.desired, if the spec is valid and the namespace may use all of it.
func (e *external) loadDesired(ctx context.Context) error {
	if e.scope.ObserveOnly() {
		return nil
	}
	parameters, err := json.Marshal(e.cr.Spec.ForProvider)
	if err == nil {
		err = e.scope.Reader.ReserveValues(ctx, values.Layer{Name: "spec.forProvider", Data: parameters})
	}
	if err != nil {
		return err
	}
	desired, err := rke2plan.New(rke2plan.Input{Owner: e.scope.Mark().String(), Namespace: e.namespace(), Name: e.name(), Parameters: parameters})
	if err != nil {
		return classifyPlanError(err)
	}
	if action := desired.Privileged(e.config.AllowedRancherSecrets()); action != "" {
		if err := e.config.RequireTrust(action); err != nil {
			return err
		}
	}
	e.desired = desired
	return nil
}

func classifyPlanError(err error) error {
	if restored, ok := errors.AsType[rke2plan.RestoredError](err); ok {
		return condition.Failf(v1alpha1.ReasonRestoredFromSnapshot, "%w (%s); set the spec to match or, to undo that, edit any setting outside machinePools and kubeconfig, such as a label",
			err, abbreviate.List(restored.Fields, maxClauses))
	}
	if errors.As(err, new(rke2plan.PoolError)) {
		return condition.Failf(v1alpha1.ReasonInvalidMachinePools, "%w", err)
	}
	return condition.Failf(v1alpha1.ReasonInvalidRKEConfig, "%w", err)
}

// readParts reads the control plane, the MachineDeployments and the machine configs. A standard user can only get each by name.
func (e *external) readParts(ctx context.Context) (err error) {
	if e.live.ControlPlane, err = e.client.ControlPlane(ctx, e.namespace(), e.name()); err != nil {
		return err
	}
	if err := e.readDeployments(ctx); err != nil {
		return err
	}
	if err := e.readConfigs(ctx); err != nil {
		return err
	}
	e.followReplacements()
	e.live.Stable = e.memory.readyTimers.Observe(e.live, time.Now())
	return nil
}

// readDeployments includes the pools that Rancher has yet to get, as another cluster may have a MachineDeployment of the same name.
func (e *external) readDeployments(ctx context.Context) (err error) {
	var names []string
	for _, pool := range e.live.Cluster.MachinePools() {
		names = append(names, pool.Name)
	}
	for _, pool := range e.cr.Spec.ForProvider.MachinePools {
		if e.desired != nil && !slices.Contains(names, pool.Name) {
			names = append(names, pool.Name)
		}
	}
	e.live.Deployments = map[string]*rancher.MachineDeployment{}
	for _, name := range names {
		if e.live.Deployments[name], err = e.client.MachineDeployment(ctx, e.namespace(), e.name(), name); err != nil {
			return err
		}
	}
	return nil
}

// readNodes lists the cluster's nodes, at most once in a reconcile.
func (e *external) readNodes(ctx context.Context) (err error) {
	if !e.nodesRead {
		e.live.Nodes, err = e.client.Nodes(ctx, e.live.Cluster.Status.ID)
		e.nodesRead = err == nil
	}
	return err
}

func (e *external) Create(ctx context.Context) error {
	if e.live.Cluster != nil {
		return e.Update(ctx)
	}
	return ranchertoken.Classify(e.create(ctx))
}

func (e *external) Update(ctx context.Context) error {
	return ranchertoken.Classify(cmp.Or(e.update(ctx), e.laterErr))
}

func (e *external) namespace() string {
	return cmp.Or(e.cr.Spec.ForProvider.Namespace, rke2plan.DefaultNamespace)
}

func (e *external) name() string { return cmp.Or(meta.GetExternalName(e.cr), e.cr.Name) }

// described names the cluster in messages.
func (e *external) described() string { return "cluster " + e.namespace() + "/" + e.name() }

// binding returns the Rancher server, the namespace and the name that the resource points at now.
func (e *external) binding() ownership.Binding {
	return ownership.Binding{Backend: e.client.URL() + " (" + e.namespace() + ")", ExternalName: e.name()}
}

func (e *external) address() string { return e.client.URL() + "/" + e.namespace() + "/" + e.name() }

// bind saves the binding, the finalizer and the state.
func (e *external) bind(ctx context.Context) error {
	e.storeState()
	return e.scope.Bind(ctx, e.binding())
}
