package externalcluster

import (
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/cloudtoken"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// classify gives an error from an issuer or from the cluster its reason.
func classify(err error) error {
	var cloud *cloudtoken.Error
	switch {
	case errors.As(err, &cloud) && cloud.Outage:
		return condition.Waitf(v1alpha1.ReasonIssuerUnreachable, "%w", err)
	case cloud != nil:
		return condition.Failf(v1alpha1.ReasonIssuerRefused, "%w", err)
	}
	return ranchertoken.Classify(reconciler.Classify(err))
}
