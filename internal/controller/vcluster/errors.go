package vcluster

import (
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
)

// classifyForbidden gives a 403 from the host the reason CredentialRefused. Other errors are unchanged.
func classifyForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return condition.Failf(v1alpha1.ReasonCredentialRefused, "%w", err)
	}
	return err
}

// classifyCLIError gives an error of package cli the reason CLIMissing, LimitExceeded or CLIFailed.
func classifyCLIError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, cli.ErrNotInstalled):
		return condition.Failf(v1alpha1.ReasonCLIMissing, "%w", err)
	case answer.IsLimit(err):
		return condition.Failf(v1alpha1.ReasonLimitExceeded, "%w", err)
	}
	return condition.Failf(v1alpha1.ReasonCLIFailed, "%w", err)
}
