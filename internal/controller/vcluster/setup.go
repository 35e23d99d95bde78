// Package vcluster reconciles VClusters. It changes or deletes only a release
// that carries the resource's mark or was given to it to import, and decides
// each write on a live read. At rest it starts no process and asks the host nothing.
package vcluster

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
)

// A scope may resume, upgrade and pause.
const reconcileTimeout = 3*cli.DefaultTimeout + time.Minute

// A controller holds what all VClusters share.
type controller struct {
	cli     *cli.CLI
	queue   queue
	configs credentials.Loader
	options reconciler.Options
	// inControlPlane says that the provider is a pod of the cluster that InjectedIdentity leads to.
	inControlPlane bool
}

// Setup adds the VCluster controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	ownCluster := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	c := &controller{
		cli:     cli.NewCLI(cli.Options{Binary: env.Options.VClusterBinary, Helm: env.Options.HelmBinary}),
		configs: env.Configs, options: env.Options, inControlPlane: env.Manager.GetConfig().Host == ownCluster,
	}
	go cli.CleanUpWorkspaces(ctx)
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.VCluster]{
		Name: v1alpha1.VClusterKind, Timeout: reconcileTimeout, Hooks: clusterref.Hooks{Route: c.route},
		Connect: func(_ context.Context, scope *reconciler.Scope, vc *v1alpha1.VCluster) (reconciler.External, error) {
			return &external{controller: c, scope: scope, vc: vc, memory: reconciler.Memory[memory](scope)}, nil
		},
	})
}
