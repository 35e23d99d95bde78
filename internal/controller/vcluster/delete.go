package vcluster

import (
	"context"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
	"github.com/providerclusters/provider-clusters/internal/vcluster/plan"
)

func (e *external) onDelete() v1alpha1.VClusterDeletePolicy {
	return ptr.Deref(e.vc.Spec.ForProvider.OnDelete, v1alpha1.VClusterDeletePolicy{})
}

// observeDeletion reports whether anything is left to delete. It always reads the host, and it
// does not read the values or the chart, so a deletion works without them.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	waitOrAbandon := func(err error) (reconciler.Observation, error) {
		return reconciler.Observation{}, e.waitOrAbandon(ctx, err)
	}
	if err := e.connect(ctx); err != nil {
		return waitOrAbandon(err)
	}
	_, _, _ = e.watch(ctx) // The deletion reads live, so it needs the watches only to be requeued.
	state, err := e.readLive(ctx)
	if err != nil {
		return waitOrAbandon(err)
	}
	if state.Exists() {
		_, err := e.claim(ctx, state)
		return reconciler.Observation{Exists: true}, err
	}
	remaining, err := e.remainingObjects(ctx)
	if err != nil {
		return waitOrAbandon(err)
	}
	return reconciler.Observation{Exists: len(remaining) > 0}, nil
}

func (e *external) waitOrAbandon(ctx context.Context, cause error) error {
	return e.scope.WaitOrAbandon(ctx, classifyForbidden(cause), e.onDelete().AbandonAfter, e.location.String()+" and its volume claims")
}

// uninstallState remembers that this resource has uninstalled its release, so that what is left of it is the resource's to delete.
type uninstallState struct{ unverified bool }

// remainingObjects returns what there is to delete once the release is gone: what helm has missed, and then the volume claims and the namespace.
func (e *external) remainingObjects(ctx context.Context) (remaining []client.Object, err error) {
	if uninstall := reconciler.State[uninstallState](e.scope); uninstall.unverified {
		if remaining, err = e.host.ReleaseLeftovers(ctx); err != nil || len(remaining) > 0 {
			return remaining, err
		}
		uninstall.unverified = false
	}
	if !e.onDelete().KeepPVC {
		if remaining, err = e.host.MarkedVolumeClaims(ctx, e.scope.Mark()); err != nil {
			return nil, err
		}
	}
	if !e.onDelete().DeleteNamespace {
		return remaining, nil
	}
	namespace, err := e.host.DeletableNamespace(ctx, e.scope.Mark())
	if namespace != nil {
		remaining = append(remaining, namespace)
	}
	return remaining, err
}

// Delete removes the release, and in a later reconcile the remaining objects.
func (e *external) Delete(ctx context.Context) error {
	err := e.withSlot(ctx, func(ctx context.Context, target cli.Target, state *host.State, _ ownership.Claim) error {
		if state.Exists() {
			return classifyForbidden(e.uninstall(ctx, target, state))
		}
		remaining, err := e.remainingObjects(ctx)
		for i := 0; err == nil && i < len(remaining); i++ {
			err = e.host.Delete(ctx, remaining[i])
		}
		return classifyForbidden(err)
	})
	// Waiting for a turn, for helm or for a tool is not a refusal.
	if _, reason := condition.SeverityAndReason(err); err == nil || reason == v1alpha1.ReasonQueued || reason == v1alpha1.ReasonReleaseBusy {
		return err
	}
	return e.waitOrAbandon(ctx, err)
}

// uninstall removes the release with the CLI. It uses helm if there is no control plane for the CLI to find, or if
// the CLI would delete namespaces with claims that are to stay. It deletes just the workload if there is no Helm release.
func (e *external) uninstall(ctx context.Context, target cli.Target, state *host.State) error {
	if err := e.waitForHelm(state); err != nil {
		return err
	}
	if err := e.waitForTools(ctx, state); err != nil {
		return err
	}
	if err := e.prepareVolumeClaims(ctx, state); err != nil {
		return err
	}
	if state.Latest() == nil {
		e.scope.WarnLeftBehind(ctx, "ReleaseLost", "The Helm release of "+e.location.String()+" is gone, so only its control plane is deleted; the chart's other objects stay")
		return e.host.DeleteWorkload(ctx, state.Workload)
	}
	if foreign := state.ForeignObjects(); len(foreign) > 0 {
		if err := e.host.Disown(ctx, state.Latest(), foreign); err != nil {
			return err
		}
	}
	reconciler.State[uninstallState](e.scope).unverified = true
	keep := e.onDelete().KeepPVC
	if state.Workload == nil || !state.Workload.IsControlPlane || keep && plan.SyncsNamespaces(state.Installed().Values) {
		return classifyCLIError(e.cli.Uninstall(ctx, target))
	}
	return classifyCLIError(e.cli.Delete(ctx, target, keep))
}

// prepareVolumeClaims marks the claims that are to be deleted after the release, or makes sure that they outlive it.
func (e *external) prepareVolumeClaims(ctx context.Context, state *host.State) error {
	if !e.onDelete().KeepPVC {
		return e.host.MarkVolumeClaims(ctx, e.scope.Mark())
	}
	if installed := state.Installed(); installed != nil && plan.DeletesVolumeClaims(installed.Values) {
		return condition.Failf(v1alpha1.ReasonUnsupportedRelease,
			"onDelete.keepPVC was set too late: the installed release has retentionPolicy Delete, so the host would delete the volume claims; upgrade it to Retain with helm, or turn keepPVC off")
	}
	earlier, err := e.host.KeptData(ctx)
	if err != nil {
		return err
	}
	ran := host.KeptData{Store: e.vc.Status.AtProvider.BackingStore, KubernetesVersion: e.vc.Status.AtProvider.KubernetesVersion}
	if err := e.host.DescribeKeptData(ctx, plan.DataToKeep(state, ran, earlier)); err != nil {
		return err
	}
	return e.host.OrphanSyncedClaims(ctx)
}
