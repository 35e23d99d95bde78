package reconciler

import (
	"context"

	"k8s.io/client-go/rest"
)

// RedactedWarnings passes on the control plane's warnings without the secrets of the reconcile that caused them.
// An admission policy may quote a connection secret in one.
type RedactedWarnings struct {
	Next rest.WarningHandlerWithContext
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w RedactedWarnings) HandleWarningHeaderWithContext(ctx context.Context, code int, agent, message string) {
	if scope, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		message = scope.sanitize(message)
	}
	w.Next.HandleWarningHeaderWithContext(ctx, code, agent, message)
}
