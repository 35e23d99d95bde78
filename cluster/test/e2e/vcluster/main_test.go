// Package vcluster tests VCluster with real API servers, real helm and the
// provider's binary. The CLI is the one in VCLUSTER_BIN, or else the stand-in.
// The kubelet is always the stand-in, so no container runs.
package vcluster

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
)

// secretEnvVar is in the provider's environment, and must not reach the CLI.
const secretEnvVar = "CLOUD_SECRET_KEY"

// programs is filled before any test runs.
var programs struct {
	vcluster, helm string
	version        string
	description    string
	chartRoot      string
}

// egressProxy is the HTTP proxy of every program under test. It records and refuses every request.
var egressProxy struct {
	sync.Mutex

	url      string
	attempts []string
}

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{
		Shards: true, Setup: setup,
		Target: stack.ClusterOptions{Controllers: kubelet.Controllers()},
		Garden: garden.Options{Controllers: kubelet.Controllers()},
	})
}

func setup(ctx context.Context, s *stack.Stack, o *framework.Options) error {
	// A provider runs three CLI commands at once, so more parallel tests would only wait in its queue until they time out.
	if err := flag.Set("test.parallel", "4"); err != nil {
		return err
	}
	egressProxy.url = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		egressProxy.Lock()
		defer egressProxy.Unlock()
		egressProxy.attempts = append(egressProxy.attempts, r.Host)
		http.Error(w, "tests stay on loopback", http.StatusForbidden)
	})).URL
	if err := findPrograms(ctx); err != nil {
		return err
	}
	fmt.Println("Running against", programs.description)

	var err error
	if programs.chartRoot, err = s.NewDir("charts"); err != nil {
		return err
	}
	o.Provider.Flags = []string{"--vcluster-binary=" + programs.vcluster, "--helm-binary=" + programs.helm, "--chart-root=" + programs.chartRoot}
	o.Provider.Env = append(proxyEnv(), secretEnvVar+"=private")
	return nil
}

func proxyEnv() []string {
	return []string{"HTTPS_PROXY=" + egressProxy.url, "HTTP_PROXY=" + egressProxy.url}
}

func findPrograms(ctx context.Context) (err error) {
	if programs.helm, err = tools.Path(ctx, "helm"); err != nil {
		return err
	}
	if programs.vcluster, err = standin.ChooseCLI(ctx); err != nil {
		return err
	}
	which := "the STAND-IN (VCLUSTER_BIN is not set) for the vcluster CLI"
	if standin.HasRealCLI() {
		which = "the real vcluster CLI"
	}
	version, err := cli.NewCLI(cli.Options{Binary: programs.vcluster, Helm: programs.helm}).Version(ctx)
	if err != nil {
		return err
	}
	programs.version = version.String()
	programs.description = fmt.Sprintf("%s %s, with real helm", which, version)
	return nil
}

// wantNoEgress fails the test if a program has tried to reach another machine,
// for example for telemetry, an update check or a download.
func wantNoEgress(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		egressProxy.Lock()
		defer egressProxy.Unlock()
		if len(egressProxy.attempts) > 0 {
			t.Errorf("A program tried to reach %v", egressProxy.attempts)
		}
	})
}

// A node is the stand-in kubelet of the shared host. inside is the one API server that stands
// in for all its virtual clusters. It is started only by the tests that connect to it.
type node struct {
	*kubelet.Kubelet

	inside *stack.Cluster
}

var sharedNode struct {
	sync.Once
	node

	err error
}

// newHost returns the shared host, with a namespace for the test.
func newHost(t *testing.T, e *framework.Env) (*framework.Cluster, node) {
	t.Helper()
	wantNoEgress(t)
	host, n := e.Target(), &sharedNode
	n.Do(func() {
		if n.inside, n.err = e.Stack.NewCluster(stack.ClusterOptions{Name: "inside", NoControllers: true}); n.err == nil {
			n.Kubelet, n.err = kubelet.Start(context.Background(), host.Cluster, n.inside)
		}
	})
	framework.Check(t, n.err)
	return host, n.node
}
