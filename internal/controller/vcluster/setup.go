// Package vcluster reconciles VClusters. It turns the resource into a plan.Request, runs the resulting
// plan with the packages under internal/vcluster, and reports the host's state in the status.
//
// It changes or deletes only a release that carries the resource's owner mark, or that the resource was
// asked to import. Every write is decided on a live read of the host. While nothing changes, it starts
// no process and answers from its cache.
package vcluster

import (
	"context"
	"net"
	"os"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
	"github.com/providerclusters/provider-clusters/internal/vcluster/plan"
)

// One reconcile may run three commands: resume, upgrade and pause.
const reconcileTimeout = 3*cli.DefaultTimeout + time.Minute

// A controller holds what all VClusters share.
type controller struct {
	cli     *cli.CLI
	queue   cli.Queue
	charts  cli.ChartCache
	configs credentials.Loader
	options reconciler.Options
	// runsInControlPlane says that the provider is a pod in the control plane, which is the host of a
	// config with InjectedIdentity. The provider can then dial that host's Services directly.
	runsInControlPlane bool
}

// Setup adds the VCluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	ownCluster := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	c := &controller{
		cli:     cli.NewCLI(cli.Options{Binary: env.Options.VClusterBinary, Helm: env.Options.HelmBinary}),
		configs: env.Configs, options: env.Options, runsInControlPlane: env.Manager.GetConfig().Host == ownCluster,
	}
	go cli.CleanUpWorkspaces(ctx)
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.VCluster]{
		Name: v1alpha1.VClusterKind, Timeout: reconcileTimeout, Hooks: clusterref.Hooks{Route: c.route},
		Connect: func(_ context.Context, scope *reconciler.Scope, vc *v1alpha1.VCluster) (reconciler.External, error) {
			return &external{controller: c, scope: scope, vc: vc, cache: reconciler.State[resourceState](scope)}, nil
		},
	})
}

// An external is one reconcile of one VCluster.
type external struct {
	*controller

	scope *reconciler.Scope
	vc    *v1alpha1.VCluster
	cache *resourceState

	// Observe sets these, and Create, Update and Delete use them.
	location     releaseLocation
	hostIdentity remote.Identity
	host         host.Client
}

// A resourceState is what the controller keeps in memory about one VCluster between reconciles.
type resourceState struct {
	// api is a client on the connection in cluster.
	cluster *remote.Cluster
	api     client.Client

	// state is the last state read from the host. It is reused while the watches still show
	// versions, for up to maxStateAge after readAt. A zero readAt forces the next read.
	state    *host.State
	versions string
	readAt   time.Time
	// holding counts state against the namespace's budget.
	holding *answer.Holding

	retry plan.RetryState
}
