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
)

func (e *external) onDelete() v1alpha1.VClusterDeletePolicy {
	return ptr.Deref(e.vc.Spec.ForProvider.OnDelete, v1alpha1.VClusterDeletePolicy{})
}

// observeDeletion reads live, and needs neither the values nor the chart.
func (e *external) observeDeletion(ctx context.Context) (reconciler.Observation, error) {
	stranded := func(err error) (reconciler.Observation, error) {
		return e.scope.WaitOrAbandon(explainRefusal(err), e.onDelete().AbandonAfter, e.place.String()+" and its volume claims")
	}
	if err := e.connect(ctx); err != nil {
		return stranded(err)
	}
	e.watch(ctx)
	state, err := e.read(ctx)
	if err != nil {
		return stranded(err)
	}
	if state.Exists() {
		_, err := e.claim(ctx, state)
		return reconciler.Observation{Exists: true}, err
	}
	left, err := e.leftovers(ctx)
	if err != nil {
		return stranded(err)
	}
	return reconciler.Observation{Exists: len(left) > 0}, nil
}

// leftovers returns what is to go after the release.
func (e *external) leftovers(ctx context.Context) (left []client.Object, err error) {
	if !e.onDelete().KeepPVC {
		if left, err = e.site.MarkedVolumeClaims(ctx, e.scope.Mark()); err != nil {
			return nil, err
		}
	}
	if !e.onDelete().DeleteNamespace {
		return left, nil
	}
	namespace, err := e.site.DeletableNamespace(ctx, e.scope.Mark())
	if namespace != nil {
		left = append(left, namespace)
	}
	return left, err
}

// Delete removes the release, and in the next pass what that leaves behind.
func (e *external) Delete(ctx context.Context) error {
	return e.write(ctx, func(ctx context.Context, target cli.Target, state *host.State, _ ownership.Claim) error {
		if state.Exists() {
			return explainRefusal(e.uninstall(ctx, target, state))
		}
		left, err := e.leftovers(ctx)
		for i := 0; err == nil && i < len(left); i++ {
			err = e.site.Delete(ctx, left[i])
		}
		return explainRefusal(err)
	})
}

func (e *external) uninstall(ctx context.Context, target cli.Target, state *host.State) error {
	if err := e.awaitHelm(state); err != nil {
		return err
	}
	keep := e.onDelete().KeepPVC
	if !keep {
		if err := e.site.MarkVolumeClaims(ctx, e.scope.Mark()); err != nil {
			return err
		}
	} else if installed := state.Installed(); installed != nil && dropsClaims(installed.Values) {
		return condition.Failf(v1alpha1.ReasonUnsupportedRelease,
			"onDelete.keepPVC was set too late: the installed release has retentionPolicy Delete, so the host would delete the volume claims; upgrade it to Retain with helm, or turn keepPVC off")
	}
	switch {
	case state.Latest() == nil:
		e.scope.Warn("ReleaseLost", "The Helm release of "+e.place.String()+" is gone, so only its control plane is deleted; the chart's other objects stay")
		return e.site.DeleteWorkload(ctx, state.Workload)
	case state.Workload == nil || !state.Workload.IsControlPlane:
		return cliFailure(e.cli.Uninstall(ctx, target))
	}
	return cliFailure(e.cli.Delete(ctx, target, keep))
}
