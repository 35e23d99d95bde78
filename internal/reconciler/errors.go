package reconciler

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// severityAndReason returns the severity and reason that err carries. For an error that carries
// none, it recognises the errors of a connection to a cluster.
func severityAndReason(err error) (condition.Severity, xpv2.ConditionReason) {
	severity, reason := condition.SeverityAndReason(err)
	switch {
	case reason != xpv2.ReasonReconcileError:
	case errors.Is(err, remote.ErrConnecting):
		return condition.Pending, v1alpha1.ReasonConnecting
	case answer.IsLimit(err):
		return condition.Failed, v1alpha1.ReasonLimitExceeded
	case remote.IsRefused(err):
		return condition.Failed, v1alpha1.ReasonCredentialRefused
	case remote.IsUnreachable(err):
		return condition.Waiting, v1alpha1.ReasonClusterUnreachable
	}
	return severity, reason
}

// Classify wraps err with the severity and reason that it would get if a verb returned it.
// A kind uses it to compare several connection errors before it returns one.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	return classifyAs(err, err)
}

// ShortenError returns an error with the severity and reason of err and the start of its text. A kind uses
// it for an error that it keeps between reconciles, as err may hold all of a server's answer.
func ShortenError(err error) error {
	const maxBytes = 16 << 10
	if err == nil {
		return nil
	}
	return classifyAs(err, errors.New(abbreviate.Text(err.Error(), maxBytes)))
}

// classifyAs gives err the severity and reason of model.
func classifyAs(model, err error) error {
	switch severity, reason := severityAndReason(model); severity {
	case condition.Pending:
		return condition.Pendingf(reason, "%w", err)
	case condition.Waiting:
		return condition.Waitf(reason, "%w", err)
	default:
		return condition.Failf(reason, "%w", err)
	}
}
