package reconciler

import "github.com/providerclusters/provider-clusters/internal/condition"

// Classify gives a connection's error the severity and reason that it would have as a verb's, for a
// kind that weighs several errors before it returns one.
func Classify(err error) error {
	if err == nil {
		return nil
	}
	switch severity, reason := judge(err); severity {
	case condition.Pending:
		return condition.Pendingf(reason, "%w", err)
	case condition.Waiting:
		return condition.Waitf(reason, "%w", err)
	default:
		return condition.Failf(reason, "%w", err)
	}
}
