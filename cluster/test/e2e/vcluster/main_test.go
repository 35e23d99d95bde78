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
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/chart"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
)

// providersOwnVariable is in the provider's environment, and must not reach the CLI.
const providersOwnVariable = "CLOUD_SECRET_KEY"

// programs is filled before any test runs.
var programs struct {
	vcluster, helm string
	version        string
	description    string
	chartRoot      string
}

// internet is the proxy of every program under test. It lets nothing through.
var internet struct {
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
	// A provider has three turns at the CLI, so more tests at once would only spend their deadlines in its queue.
	if err := flag.Set("test.parallel", "4"); err != nil {
		return err
	}
	internet.url = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		internet.Lock()
		defer internet.Unlock()
		internet.attempts = append(internet.attempts, r.Host)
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
	o.Provider.Env = append(proxyEnv(), providersOwnVariable+"=private")
	return nil
}

func proxyEnv() []string {
	return []string{"HTTPS_PROXY=" + internet.url, "HTTP_PROXY=" + internet.url}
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

// stayOffline fails the test if a program has tried to leave this machine, as
// telemetry, an update check or a download would.
func stayOffline(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		internet.Lock()
		defer internet.Unlock()
		if len(internet.attempts) > 0 {
			t.Errorf("A program tried to reach %v", internet.attempts)
		}
	})
}

// A node is the stand-in kubelet of the shared host, and the API server behind
// all its virtual clusters, which a test that looks inside must start.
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
	stayOffline(t)
	host, n := e.Target(), &sharedNode
	n.Do(func() {
		if n.inside, n.err = e.Stack.NewCluster(stack.ClusterOptions{Name: "inside", NoControllers: true}); n.err == nil {
			n.Kubelet, n.err = kubelet.Start(context.Background(), host.Cluster, n.inside)
		}
	})
	framework.Check(t, n.err)
	return host, n.node
}

// localChart writes the stand-in chart under --chart-root and returns its folder there.
func localChart(t *testing.T, name, version string) string {
	t.Helper()
	dir := "chart-" + framework.Random(8)
	framework.Check(t, chart.Write(filepath.Join(programs.chartRoot, dir), name, version))
	return dir
}

// chartRepository serves the stand-in chart under a name in several versions, and returns its URL.
func chartRepository(t *testing.T, host *framework.Cluster, name string, versions ...string) string {
	t.Helper()
	dir := t.TempDir()
	args := []string{"package", "--destination", dir}
	for _, version := range versions {
		args = append(args, filepath.Join(programs.chartRoot, localChart(t, name, version)))
	}
	host.Helm(args...)
	host.Helm("repo", "index", dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

// otherChart writes a chart that is no virtual cluster and holds the ConfigMap "precious".
func otherChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	framework.Check(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	framework.Check(t, stack.WriteFiles(dir, map[string][]byte{
		"Chart.yaml":       []byte("{apiVersion: v2, name: shop, version: 1.0.0}"),
		"templates/a.yaml": []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: precious}}"),
	}))
	return dir
}
