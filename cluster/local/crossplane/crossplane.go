// Package crossplane runs real Crossplane on a cluster of the local stack: core,
// its RBAC manager and function-patch-and-transform, as processes on loopback
// with the service accounts and roles of Crossplane's own chart. Only the
// kubelet is a stand-in; see Pod.
package crossplane

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// Namespace is where Crossplane and its providers run.
const Namespace = "crossplane-system"

const (
	serverSecret = "crossplane-tls-server"
	clientSecret = "crossplane-tls-client"
	startTimeout = 3 * time.Minute
)

// A ControlPlane is a cluster with Crossplane, and no provider yet.
type ControlPlane struct {
	*stack.Cluster

	stack   *stack.Stack
	files   tools.CrossplaneFiles
	coreDir string
}

// Start returns a control plane that is ready for packages and compositions.
// Its cluster runs the given controllers besides the default ones.
func Start(ctx context.Context, s *stack.Stack, controllers ...string) (*ControlPlane, error) {
	files, err := tools.Crossplane(ctx)
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{stack: s, files: files}
	if c.Cluster, err = s.StartCluster(ctx, stack.ClusterOptions{Name: "crossplane", Controllers: controllers}); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{c.installChart, c.initialize, c.startCore, c.startRBACManager, c.startFunction} {
		if err := step(ctx); err != nil {
			return nil, errors.Wrap(err, "cannot start Crossplane")
		}
	}
	return c, nil
}

func (c *ControlPlane) installChart(ctx context.Context) error {
	rendered, err := c.stack.Run(ctx, c.Kubeconfig(), "helm", "template", "crossplane", c.files.Chart, "--namespace", Namespace)
	if err != nil {
		return err
	}
	// Only the chart's accounts and roles matter here: the cluster has no node to run its Deployments.
	return c.Apply(ctx, Namespace, "{kind: Namespace, metadata: {name: "+Namespace+"}}\n---\n"+rendered)
}

// accountDir returns a new folder with a kubeconfig for one of Crossplane's service accounts.
func (c *ControlPlane) accountDir(ctx context.Context, account string) (string, error) {
	kubeconfig, err := c.ServiceAccountKubeconfig(ctx, Namespace, account)
	if err != nil {
		return "", err
	}
	dir, err := c.stack.NewDir(account)
	if err != nil {
		return "", err
	}
	return dir, stack.WriteFiles(dir, map[string][]byte{"kubeconfig": kubeconfig})
}

func coreEnv(dir string) []string {
	return append(stack.DefaultServerEnv(), "HOME="+dir, "KUBECONFIG="+filepath.Join(dir, "kubeconfig"),
		"TLS_CA_SECRET_NAME=crossplane-root-ca", "TLS_SERVER_SECRET_NAME="+serverSecret, "TLS_CLIENT_SECRET_NAME="+clientSecret)
}

// initialize does the work of core's init container. The service name makes the
// server certificate valid for localhost.
func (c *ControlPlane) initialize(ctx context.Context) (err error) {
	if c.coreDir, err = c.accountDir(ctx, "crossplane"); err != nil {
		return err
	}
	// The command fails until Crossplane's ClusterRoles are aggregated and the CRDs that it installs are served.
	return stack.Retry(ctx, startTimeout, func() error {
		cmd := exec.CommandContext(ctx, c.files.Core, "core", "init", "--activation=*")
		cmd.Env = append(coreEnv(c.coreDir), "CRDS_PATH="+c.files.CRDs, "WEBHOOK_CONFIGS_PATH="+c.files.Webhooks,
			"WEBHOOK_SERVICE_NAME=localhost", "WEBHOOK_SERVICE_NAMESPACE="+Namespace, "WEBHOOK_SERVICE_PORT=9443")
		out, err := cmd.CombinedOutput()
		return errors.Wrapf(err, "cannot initialize core: %s", out)
	})
}

