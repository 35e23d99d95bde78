package shoot

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/client-go/dynamic"

	"github.com/providerclusters/provider-clusters/internal/credentials"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A project is one reconcile's access to a Gardener project. All Shoots with the same credential share its connection and watches.
type project struct {
	*gardener.Client

	scope     *reconciler.Scope
	config    *credentials.Config
	garden    *remote.Cluster
	namespace string
	shoots    *remote.Watch[shootJSON]
}

// openProject resolves the resource's provider config. It sends no request to the garden.
func openProject(ctx context.Context, scope *reconciler.Scope) (*project, error) {
	config, err := scope.Config(ctx)
	if err != nil {
		return nil, err
	}
	gardenerConfig, err := config.Gardener(ctx)
	if err != nil {
		return nil, err
	}
	garden, err := scope.Remote.Connect(gardenerConfig.Access)
	if err != nil {
		return nil, err
	}
	p := &project{scope: scope, config: config, garden: garden, namespace: gardenerConfig.Namespace}
	restConfig := garden.Config()
	restConfig.WarningHandlerWithContext = p
	client, err := dynamic.NewForConfigAndClient(restConfig, garden.HTTPClient())
	p.Client = gardener.New(client, p.namespace, plan.FieldManager)
	return p, errors.Wrap(err, "cannot set up a client for the garden")
}

// HandleWarningHeaderWithContext turns Gardener's warnings, such as those about deprecated fields, into events.
func (p *project) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	p.scope.Warn("GardenerWarning", text)
}
