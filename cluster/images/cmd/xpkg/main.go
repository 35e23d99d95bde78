// Command xpkg builds and publishes the Crossplane package, for make package and
// make push. Relative paths start at the top of the checkout.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/providerclusters/provider-clusters/cluster/images/xpkg"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

type cli struct {
	Version string `env:"VERSION" help:"The package's version and tag, such as v1.2.3." required:""`
	Dist    string `default:"dist" env:"DIST" help:"The folder for the packages."`

	Build buildCommand `cmd:"" help:"Build the runtime image and the package."`
	Push  pushCommand  `cmd:"" help:"Publish the packages that have been built."`
}

type buildCommand struct {
	Arch           string   `default:"${arch}" env:"ARCH" help:"amd64 or arm64."`
	Without        []string `env:"WITHOUT" help:"Programs to leave out: vcluster, helm or both."`
	VclusterBin    string   `env:"VCLUSTER_BIN" help:"A vcluster binary to use instead of the release."`
	HelmBin        string   `env:"HELM_BIN" help:"A helm binary to use instead of the release."`
	VclusterMirror string   `env:"VCLUSTER_MIRROR" help:"The URL of a folder with vcluster's release and checksums."`
	HelmMirror     string   `env:"HELM_MIRROR" help:"The URL of a folder with helm's release and checksum."`
}

func (c buildCommand) Run(ctx context.Context, release xpkg.Release) error {
	err := release.Build(ctx, xpkg.Options{
		Arch:     c.Arch,
		Without:  c.Without,
		VCluster: xpkg.Source{Path: c.VclusterBin, Mirror: c.VclusterMirror},
		Helm:     xpkg.Source{Path: c.HelmBin, Mirror: c.HelmMirror},
	})
	if err == nil {
		fmt.Println("Built", release.Package(c.Arch))
	}
	return err
}

type pushCommand struct {
	Repository string `env:"REPOSITORY" help:"Where to publish, such as registry.example.com/acme/provider-clusters."`
}

func (c pushCommand) Run(ctx context.Context, release xpkg.Release) error {
	architectures, err := release.Push(ctx, c.Repository)
	if err == nil {
		fmt.Printf("Pushed %s:%s for %s\n", c.Repository, release.Version, strings.Join(architectures, " and "))
	}
	return err
}

func main() {
	var c cli
	command := kong.Parse(&c, kong.Vars{"arch": runtime.GOARCH})
	command.FatalIfErrorf(run(command, c))
}

func run(command *kong.Context, c cli) error {
	root, err := tools.Root()
	if err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	dist, err := filepath.Abs(c.Dist)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(xpkg.Release{Version: c.Version, Dir: dist})
}
