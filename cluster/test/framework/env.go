package framework

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// ShardLabel assigns a resource to one test's provider; see Env.OwnProvider.
const ShardLabel = "e2e.example.org/shard"

// An Env is one test's view of the stack. Its embedded Cluster is the control plane.
type Env struct {
	*Cluster

	// Stack is shared by the package's tests.
	Stack *stack.Stack
	// Provider serves this test's resources. Do not stop it unless the test started it.
	Provider *Provider

	usesTarget atomic.Bool

	mu        sync.Mutex
	providers []*stack.Provider
	secrets   []string
}

// New gives the test a namespace on the shared control plane and provider. Its resources are removed when it has passed.
func New(tb testing.TB) *Env {
	tb.Helper()
	e := Bare(tb)
	shared := sharedControlPlane(tb)
	e.Cluster = Bind(tb, shared.cluster, e.Namespace)
	e.shared, e.Provider = true, e.track(shared.provider)
	tb.Cleanup(e.removeCRDs)
	tb.Cleanup(e.removeResources)
	tb.Cleanup(func() {
		if !shared.provider.Process().Running() {
			tb.Errorf("The shared provider has ended:\n%s", logTail(shared.provider))
		}
		e.finish()
	})
	return e
}

// Isolated gives the test its own control plane, with the CRDs and no
// provider yet. It costs several seconds of CPU time.
func Isolated(tb testing.TB) *Env {
	tb.Helper()
	e := Bare(tb)
	c, err := e.Stack.StartControlPlane(tb.Context())
	Check(tb, err)
	tb.Cleanup(c.Stop)
	return e.On(c)
}

// Bare gives the test the stack and a name for its namespace, but no control plane.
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

// On sets the control plane of an Env from Bare, and creates the test's namespace there.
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

// Target returns the shared target cluster, with the test's namespace on it.
func (e *Env) Target() *Cluster {
	e.tb.Helper()
	e.usesTarget.Store(true)
	return Bind(e.tb, sharedTarget(e.tb), e.Namespace)
}

// NewCluster starts a target cluster that the test may stop or replace, with
// the test's namespace on it. It costs several seconds of CPU time.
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

	// Kubeconfig connects as an administrator through the proxy.
	Kubeconfig []byte
}

// Proxy starts a fault proxy in front of the cluster. Each proxy has its own address and
// CA, so several proxies make one API server look like several clusters.
func (c *Cluster) Proxy() *Proxy {
	c.tb.Helper()
	p, err := faultproxy.Start(c.URL(), c.CA().Cert)
	Check(c.tb, err)
	c.tb.Cleanup(p.Close)
	kubeconfig, err := p.Front(c.TokenKubeconfig(c.AdminToken()))
	Check(c.tb, err)
	return &Proxy{Proxy: p, Kubeconfig: kubeconfig}
}

// ServeUnder serves the cluster only under a path, as kcp and Rancher do, and changes Kubeconfig to match.
// Faults that were injected earlier still apply, and later ones do not.
func (p *Proxy) ServeUnder(path string) {
	p.Inject(faultproxy.Match{}, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		http.StripPrefix(path, forward).ServeHTTP(w, r)
	})
	p.Kubeconfig = bytes.ReplaceAll(p.Kubeconfig, []byte(p.URL), []byte(p.URL+path))
}

// track adds a provider to those whose logs are checked when the test ends.
func (e *Env) track(p *stack.Provider) *Provider {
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
