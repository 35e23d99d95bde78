package reconciler

import (
	"context"
	"strings"

	"k8s.io/client-go/rest"
)

// RedactedWarnings passes on the control plane's warnings without the secrets of the reconcile that caused them.
// An admission policy may quote a connection secret in one.
type RedactedWarnings struct {
	Next rest.WarningHandlerWithContext
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w RedactedWarnings) HandleWarningHeaderWithContext(ctx context.Context, code int, agent, message string) {
	// Every resource causes this one, about the names that Crossplane gives its finalizers.
	if strings.HasPrefix(message, "metadata.finalizers: ") && strings.Contains(message, `.crossplane.io": prefer a domain-qualified`) {
		return
	}
	if scope, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		message = scope.sanitize(message)
	}
	w.Next.HandleWarningHeaderWithContext(ctx, code, agent, message)
}
