package framework

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// ShardLabel names the provider that a resource belongs to; see Env.OwnProvider.
const ShardLabel = "e2e.example.org/shard"

// An Env is one test's view of the stack. Its embedded Cluster is the control plane.
type Env struct {
	*Cluster

	// Stack is shared by the package's tests.
	Stack *stack.Stack
	// Provider serves this test's resources. Stop only one that is the test's own.
	Provider *Provider

	mu        sync.Mutex
	providers []*stack.Provider
	secrets   []string
}

// New gives the test a namespace on the shared control plane and provider.
func New(tb testing.TB) *Env {
	tb.Helper()
	e := Bare(tb)
	shared := sharedControlPlane(tb)
	e.Cluster = Bind(tb, shared.cluster, e.Namespace)
	e.Provider = e.adopt(shared.provider)
	tb.Cleanup(func() {
		if !shared.provider.Process().Running() {
			tb.Errorf("The shared provider has ended:\n%s", tail(shared.provider))
		}
		e.finish()
	})
	return e
}

// Isolated gives the test a control plane of its own, with the CRDs and no
// provider yet. It costs several seconds of processor time.
func Isolated(tb testing.TB) *Env {
	tb.Helper()
	e := Bare(tb)
	c, err := e.Stack.StartControlPlane(tb.Context())
	Check(tb, err)
	tb.Cleanup(c.Stop)
	return e.On(c)
}

// Bare gives the test the stack and a namespace's name, but no control plane.
func Bare(tb testing.TB) *Env {
	tb.Helper()
	if suite.stack == nil {
		tb.Fatal("The package's TestMain must call framework.Main")
	}
	start := time.Now()
	tb.Cleanup(func() {
		if !tb.Failed() {
			return
		}
		if errs := standinlog.Since(start); errs != "" {
			tb.Logf("Errors of stand-ins while this test ran, which may belong to parallel tests:\n%s", errs)
		}
	})
	return &Env{Stack: suite.stack, Cluster: &Cluster{tb: tb, Namespace: namespaceFor(tb)}}
}

// On makes c the control plane of a Bare Env.
func (e *Env) On(c *stack.Cluster) *Env {
	e.tb.Helper()
	e.Cluster = Bind(e.tb, c, e.Namespace)
	e.tb.Cleanup(e.finish)
	return e
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func namespaceFor(tb testing.TB) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(tb.Name(), "Test")), "-")
	return strings.TrimLeft(strings.TrimRight(name[:min(len(name), 16)], "-")+"-"+Random(5), "-")
}

// Random returns up to 26 random lower-case letters and digits.
func Random(n int) string { return strings.ToLower(rand.Text()[:n]) }

// Target returns the shared workload cluster, with the test's namespace on it.
func (e *Env) Target() *Cluster {
	e.tb.Helper()
	return Bind(e.tb, sharedTarget(e.tb), e.Namespace)
}

// NewCluster starts a workload cluster that the test may stop or replace, with
// the test's namespace on it. It costs several seconds of processor time.
func (e *Env) NewCluster(o stack.ClusterOptions) *Cluster {
	e.tb.Helper()
	c, err := e.Stack.StartCluster(e.tb.Context(), o)
	Check(e.tb, err)
	e.tb.Cleanup(c.Stop)
	return Bind(e.tb, c, e.Namespace)
}

// A Proxy is a fault proxy in front of a cluster.
type Proxy struct {
	*faultproxy.Proxy

	// Kubeconfig is an administrator's, by way of the proxy.
	Kubeconfig []byte
}

// Proxy starts a fault proxy in front of the cluster. It has an address and a
// CA of its own, so it also makes one API server look like many.
func (c *Cluster) Proxy() *Proxy {
	c.tb.Helper()
	p, err := faultproxy.Start(c.URL(), c.CA().Cert)
	Check(c.tb, err)
	c.tb.Cleanup(p.Close)
	kubeconfig, err := p.Front(c.TokenKubeconfig(c.AdminToken()))
	Check(c.tb, err)
	return &Proxy{Proxy: p, Kubeconfig: kubeconfig}
}

func (e *Env) adopt(p *stack.Provider) *Provider {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.providers = append(e.providers, p)
	return &Provider{Provider: p, tb: e.tb}
}

// finish runs the checks that end every test. After a failure, it also logs the state of the test's resources.
func (e *Env) finish() {
	for _, p := range e.allProviders() {
		if err := suite.logs.check(p); err != nil {
			e.tb.Error(err)
		}
	}
	e.mu.Lock()
	secrets := slices.Clone(e.secrets)
	e.mu.Unlock()
	if len(secrets) > 0 {
		e.NoLeak(secrets...)
	}
	if e.tb.Failed() {
		e.tb.Log(e.describe())
	}
}
