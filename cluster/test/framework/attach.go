package framework

import "github.com/providerclusters/provider-clusters/cluster/local/stack"

// Attach sets e.Provider to a provider that the framework did not
// start, so that its log is checked and is shown on failure.
func (e *Env) Attach(p *stack.Provider) *Env {
	e.Provider = e.track(p)
	return e
}
