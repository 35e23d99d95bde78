package framework

import (
	"context"
	"os"
	"syscall"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Provider is a process of the real provider binary, whose methods fail the test on an error.
type Provider struct {
	*stack.Provider

	tb testing.TB
}

// BuildProvider returns the path of the provider's binary, for tests of its commands. It follows E2E_COMMIT.
func BuildProvider(ctx context.Context) (string, error) {
	return stack.ProviderOptions{Commit: os.Getenv(commitVariable)}.Build(ctx)
}

// NewProvider returns another provider on the control plane, not started yet.
// It is killed when the test ends.
func (e *Env) NewProvider(o stack.ProviderOptions) *Provider {
	e.tb.Helper()
	return e.newProvider(withSuiteOptions(o))
}

func (e *Env) newProvider(o stack.ProviderOptions) *Provider {
	e.tb.Helper()
	p, err := e.Stack.NewProvider(e.tb.Context(), e.Cluster.Cluster, o)
	Check(e.tb, err)
	e.tb.Cleanup(p.Kill)
	return e.track(p)
}

// StartProvider starts a provider on an Isolated control plane, and makes it e.Provider.
func (e *Env) StartProvider(flags ...string) *Provider {
	e.tb.Helper()
	return e.startProvider(withSuiteOptions(stack.ProviderOptions{Flags: flags}))
}

func (e *Env) startProvider(o stack.ProviderOptions) *Provider {
	e.tb.Helper()
	e.Provider = e.newProvider(o)
	e.Provider.Start()
	return e.Provider
}

// OwnProvider starts a provider on the shared control plane that the test may
// kill, and makes it e.Provider. From then on e.Apply labels managed resources
// for its shard. It needs Options.Shards.
func (e *Env) OwnProvider(flags ...string) *Provider {
	e.tb.Helper()
	return e.startProvider(e.newShard(flags))
}

// OwnProviderWithoutRace is OwnProvider for a test that depends on how much memory
// or CPU time the provider uses. The race detector multiplies both, and the render
// child counts that against its limits, so this provider is never a race build.
func (e *Env) OwnProviderWithoutRace(flags ...string) *Provider {
	e.tb.Helper()
	o := e.newShard(flags)
	o.Race = false
	return e.startProvider(o)
}

// OwnProviderBehind is OwnProvider for a provider that reaches the control plane through a proxy.
func (e *Env) OwnProviderBehind(controlPlane *Proxy) *Provider {
	e.tb.Helper()
	o := e.newShard(nil)
	o.Kubeconfig = controlPlane.Kubeconfig
	return e.startProvider(o)
}

// newShard gives the test a shard of its own, and returns the options of a provider that serves it.
func (e *Env) newShard(flags []string) stack.ProviderOptions {
	e.tb.Helper()
	if !suite.options.Shards {
		e.tb.Fatal("OwnProvider needs framework.Options{Shards: true}")
	}
	e.shard = e.Namespace
	return withSuiteOptions(stack.ProviderOptions{Flags: append([]string{"--watch-selector=" + ShardLabel + "=" + e.shard}, flags...)})
}

// Start runs the provider and waits until it reports ready.
func (p *Provider) Start() {
	p.tb.Helper()
	Check(p.tb, p.Provider.Start(p.tb.Context()))
}

// Restart kills the provider if it is running, and starts it again.
func (p *Provider) Restart() {
	p.tb.Helper()
	p.Kill()
	p.Start()
}

// WhileFrozen suspends the provider for the time of action. It keeps its memory, and notices nothing until it runs again.
func (p *Provider) WhileFrozen(action func()) {
	p.tb.Helper()
	Check(p.tb, syscall.Kill(p.PID(), syscall.SIGSTOP))
	defer func() { Check(p.tb, syscall.Kill(p.PID(), syscall.SIGCONT)) }()
	action()
}

// Terminate sends SIGTERM, and fails the test unless the exit status is 0.
func (p *Provider) Terminate() {
	p.tb.Helper()
	ctx, cancel := context.WithTimeout(p.tb.Context(), Timeout)
	defer cancel()
	if err := p.Process().Terminate(ctx); err != nil {
		p.tb.Fatalf("The provider did not end cleanly: %v\n%s", err, logTail(p.Provider))
	}
}
