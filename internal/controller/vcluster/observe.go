package vcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
	"github.com/providerclusters/provider-clusters/internal/values"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// An external is one pass over one VCluster. Observe fills it for the other verbs.
type external struct {
	*controller

	scope  *reconciler.Scope
	vc     *v1alpha1.VCluster
	memory *memory

	place    place
	identity remote.Identity
	site     host.Client
}

// Observe publishes the kubeconfig before it reads the values, so that a
// missing Secret or CLI does not keep a renewed certificate from its users.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	e.place = e.placeOf(e.vc)
	e.scope.Hidden().Allow(e.place.namespace, e.place.name)
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if err := cli.ValidateName(e.place.name); err != nil {
		return reconciler.Observation{}, condition.Failf(v1alpha1.ReasonInvalidRelease, "%w; set the annotation crossplane.io/external-name", err)
	}
	if err := e.connect(ctx); err != nil {
		return reconciler.Observation{}, err
	}
	state, err := e.look(ctx)
	if err != nil {
		return reconciler.Observation{}, err
	}
	claim, err := e.claim(ctx, state)
	if err != nil {
		return reconciler.Observation{}, err
	}
	if state.Exists() {
		if err := e.scope.Bind(ctx, e.place.binding()); err != nil {
			return reconciler.Observation{}, err
		}
	}
	if err := e.report(ctx, state); err != nil || e.scope.ObserveOnly() {
		return reconciler.Observation{Exists: state.Exists(), UpToDate: true}, err
	}
	d, p, err := e.decide(ctx, state, claim)
	if err == nil && p.why != "" {
		err = e.awaitAttempt(d, p)
	} else if err == nil {
		e.memory.pace.failure = nil // The change that failed is no longer asked for.
	}
	// Until it has once been installed, another attempt is still part of creating it.
	installed := state.Installed()
	unfinished := claim == ownership.Owned && installed != nil && !installed.Succeeded()
	return reconciler.Observation{Exists: state.Exists() && !unfinished, UpToDate: p.why == ""}, err
}

// claim says what the resource may do with what is on the host. A free name is its own.
func (e *external) claim(ctx context.Context, state *host.State) (ownership.Claim, error) {
	switch latest := state.Latest(); {
	case !state.Exists():
		return ownership.Owned, nil
	case isVirtualCluster(state):
		return e.scope.Claim(e.place.String(), markOf(state), func(action string) error { return e.mayImport(ctx, action) })
	case latest != nil:
		return 0, condition.Failf(v1alpha1.ReasonNotOwned, "the Helm release %s/%s on the host is of chart %s and no virtual cluster; choose another external name or namespace",
			e.place.namespace, e.place.name, latest.Chart)
	}
	return 0, condition.Failf(v1alpha1.ReasonNotOwned, "%s %s/%s on the host is no virtual cluster; choose another external name or namespace",
		state.Workload.Kind, e.place.namespace, e.place.name)
}

// mayImport asks the provider config. A VCluster that names its own host needs none.
func (e *external) mayImport(ctx context.Context, action string) error {
	config, err := e.scope.Config(ctx)
	if _, reason := condition.Of(err); reason == v1alpha1.ReasonWaitingForConfig && e.place.config == nil {
		return nil
	}
	if err != nil {
		return err
	}
	return config.RequireTrust(action)
}

// report fills in the status, publishes the kubeconfig and says whether the cluster is ready.
func (e *external) report(ctx context.Context, state *host.State) error {
	observed := &e.vc.Status.AtProvider
	if !state.Exists() {
		*observed = v1alpha1.VClusterObservation{Namespace: e.place.namespace}
		return nil
	}
	observed.Namespace = e.place.namespace
	describe(observed, state)
	publishing := e.publish(ctx, state)
	waiting := awaitRollout(state)
	if severity, _ := condition.Of(publishing); waiting == nil && severity == condition.Waiting {
		waiting = publishing
	}
	if waiting == nil {
		e.scope.Ready()
	} else {
		_, reason := condition.Of(waiting)
		e.scope.NotReady(reason, waiting.Error())
	}
	if severity, _ := condition.Of(publishing); severity == condition.Waiting {
		return nil
	}
	return publishing
}

