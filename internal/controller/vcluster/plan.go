package vcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
	"github.com/providerclusters/provider-clusters/internal/vcluster/plan"
)

// makePlan returns the desired state and the steps that reach it. An error says why no step may run now.
func (e *external) makePlan(ctx context.Context, state *host.State, claim ownership.Claim) (*plan.Desired, plan.Plan, error) {
	r, err := e.readRequest(ctx)
	if err != nil {
		return nil, plan.Plan{}, err
	}
	r.Adopting = claim == ownership.Adopt
	if r.RanVersion == "" && (state.Installed() == nil || len(state.Kubeconfig) == 0) {
		// A credential that may not list claims has kept none. That includes one whose namespace does not exist yet.
		kept, err := e.host.KeptData(ctx)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, plan.Plan{}, err
		}
		r.RanVersion, r.RanStore, r.RanFromClaims = kept.KubernetesVersion, kept.Store, kept.KubernetesVersion != ""
	}
	d, err := plan.NewDesired(r, state)
	if err != nil {
		return nil, plan.Plan{}, condition.Failf(v1alpha1.ReasonInvalidRelease, "%w", err)
	}
	if d.Imported {
		// Any value of an imported release may be a secret, so all of them are redacted.
		imported, _ := json.Marshal(state.Installed().Values) //nolint:errchkjson // They were read from JSON.
		e.scope.Redactor().AddDocument(imported)
	}
	cliVersion, err := e.cli.Version(ctx)
	if err != nil {
		return nil, plan.Plan{}, classifyCLIError(err)
	}
	if err := e.waitForHelm(state); err != nil {
		return nil, plan.Plan{}, err
	}
	p := plan.For(d, state)
	if err := plan.Check(d, p, state, cliVersion); err != nil {
		return nil, plan.Plan{}, condition.Failf(v1alpha1.ReasonUnsupportedRelease, "%w", err)
	}
	p.RewriteConfig = p.Apply && plan.NeedsConfigRewrite(state, cliVersion)
	if !p.Empty() && state.Exists() {
		err = e.waitForTools(ctx, state)
	}
	return d, p, err
}

// toolInterval is how often the pod or the request of a tool is checked. No watch covers them.
const toolInterval = 3 * time.Second

// waitForTools returns a waiting error while a restore, a snapshot or a rotation of certificates is using the cluster's volume.
func (e *external) waitForTools(ctx context.Context, state *host.State) error {
	if err := checkRestoring(state); err != nil {
		return err
	}
	pod, err := e.host.ToolPod(ctx)
	if pod != "" {
		e.scope.RequeueWithin(toolInterval)
		return condition.Waitf(v1alpha1.ReasonReleaseBusy, "one of vcluster's tools is at work in pod %s on the host; if it was interrupted, delete that pod", pod)
	}
	// The control plane takes a snapshot itself, so one that is down must not be waited for.
	if err != nil || state.Workload == nil || state.Workload.ReadyReplicas == 0 {
		return classifyForbidden(err)
	}
	request, err := e.host.OpenSnapshotRequest(ctx)
	if request == "" {
		return err
	}
	e.scope.RequeueWithin(toolInterval)
	return condition.Waitf(v1alpha1.ReasonReleaseBusy, "vcluster is taking a snapshot; if that never ends, delete its request, ConfigMap %s on the host", request)
}

func checkRestoring(state *host.State) error {
	if !state.Restoring() {
		return nil
	}
	return condition.Waitf(v1alpha1.ReasonReleaseBusy, "vcluster has stopped the control plane for a restore or a rotation of certificates; "+
		"if that was interrupted, run it again, or remove the annotation %s from the control plane's %s", host.RestoringAnnotation, state.Workload.Kind)
}

// waitForHelm returns a waiting error, and requeues, while a helm may still be working on the release.
func (e *external) waitForHelm(state *host.State) error {
	wait := plan.BusyFor(state, time.Now())
	if wait == 0 {
		return nil
	}
	e.scope.RequeueWithin(wait)
	return condition.Waitf(v1alpha1.ReasonReleaseBusy, "Helm revision %d is %s; if its helm does not finish, it will be unlocked", state.Latest().Number, state.Latest().Status)
}

// waitForBackoff returns an error, and requeues, if the same change was attempted too recently.
// If that attempt failed, the error is the attempt's own, so the conditions keep showing it.
func (e *external) waitForBackoff(d *plan.Desired, p plan.Plan) error {
	retry := &e.cache.retry
	delay := retry.Delay(e.retryKey(d, p), time.Now())
	if delay == 0 {
		return nil
	}
	e.scope.RequeueWithin(delay)
	if retry.LastError != nil {
		return retry.LastError
	}
	return condition.Waitf(v1alpha1.ReasonUpdating, "%s; it was written a moment ago, so the repair waits", p.Reason)
}

// retryKey identifies a change for the backoff. It includes everything that a user may edit to fix a
// failure (the spec, the host's credential and the values), so a fix is tried at once.
func (e *external) retryKey(d *plan.Desired, p plan.Plan) string {
	return fmt.Sprint(e.vc.Generation, e.location.host.Access.Fingerprint, e.location.host.Access.Credential, helmrelease.StoredMetadata(d.Values), p.Apply, p.Pause, p.ScaleUp, p.StartEtcd)
}
