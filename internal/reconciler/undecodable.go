package reconciler

import (
	"context"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// reconcileFault reports a resource's fault, and calls no verb. The resource keeps its state, with the
// credentials that its deletion may need. The edit that corrects it triggers the next reconcile.
func (r *reconciler) reconcileFault(ctx context.Context, s *Scope) (reconcile.Result, error) {
	defer s.Secret.Begin(nil)
	defer s.Clusters.SetDeletion(nil)
	fault := inputs.Fault(s.object)
	if s.Deleting() && inputs.SpecFault(s.object) != nil {
		if !s.paused() && !s.Can(xpv2.ManagementActionDelete) && !strings.Contains(fault.Error(), "spec.managementPolicies") {
			return r.orphanDespiteFault(ctx, s, fault)
		}
		fault = fmt.Errorf("%w; the deletion waits for that; %s", fault, HowToOrphan)
	}
	if inputs.StatusFault(s.object) != nil {
		s.saved.status = nil // What is stored differs from what was decoded.
	}
	_, reason := severityAndReason(fault)
	failed := falseCondition(reason, fault.Error())
	s.markHandled()
	return s.resultOfFault(s.saveFailure(ctx, conditions{
		ready: s.completeCondition(xpv2.TypeReady, failed, s.previous.ready), synced: s.completeCondition(xpv2.TypeSynced, failed, s.previous.synced),
	}))
}

// orphanDespiteFault ends a deletion that is to leave everything in place, and so needs nothing of the spec.
func (r *reconciler) orphanDespiteFault(ctx context.Context, s *Scope, fault error) (reconcile.Result, error) {
	if cluster := (clusterref.Cluster{Kind: r.kind.Name, Object: s.object}); cluster.ID().IsResource() {
		users, err := s.Clusters.Users(ctx, cluster)
		if err == nil {
			err = s.WaitForUsers(ctx, users)
		}
		if s.err = err; err != nil {
			return reconcile.Result{RequeueAfter: s.requeueAfter(r.env.Options.Poll, s.saveOutcome(ctx))}, nil
		}
	}
	s.WarnLeftBehind(ctx, "Abandoned", fmt.Sprintf("Let go without cleaning up or revoking a credential: %v", fault))
	meta.RemoveFinalizer(s.object, managed.FinalizerName)
	if err := s.SaveMetadata(ctx); err != nil {
		return s.resultOfFault(err)
	}
	r.dropState(client.ObjectKeyFromObject(s.object))
	return reconcile.Result{}, r.usages.Untrack(ctx, s.object)
}

func (s *Scope) resultOfFault(saveErr error) (reconcile.Result, error) {
	if saveErr == nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: s.requeueAfter(s.r.env.Options.Poll, saveErr)}, nil
}
