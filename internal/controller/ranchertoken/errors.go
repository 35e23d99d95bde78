package ranchertoken

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Classify gives an error from Rancher its condition reason, unless it already has one.
// An outage counts as waiting, and every other error as a failure that someone must fix.
func Classify(err error) error {
	if _, reason := condition.SeverityAndReason(err); err == nil || reason != xpv2.ReasonReconcileError {
		return err
	}
	switch access.Classify(err) {
	case access.CredentialRefused:
		return condition.Failf(v1alpha1.ReasonCredentialRefused, "%w", err)
	case access.Outage:
		return condition.Waitf(v1alpha1.ReasonRancherUnreachable, "%w", err)
	case access.NotRancher:
		return condition.Failf(v1alpha1.ReasonRancherUnreachable, "%w", err)
	case access.RequestRefused:
		return condition.Failf(v1alpha1.ReasonRancherRefused, "%w", err)
	default:
		return err
	}
}

// NotVisible returns the failure for a cluster that Rancher does not show. It also sets Ready to False, even if this generation was Ready before.
func NotVisible(scope *reconciler.Scope, format string, args ...any) error {
	err := condition.Failf(v1alpha1.ReasonClusterNotVisible, format, args...)
	scope.NotReady(v1alpha1.ReasonClusterNotVisible, err.Error())
	return err
}
