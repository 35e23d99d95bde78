package garden

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A component is one of Gardener's programs, with its files and addresses.
type component struct {
	garden                   *Garden
	name, dir                string
	serving, health, metrics netip.AddrPort
}

func (g *Garden) newComponent(name string) (*component, error) {
	c := &component{garden: g, name: name}
	var err error
	for _, address := range []*netip.AddrPort{&c.serving, &c.health, &c.metrics} {
		if *address, err = process.ReserveAddress(); err != nil {
			return nil, err
		}
	}
	if c.dir, err = g.stack.NewDir("gardener-" + name); err != nil {
		return nil, err
	}
	pair := g.CA().Server("gardener-apiserver.kube-system.svc")
	return c, stack.WriteFiles(c.dir, map[string][]byte{
		"tls.crt":    pair.Cert,
		"tls.key":    pair.Key,
		"kubeconfig": g.CertKubeconfig(pki.Year, "gardener-"+name, "system:masters", stack.UnauditedGroup),
	})
}

func (c *component) file(name string) string { return filepath.Join(c.dir, name) }

func (c *component) run(ctx context.Context, ready func(context.Context) error, args ...string) error {
	p, err := c.garden.stack.Start(process.Spec{
		Path: c.garden.binary,
		Args: append([]string{c.name}, args...),
		Env:  append(c.garden.stack.ServerEnv(), "KUBECONFIG="+c.file("kubeconfig")),
		Log:  c.file("gardener-" + c.name + ".log"),
	})
	if err != nil {
		return err
	}
	return p.Await(ctx, ready)
}

// runManager starts a controller manager. The config must end inside its
// "server" block, to which this adds the listening addresses.
func (c *component) runManager(ctx context.Context, config string) error {
	config += fmt.Sprintf("  healthProbes: %s\n  metrics: %s\n", listenOn(c.health, ""), listenOn(c.metrics, ""))
	if err := stack.WriteFiles(c.dir, map[string][]byte{"config.yaml": []byte(config)}); err != nil {
		return err
	}
	return c.run(ctx, process.AnswersOK(http.DefaultClient, "http://"+c.health.String()+"/readyz"), "--config="+c.file("config.yaml"))
}

func listenOn(a netip.AddrPort, more string) string {
	return fmt.Sprintf("{bindAddress: %s, port: %d, %s}", a.Addr(), a.Port(), more)
}

func (g *Garden) caBundle() string { return base64.StdEncoding.EncodeToString(g.CA().Cert) }

func (g *Garden) installRoles(ctx context.Context) error {
	roles, err := exec.CommandContext(ctx, g.binary, "roles").Output()
	if err != nil {
		return errors.Wrap(err, "cannot get Gardener's roles")
	}
	return g.Apply(ctx, "", strings.ReplaceAll(string(roles), "\n", "\n---\n"))
}

func (g *Garden) startAPIServer(ctx context.Context) error {
	c, err := g.newComponent("apiserver")
	if err != nil {
		return err
	}
	admin, err := rest.HTTPClientFor(g.Config())
	if err != nil {
		return errors.Wrap(err, "cannot build a client")
	}
	err = c.run(ctx, process.AnswersOK(admin, "https://"+c.serving.String()+"/healthz"), append([]string{
		"--bind-address=" + c.serving.Addr().String(),
		fmt.Sprint("--secure-port=", c.serving.Port()),
		"--etcd-servers=" + g.stack.EtcdURL,
		"--etcd-prefix=/" + filepath.Base(c.dir),
		"--tls-cert-file=" + c.file("tls.crt"),
		"--tls-private-key-file=" + c.file("tls.key"),
		"--cluster-identity=local",
		"--kubeconfig=" + c.file("kubeconfig"),
		"--authentication-kubeconfig=" + c.file("kubeconfig"),
		"--authorization-kubeconfig=" + c.file("kubeconfig"),
		"--profiling=false",
	}, g.options.APIServerFlags...)...)
	if err != nil {
		return err
	}
	return g.registerAPIs(ctx, c.serving.Port())
}

// registerAPIs adds Gardener's API groups to the cluster's aggregation layer, and waits until they are served.
func (g *Garden) registerAPIs(ctx context.Context, port uint16) error {
	apis := []struct{ version, group, kind string }{
		{"v1beta1", "core.gardener.cloud", "Shoot"},
		{"v1", "core.gardener.cloud", "ControllerDeployment"},
		{"v1alpha1", "seedmanagement.gardener.cloud", "ManagedSeed"},
		{"v1alpha1", "operations.gardener.cloud", "Bastion"},
		{"v1alpha1", "security.gardener.cloud", "CredentialsBinding"},
	}
	var text strings.Builder
	text.WriteString("{kind: Service, metadata: {name: gardener-apiserver}, spec: {type: ExternalName, externalName: localhost}}")
	for _, api := range apis {
		fmt.Fprintf(&text, `
---
kind: APIService
metadata: {name: %[1]s.%[2]s}
spec: {version: %[1]s, group: %[2]s, groupPriorityMinimum: 10000, versionPriority: 20, caBundle: %[3]s,
  service: {namespace: kube-system, name: gardener-apiserver, port: %[4]d}}`, api.version, api.group, g.caBundle(), port)
	}
	if err := g.Apply(ctx, "kube-system", text.String()); err != nil {
		return err
	}
	return stack.Retry(ctx, 2*time.Minute, func() error {
		for _, api := range apis {
			if _, err := g.List(ctx, api.kind+"."+api.group, ""); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *Garden) startControllerManager(ctx context.Context) error {
	c, err := g.newComponent("controller-manager")
	if err != nil {
		return err
	}
	return c.runManager(ctx, `apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {qps: 200, burst: 400}
leaderElection: {leaderElect: false}
server:
`)
}

// startAdmissionController turns on the webhook that checks structured authentication.
func (g *Garden) startAdmissionController(ctx context.Context) error {
	c, err := g.newComponent("admission-controller")
	if err != nil {
		return err
	}
	err = c.runManager(ctx, `apiVersion: admissioncontroller.config.gardener.cloud/v1alpha1
kind: AdmissionControllerConfiguration
server:
  webhooks: `+listenOn(c.serving, fmt.Sprintf("tls: {serverCertDir: %q}", c.dir))+"\n")
	if err != nil {
		return err
	}
	return g.Apply(ctx, "", fmt.Sprintf(`
kind: ValidatingWebhookConfiguration
metadata: {name: gardener-admission-controller}
webhooks:
- name: authentication-configuration.gardener.cloud
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  namespaceSelector: {matchLabels: {gardener.cloud/role: project}}
  clientConfig: {url: "https://%s/webhooks/authentication-configuration", caBundle: %s}
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: [core.gardener.cloud], apiVersions: [v1beta1], resources: [shoots]}
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}
`, c.serving, g.caBundle()))
}
