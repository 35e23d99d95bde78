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
	cli "github.com/providerclusters/provider-clusters/internal/clients/vcluster"
	"github.com/providerclusters/provider-clusters/internal/controller/setup"
	"github.com/providerclusters/provider-clusters/internal/providerconfig"
	"github.com/providerclusters/provider-clusters/internal/reference"
)

// A pass may resume, upgrade and pause.
const passTimeout = 3*cli.DefaultTimeout + time.Minute

// A controller holds what all VClusters share.
type controller struct {
	cli     *cli.CLI
	queue   queue
	configs providerconfig.Loader
	options setup.Options
	// inControlPlane says that the provider is a pod of the cluster that InjectedIdentity leads to.
	inControlPlane bool
}

// Setup adds the VCluster controller.
func Setup(ctx context.Context, env *setup.Environment) error {
	ownCluster := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	c := &controller{
		cli:     cli.NewCLI(cli.Options{Binary: env.Options.VClusterBinary, Helm: env.Options.HelmBinary}),
		configs: env.Configs, options: env.Options, inControlPlane: env.Manager.GetConfig().Host == ownCluster,
	}
	go cli.Sweep(ctx)
	return setup.Add(ctx, env, setup.Kind[*v1alpha1.VCluster]{
		Name: v1alpha1.VClusterKind, Timeout: passTimeout, Hooks: reference.Hooks{Route: c.route},
		Connect: func(_ context.Context, pass *setup.Pass, vc *v1alpha1.VCluster) (setup.External, error) {
			return &external{controller: c, pass: pass, vc: vc, memory: setup.Memory[memory](pass)}, nil
		},
	})
}