// publish leaves the connection secret as it is while it has nothing better to put there.
func (e *external) publish(ctx context.Context, state *host.State) error {
	at, err := addressOf(e.vc.Spec.ForProvider.Server, state)
	if err != nil {
		return err
	}
	observed := &e.vc.Status.AtProvider.ConnectionObservation
	if !e.scope.Secret.Wanted() {
		*observed = v1alpha1.ConnectionObservation{Endpoint: at.server}
		return nil
	}
	secret := host.KubeconfigSecretName(e.place.name)
	if len(state.Kubeconfig) == 0 {
		return condition.Waitf(v1alpha1.ReasonWaitingForKubeconfig, "the control plane has not written Secret %s on the host; if that was deleted, restart the control plane's pod", secret)
	}
	config, err := readdress(state.Kubeconfig, e.vc.Name, at)
	if err != nil {
		// Waiting, not failing: the cure is a change of values, which a failure here would hold up.
		return condition.Waitf(v1alpha1.ReasonWaitingForKubeconfig, "cannot use the kubeconfig in Secret %s on the host: %w", secret, err)
	}
	published, err := e.scope.Secret.Publish(ctx, config.Bytes(), nil)
	if err == nil {
		*observed = published
	}
	return err
}

// decide returns the desired release and the steps to it, or why none may be taken.
func (e *external) decide(ctx context.Context, state *host.State, claim ownership.Claim) (*release, plan, error) {
	r, err := e.request(ctx)
	if err != nil {
		return nil, plan{}, err
	}
	r.adopting = claim == ownership.Adopt
	d, err := desire(r, state)
	if err != nil {
		return nil, plan{}, condition.Failf(v1alpha1.ReasonInvalidRelease, "%w", err)
	}
	if d.imported {
		// Nothing tells which of an imported release's values are secret.
		theirs, _ := json.Marshal(state.Installed().Values) //nolint:errchkjson // They were read from JSON.
		e.scope.Hidden().AddDocument(theirs)
	}
	program, err := e.cli.Version(ctx)
	if err != nil {
		return nil, plan{}, cliFailure(err)
	}
	if err := e.awaitHelm(state); err != nil {
		return nil, plan{}, err
	}
	p := planFor(d, state)
	if p.apply {
		if err = checkChange(d, state.Installed()); err == nil {
			err = checkSupported(d, program)
		}
	}
	if err != nil {
		return nil, plan{}, condition.Failf(v1alpha1.ReasonUnsupportedRelease, "%w", err)
	}
	return d, p, nil
}

func (e *external) request(ctx context.Context) (request, error) {
	r := request{VClusterParameters: e.vc.Spec.ForProvider, owner: e.scope.Mark()}
	chart := ptr.Deref(r.Chart, v1alpha1.VClusterChart{})
	hasValues := r.Values != nil && len(r.Values.Raw) > len("{}")
	for _, err := range []error{
		e.place.requireTrust("chart", chart != v1alpha1.VClusterChart{}),
		e.place.requireTrust("valuesFrom", len(r.ValuesFrom) > 0),
		e.place.requireTrust("values", hasValues),
	} {
		if err != nil {
			return r, err
		}
	}
	var err error
	if r.layers, _, err = inputs.Values(ctx, e.scope.Clusters, r.ValuesFrom); err != nil {
		return r, err
	}
	for _, layer := range r.layers {
		if layer.Secret {
			e.scope.Hidden().AddDocument(layer.Data)
		}
	}
	if hasValues {
		r.layers = append(r.layers, values.Layer{Name: "forProvider.values", Data: r.Values.Raw})
	}
	if chart.LocalDir != "" {
		if r.localChart, err = cli.LoadChart(e.options.ChartRoot, chart.LocalDir); err != nil {
			return r, condition.Failf(v1alpha1.ReasonInvalidRelease, "%w", err)
		}
	}
	return r, nil
}

// awaitHelm leaves a busy release alone until its helm counts as dead.
func (e *external) awaitHelm(state *host.State) error {
	wait := busyFor(state, time.Now())
	if wait == 0 {
		return nil
	}
	e.scope.RequeueWithin(wait)
	return condition.Waitf(v1alpha1.ReasonReleaseBusy, "Helm revision %d is %s; if its helm does not finish, it will be unlocked", state.Latest().Number, state.Latest().Status)
}

// change names an attempt. Whatever could mend a failure makes it another one.
func (e *external) change(d *release, p plan) string {
	return fmt.Sprint(e.vc.Generation, e.place.host.Access.Fingerprint, d.values.text(stampPath), p.apply, p.pause, p.scaleUp)
}

func (e *external) awaitAttempt(d *release, p plan) error {
	pace := &e.memory.pace
	wait := pace.wait(e.change(d, p), time.Now())
	if wait == 0 {
		return nil
	}
	e.scope.RequeueWithin(wait)
	if pace.failure != nil {
		return pace.failure
	}
	return condition.Waitf(v1alpha1.ReasonUpdating, "%s; it was written a moment ago, so the repair waits", p.why)
}

func cliFailure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cli.ErrNotInstalled):
		return condition.Failf(v1alpha1.ReasonCLIMissing, "%w", err)
	}
	return condition.Failf(v1alpha1.ReasonCLIFailed, "%w", err)
}
