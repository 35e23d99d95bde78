package garden

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Project has a CredentialsBinding and a SecretBinding named after each cloud,
// and two service accounts with the roles that Gardener gives its members.
type Project struct {
	Name, Namespace string
	// Kubeconfig is for the account "robot", which has the role admin. ViewerKubeconfig is
	// for the account "viewer". Their contexts have the project's namespace.
	Kubeconfig, ViewerKubeconfig []byte
}

const projectText = `
kind: Namespace
metadata: {name: %[2]s, labels: {gardener.cloud/role: project, project.gardener.cloud/name: %[1]s}}
---
kind: Project
metadata: {name: %[1]s}
spec:
  namespace: %[2]s
  members:
  - {kind: ServiceAccount, namespace: %[2]s, name: robot, role: admin}
  - {kind: ServiceAccount, namespace: %[2]s, name: viewer, role: viewer}
`

const bindingsText = `
kind: Secret
metadata: {name: %[1]s}
stringData: {unused: "true"}
---
kind: CredentialsBinding
metadata: {name: %[1]s}
provider: {type: %[1]s}
credentialsRef: {apiVersion: v1, kind: Secret, namespace: %[2]s, name: %[1]s}
---
kind: SecretBinding
metadata: {name: %[1]s}
provider: {type: %[1]s}
secretRef: {namespace: %[2]s, name: %[1]s}
`

const probeShootText = `
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: probe, namespace: %s}
spec:
  region: europe-west1
  cloudProfile: {name: gcp}
  credentialsBindingName: gcp
  networking: {type: calico, nodes: 10.250.0.0/16}
  provider: {type: gcp, workers: [{name: cpu, minimum: 1, maximum: 1, machine: {type: n2-standard-2}}]}
`

// NewProject creates a project, whose name has at most 10 characters, and waits
// until its account can create a Shoot.
func (g *Garden) NewProject(ctx context.Context, name string) (*Project, error) {
	p := &Project{Name: name, Namespace: "garden-" + name}
	text := fmt.Sprintf(projectText, p.Name, p.Namespace)
	for _, cloud := range []string{"aws", "azure", "gcp"} {
		text += "---" + fmt.Sprintf(bindingsText, cloud, p.Namespace)
	}
	err := g.applyWithRetry(ctx, p.Namespace, text)
	if err != nil {
		return nil, err
	}
	if p.Kubeconfig, err = g.ServiceAccountKubeconfig(ctx, p.Namespace, "robot"); err != nil {
		return nil, err
	}
	if p.ViewerKubeconfig, err = g.ServiceAccountKubeconfig(ctx, p.Namespace, "viewer"); err != nil {
		return nil, err
	}
	return p, errors.Wrapf(g.awaitAccess(ctx, p), "cannot use project %s", name)
}

func (g *Garden) awaitAccess(ctx context.Context, p *Project) error {
	config, err := clientcmd.RESTConfigFromKubeConfig(p.Kubeconfig)
	if err != nil {
		return err
	}
	config.UserAgent, config.WarningHandler = stack.UserAgent, g.Config().WarningHandler
	robot, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	shoot, err := stack.Parse(fmt.Sprintf(probeShootText, p.Namespace))
	if err != nil {
		return err
	}
	create := authorizationv1.ResourceAttributes{Namespace: p.Namespace, Verb: "create", Group: "core.gardener.cloud", Resource: "shoots"}
	// Gardener caches a denial for several seconds, so check that the roles are bound before asking it.
	return stack.Retry(ctx, 2*time.Minute, func() error {
		if err := g.Can(ctx, "system:serviceaccount:"+p.Namespace+":robot", create); err != nil {
			return err
		}
		return robot.Create(ctx, shoot[0], client.DryRunAll)
	})
}
