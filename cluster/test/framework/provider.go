package framework

import (
	"bufio"
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Provider is a process of the real binary.
type Provider struct {
	*stack.Provider

	tb testing.TB
}

// NewProvider returns a further provider on the control plane, not started
// yet. It is killed when the test ends.
func (e *Env) NewProvider(o stack.ProviderOptions) *Provider {
	e.tb.Helper()
	p, err := e.Stack.NewProvider(e.tb.Context(), e.Cluster.Cluster, withBase(o))
	Check(e.tb, err)
	e.tb.Cleanup(p.Kill)
	return e.adopt(p)
}

// StartProvider starts a provider on an Isolated control plane, and makes it e.Provider.
func (e *Env) StartProvider(flags ...string) *Provider {
	e.tb.Helper()
	e.Provider = e.NewProvider(stack.ProviderOptions{Flags: flags})
	e.Provider.Start()
	return e.Provider
}

// OwnProvider starts a provider on the shared control plane that the test may
// kill, and makes it e.Provider. From then on e.Apply labels managed resources
// for its shard. It needs Options.Shards.
func (e *Env) OwnProvider(flags ...string) *Provider {
	e.tb.Helper()
	if !suite.options.Shards {
		e.tb.Fatal("OwnProvider needs framework.Options{Shards: true}")
	}
	e.shard = e.Namespace
	return e.StartProvider(append([]string{"--watch-selector=" + ShardLabel + "=" + e.shard}, flags...)...)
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

// Terminate sends SIGTERM, and fails the test unless the exit status is 0.
func (p *Provider) Terminate() {
	p.tb.Helper()
	ctx, cancel := context.WithTimeout(p.tb.Context(), Timeout)
	defer cancel()
	if err := p.Process().Terminate(ctx); err != nil {
		p.tb.Fatalf("The provider did not end cleanly: %v\n%s", err, tail(p.Provider))
	}
}

// Metric returns the sum of the samples of a name that have all the labels,
// each written as `kind="Shoot"`.
func (p *Provider) Metric(name string, labels ...string) float64 {
	p.tb.Helper()
	req, err := http.NewRequestWithContext(p.tb.Context(), http.MethodGet, p.MetricsURL+"/metrics", nil)
	Check(p.tb, err)
	resp, err := http.DefaultClient.Do(req)
	Check(p.tb, err)
	defer resp.Body.Close()

	var sum float64
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		line := lines.Text()
		if (strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")) && Contains(line, labels...) == nil {
			value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			Check(p.tb, err)
			sum += value
		}
	}
	Check(p.tb, lines.Err())
	return sum
}