// mountSecret returns a new folder with the files of a Secret.
func (c *ControlPlane) mountSecret(ctx context.Context, name string) (string, error) {
	var secret corev1.Secret
	if err := c.Client().Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &secret); err != nil {
		return "", errors.Wrapf(err, "cannot get Secret %s", name)
	}
	dir, err := c.stack.NewDir(name)
	if err != nil {
		return "", err
	}
	return dir, stack.WriteFiles(dir, secret.Data)
}

func (c *ControlPlane) startCore(ctx context.Context) error {
	args := []string{"core", "start", "--xpkg-cache-dir=" + c.coreDir, "--package-runtime=Provider=Deployment;Function=External"}
	for flag, secret := range map[string]string{"server": serverSecret, "client": clientSecret} {
		dir, err := c.mountSecret(ctx, secret)
		if err != nil {
			return err
		}
		args = append(args, "--tls-"+flag+"-certs-dir="+dir)
	}
	ports := map[string]uint16{}
	for _, server := range []string{"webhook", "metrics", "health-probe"} {
		address, err := process.ReserveAddress()
		if err != nil {
			return err
		}
		ports[server] = address.Port()
		args = append(args, fmt.Sprintf("--%s-port=%d", server, address.Port()))
	}
	hook := fmt.Sprintf(`{"webhooks": [{"name": "nousages.protection.crossplane.io",
		"clientConfig": {"service": null, "url": "https://localhost:%d/validate-no-usages"}}]}`, ports["webhook"])
	_, err := c.stack.Run(ctx, c.Kubeconfig(), "kubectl", "patch", "validatingwebhookconfiguration", "crossplane-no-usages", "--patch="+hook)
	if err != nil {
		return err
	}
	core, err := c.stack.Start(process.Spec{Path: c.files.Core, Args: args, Env: coreEnv(c.coreDir), Log: filepath.Join(c.coreDir, "crossplane.log")})
	if err != nil {
		return err
	}
	return core.Await(ctx, process.AnswersOK(http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d/readyz", ports["health-probe"])))
}

func (c *ControlPlane) startRBACManager(ctx context.Context) error {
	dir, err := c.accountDir(ctx, "rbac-manager")
	if err != nil {
		return err
	}
	_, err = c.stack.Start(process.Spec{
		Path: c.files.Core,
		Args: []string{"rbac", "start", "--provider-clusterrole=crossplane:allowed-provider-permissions"},
		Env:  coreEnv(dir),
		Log:  filepath.Join(dir, "rbac-manager.log"),
	})
	return err
}

// functionRevision is paused, so that core does not try to pull its package.
const functionRevision = `
kind: FunctionRevision
metadata:
  name: function-patch-and-transform
  annotations: {crossplane.io/paused: "true"}
  labels: {pkg.crossplane.io/package: function-patch-and-transform}
spec: {desiredState: Active, revision: 1, image: "127.0.0.1:1/function-patch-and-transform:v0.0.0"}
`

func (c *ControlPlane) startFunction(ctx context.Context) error {
	certs, err := c.mountSecret(ctx, serverSecret)
	if err != nil {
		return err
	}
	address, err := process.ReserveAddress()
	if err != nil {
		return err
	}
	_, err = c.stack.Start(process.Spec{
		Path: c.files.Function,
		Args: []string{"--address=" + address.String(), "--tls-certs-dir=" + certs},
		Log:  filepath.Join(c.coreDir, "function.log"),
	})
	if err != nil {
		return err
	}
	if err := c.Apply(ctx, "", functionRevision); err != nil {
		return err
	}
	status := fmt.Sprintf(`{"status": {"endpoint": "dns:///localhost:%d", "capabilities": ["composition"]}}`, address.Port())
	_, err = c.stack.Run(ctx, c.Kubeconfig(), "kubectl", "patch", "functionrevision", "function-patch-and-transform",
		"--subresource=status", "--type=merge", "--patch="+status)
	return err
}
