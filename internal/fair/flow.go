// Package fair orders waiting work so that no namespace, and no cluster within a namespace, waits for
// another's backlog. It holds no lock and starts no goroutine: its users own the workers.
package fair

import "context"

// A Flow says whose work something is. Namespaces share a resource equally, and so do the clusters of one namespace.
type Flow struct {
	Namespace string
	// Cluster names the cluster or backend that the work talks to. Only its equality matters.
	Cluster string
}

type flowKey struct{}

// WithFlow returns a context whose work belongs to flow.
func WithFlow(ctx context.Context, flow Flow) context.Context {
	return context.WithValue(ctx, flowKey{}, flow)
}

// FlowOf returns the flow that was given to WithFlow, or else the zero Flow. The context of every reconcile has one.
func FlowOf(ctx context.Context) Flow {
	flow, _ := ctx.Value(flowKey{}).(Flow)
	return flow
}
