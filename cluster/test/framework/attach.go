package framework

import "github.com/providerclusters/provider-clusters/cluster/local/stack"

// Attach makes a provider that the framework did not start e.Provider, so that
// its log is checked for leaks and shown on failure.
func (e *Env) Attach(p *stack.Provider) *Env {
	e.Provider = e.adopt(p)
	return e
}
