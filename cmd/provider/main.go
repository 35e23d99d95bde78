// Command provider runs the controllers of provider-clusters against a control plane. It can also
// print the CRDs, and render a ManifestBundle from files.
//
// The same executable serves as the child process that renders templates. That mode starts
// before main; see internal/bundle/render/child.go.
package main

import (
	"github.com/alecthomas/kong"

	"github.com/providerclusters/provider-clusters/internal/version"
)

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Run    runCommand    `cmd:"" default:"withargs" help:"Run the controllers. This is the default command."`
	CRDs   crdsCommand   `cmd:"" name:"crds" help:"Print the CRDs, for kubectl apply --server-side."`
	Render renderCommand `cmd:"" help:"Print a ManifestBundle's objects from files, with no cluster."`
}

func main() {
	command := kong.Parse(&commandLine{},
		kong.Name("provider"),
		kong.Description("A Crossplane provider for Kubernetes clusters, their kubeconfigs and what runs on them."),
		kong.Vars{"version": version.String()},
	)
	command.FatalIfErrorf(command.Run())
}
