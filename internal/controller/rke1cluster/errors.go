package rke1cluster

import (
	"crypto/tls"
	"net/http"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// classify says how an error of Rancher's shows on the resource: an outage is waited out, and anything else needs someone to act.
func classify(err error) error {
	var (
		api     *rancher.APIError
		foreign *rancher.ForeignError
	)
	if _, reason := condition.Of(err); err == nil || reason != xpv2.ReasonReconcileError {
		return err
	}
	errors.As(err, &api)
	errors.As(err, &foreign)
	switch {
	// A webhook's refusal is a 401 too, but has a code.
	case rancher.IsUnauthorized(err) && api.Code == "", errors.As(err, new(*tls.CertificateVerificationError)):
		return condition.Failf(v1alpha1.ReasonCredentialRefused, "%w", err)
	case api != nil && isOutage(api.Status), foreign != nil && isOutage(foreign.Status), errors.As(err, new(*rancher.ConnectionError)):
		return condition.Waitf(v1alpha1.ReasonRancherUnreachable, "%w", err)
	case foreign != nil:
		return condition.Failf(v1alpha1.ReasonRancherUnreachable, "%w", err)
	case api != nil:
		return condition.Failf(v1alpha1.ReasonRancherRefused, "%w", err)
	}
	return err
}

// isOutage leaves out 500, which is also how Rancher refuses some bad input.
func isOutage(status int) bool {
	return status == http.StatusTooManyRequests || status > http.StatusInternalServerError
}
