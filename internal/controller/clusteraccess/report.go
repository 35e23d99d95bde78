package clusteraccess

import (
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

const maxListed = 5

// problemOf says why a plan does not give what the spec asks for, or returns nil.
func problemOf(plan grant.Plan) error {
	switch {
	case len(plan.Foreign) > 0:
		return condition.Failf(v1alpha1.ReasonNotOwned, "%s exists without this resource's owner mark; delete it, and it is created again",
			abbreviate.ListFunc(plan.Foreign, maxListed, grant.ID.String))
	case len(plan.Forbidden) > 0:
		return condition.Waitf(v1alpha1.ReasonHeldByPolicy, "managementPolicies does not allow the provider to %s", abbreviate.ListFunc(plan.Forbidden, maxListed, grant.Step.String))
	case len(plan.Steps) > 0:
		return condition.Waitf(v1alpha1.ReasonUpdating, "about to %s", abbreviate.ListFunc(plan.Steps, maxListed, grant.Step.String))
	case len(plan.MissingRoles) > 0:
		return condition.Waitf(v1alpha1.ReasonWaitingForRole, "the cluster has no ClusterRole %s", abbreviate.List(plan.MissingRoles, maxListed))
	case len(plan.MissingNamespaces) > 0:
		return condition.Waitf(v1alpha1.ReasonWaitingForNamespace, "the namespace %s does not exist on the cluster, or is being deleted; create it, or set createNamespaces on the grant",
			abbreviate.List(plan.MissingNamespaces, maxListed))
	case len(plan.Terminating) > 0:
		return condition.Waitf(v1alpha1.ReasonUpdating, "waiting for %s to go, which a finalizer may hold up", abbreviate.ListFunc(plan.Terminating, maxListed, grant.ID.String))
	}
	return nil
}

// refusal gives the cluster's answer to a request the reason CannotGrant. Any other error keeps its own.
func refusal(action string, err error) error {
	if err == nil {
		return nil
	}
	var response apierrors.APIStatus
	if _, reason := condition.SeverityAndReason(reconciler.Classify(err)); reason == xpv2.ReasonReconcileError && errors.As(err, &response) {
		return condition.Failf(v1alpha1.ReasonCannotGrant, "cannot %s: %w", action, err)
	}
	return errors.Wrap(err, "cannot "+action)
}

// fail also ends Ready for a failure, since the grants are then not known to be in effect.
func (e *external) fail(err error) error {
	if severity, reason := condition.SeverityAndReason(reconciler.Classify(err)); severity == condition.Failed && reason != xpv2.ReasonReconcileError {
		e.scope.NotReady(reason, err.Error())
	}
	return err
}

// warn reports what lets the holder do more than the spec says, and returns that for the Ready condition.
func (e *external) warn(mintingRoles []string, otherBindings []grant.ID) string {
	var warnings []string
	add := func(reason, warning string) {
		e.scope.Warn(reason, warning)
		warnings = append(warnings, warning)
	}
	if len(mintingRoles) > 0 {
		add("CanMintTokens", "with "+strings.Join(mintingRoles, ", ")+" in the whole cluster, the holder can get itself tokens that outlast ttl; list namespaces in the grant to prevent that")
	}
	if len(otherBindings) > 0 {
		add("OtherBindings", "the account has further rights from "+abbreviate.ListFunc(otherBindings, maxListed, grant.ID.String)+", which someone else has created")
	}
	return strings.Join(warnings, "; ")
}
