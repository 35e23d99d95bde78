// Package kubeconfigmerge maintains one kubeconfig for many clusters, and optionally an Argo CD cluster
// Secret for each. These are the merge's two outputs; syncer.sync shows the steps of a reconcile.
//
// A reconcile never waits for a cluster, and a broken source blocks no other source. An entry is removed
// only when its source is known to be gone. A published name never moves to a source that clashes with it.
package kubeconfigmerge

import (
	"context"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Setup adds the KubeconfigMerge controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	apiReader, addLock := env.Manager.GetAPIReader(), &sync.Mutex{}
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.KubeconfigMerge]{
		Name: v1alpha1.KubeconfigMergeKind,
		Connect: func(_ context.Context, scope *reconciler.Scope, merge *v1alpha1.KubeconfigMerge) (reconciler.External, error) {
			state := reconciler.State[mergeState](scope)
			return &external{scope: scope, state: state, syncer: syncer{
				merge:    merge,
				scope:    scope,
				inputs:   controlPlaneInputs{scope, merge, &state.cache},
				secret:   scope.Secret,
				argoCD:   registrar{merge: merge, scope: scope, store: controlPlaneStore{scope, merge, apiReader}, addLock: addLock},
				cache:    &state.cache,
				redactor: scope.Redactor(),
			}}, nil
		},
	})
}

type external struct {
	scope  *reconciler.Scope
	state  *mergeState
	syncer syncer
}

// Observe also does all the writing, for two reasons. The merged kubeconfig is a connection secret, so it is
// published under every management policy. And one reconcile may create, update and delete
// Argo CD Secrets, each of which needs its own policy.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		registered, err := e.syncer.argoCD.readForDeletion(ctx)
		return reconciler.Observation{Exists: err == nil && len(registered.owned) > 0}, err
	}
	defer e.state.keepWithinQuota(e.syncer.merge.Namespace)
	o, err := e.syncer.sync(ctx)
	if errors.Is(err, inputs.ErrReadLimit) {
		e.scope.NotReady(v1alpha1.ReasonLimitExceeded, err.Error())
	}
	if err != nil {
		return reconciler.Observation{}, err
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, e.setReady(o.notReadyError())
}

// setReady sets the Ready condition. It returns notReady if the reconcile should be retried with backoff.
func (e *external) setReady(notReady error) error {
	severity, reason := condition.SeverityAndReason(notReady)
	switch {
	case notReady == nil:
		e.scope.ReadyWith(readyMessage(e.syncer.merge.Status.AtProvider.Sources))
	case severity == condition.Waiting:
		// No retry is needed: a watch or a probe triggers a reconcile when the wait is over.
		e.scope.NotReady(reason, notReady.Error())
		return nil
	case severity == condition.Failed && reason != xpv2.ReasonReconcileError:
		e.scope.NotReady(reason, notReady.Error())
	}
	return notReady
}

// Create is never called, as Observe leaves nothing to do.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }

// Delete removes the merge's clusters from Argo CD. The garbage collector deletes the merged kubeconfig.
func (e *external) Delete(ctx context.Context) error { return e.syncer.argoCD.deleteAll(ctx) }
