package framework

import (
	"context"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

var sharedGarden = Shared(func(ctx context.Context, s *stack.Stack) (*garden.Garden, error) {
	return garden.Start(ctx, s, suite.options.Garden)
})

// A Project is a test's own project in the shared garden. Its embedded Cluster
// is a garden operator's view of the project's namespace.
type Project struct {
	*Cluster

	Garden *garden.Garden
	// Member has the project's name and the kubeconfigs of its service accounts.
	Member *garden.Project
}

// NewProject creates a project, whose name has six characters.
func (e *Env) NewProject() *Project {
	e.tb.Helper()
	g := sharedGarden(e.tb)
	p, err := g.NewProject(e.tb.Context(), "p"+Random(5))
	Check(e.tb, err)
	return &Project{Cluster: Bind(e.tb, g.Cluster, p.Namespace), Garden: g, Member: p}
}

// UseGarden creates a ProviderConfig, and a Secret of the same name with the kubeconfig.
// Resources select it with "providerConfigRef: {kind: ProviderConfig, name: ...}".
func (e *Env) UseGarden(name string, kubeconfig []byte) {
	e.tb.Helper()
	e.PutSecret(name, "kubeconfig", kubeconfig)
	e.Applyf(`{kind: ProviderConfig, metadata: {name: %[1]s},
  spec: {gardener: {credentials: {secretRef: {name: %[1]s, key: kubeconfig}}}}}`, name)
}

// Shoot returns the gardenlet stand-in's controls for a Shoot, which need not exist yet.
func (p *Project) Shoot(name string) *garden.Simulation {
	return p.Garden.Gardenlet.Shoot(p.Namespace, name)
}

// ShootCluster returns a view of a Shoot's running cluster, and creates the namespace on it.
func (p *Project) ShootCluster(name, namespace string) *Cluster {
	p.tb.Helper()
	c := p.Shoot(name).Cluster()
	if c == nil {
		p.tb.Fatalf("Shoot %s has no cluster", name)
	}
	return Bind(p.tb, c, namespace)
}
