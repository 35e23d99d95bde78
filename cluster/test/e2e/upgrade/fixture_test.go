package upgrade

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// A fixture is a control plane with a release's CRDs, every backend, and two providers that have not started yet.
type fixture struct {
	*framework.Env

	t *testing.T
	// released runs the release's binary, and current runs today's.
	released, current *framework.Provider

	// target is the bundle's cluster, the vcluster host, and the API server behind every other cluster but the Shoot.
	target  *framework.Cluster
	garden  *framework.Project
	rancher *rancher.Server
	// The providers call Rancher as rancherUser, and the test as rancherAdmin.
	rancherUser, rancherAdmin *rancher.User
	// cliLog is a file with a line for each run of vcluster or helm.
	cliLog string

	// secretValue goes into every Secret of values, and must appear in no log, event or status.
	secretValue string
	// rotatedToken is the credential that the ExternalCluster's edit switches to.
	rotatedToken string
	// hostNamespace is the namespace that the release chose for the VCluster.
	hostNamespace string
}

func newFixture(t *testing.T, releasedBinary string) *fixture {
	t.Helper()
	f := &fixture{Env: framework.Bare(t), t: t, cliLog: filepath.Join(t.TempDir(), "cli.log")}
	f.startControlPlane(releasedBinary)
	f.startBackends()
	f.secretValue = f.Canary()

	helm, err := tools.Path(t.Context(), "helm")
	framework.Check(t, err)
	vcluster, err := standin.BuildCLI(t.Context())
	framework.Check(t, err)
	options := stack.ProviderOptions{Flags: []string{"--vcluster-binary=" + f.logRuns(vcluster), "--helm-binary=" + f.logRuns(helm)}}
	f.released, f.current = f.NewProvider(options), f.NewProvider(options)
	f.released.Spec.Path = releasedBinary
	return f
}

// startControlPlane starts a cluster with the CRDs that the release's binary prints.
func (f *fixture) startControlPlane(releasedBinary string) {
	text, err := exec.CommandContext(f.t.Context(), releasedBinary, "crds").Output()
	framework.Check(f.t, err)
	crds, err := stack.Parse(string(text))
	framework.Check(f.t, err)
	controlPlane, err := f.Stack.StartCluster(f.t.Context(), stack.ClusterOptions{
		Name:    "control-plane",
		Prepare: func(ctx context.Context, c *stack.Cluster) error { return c.InstallCRDs(ctx, crds...) },
	})
	framework.Check(f.t, err)
	f.t.Cleanup(controlPlane.Stop)
	f.On(controlPlane)
}

// startBackends starts the target cluster, the garden and Rancher, and creates the ProviderConfig for them.
func (f *fixture) startBackends() {
	f.target = f.NewCluster(stack.ClusterOptions{Name: "target", Controllers: kubelet.Controllers()})
	_, err := kubelet.Start(f.t.Context(), f.target.Cluster, f.target.Cluster)
	framework.Check(f.t, err)

	f.garden = f.NewProject()

	f.rancher, err = rancher.Start(rancher.Options{Kubernetes: f.target.Config()})
	framework.Check(f.t, err)
	f.t.Cleanup(f.rancher.Close)
	f.rancherUser, f.rancherAdmin = f.rancher.AddUser(rancher.Standard), f.rancher.AddUser(rancher.Admin)
	f.rancher.AddNodeTemplate(f.rancherUser, "medium")

	f.PutSecret("garden", "kubeconfig", f.garden.Member.Kubeconfig)
	f.PutSecret("rancher", "token", []byte(f.rancherUser.Token))
	f.Applyf(`
kind: ProviderConfig
metadata: {name: default}
spec:
  gardener: {credentials: {secretRef: {name: garden}}}
  rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: rancher}}}
  argoCD: {namespace: %s}
`, f.rancher.URL, f.rancher.CA, f.Namespace)
}

// logRuns returns the path of a script that adds a line to cliLog and then runs the program.
func (f *fixture) logRuns(program string) string {
	name := filepath.Base(program)
	script := filepath.Join(filepath.Dir(f.cliLog), name)
	text := fmt.Sprintf("#!/bin/sh\necho \"%s $1\" >>'%s'\nexec '%s' \"$@\"\n", name, f.cliLog, program)
	framework.Check(f.t, os.WriteFile(script, []byte(text), 0o700))
	return script
}
