// Command provider runs the controllers of provider-clusters against a control plane. It can also
// print the CRDs, render a ManifestBundle from files, and show what bundles and sets have or would change.
//
// The same executable serves as the child process that renders templates. That mode starts
// before main; see internal/bundle/render/child.go.
package main

import (
	"os"

	"github.com/alecthomas/kong"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/version"
)

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Run    runCommand    `cmd:"" default:"withargs" help:"Run the controllers. This is the default command."`
	CRDs   crdsCommand   `cmd:"" name:"crds" help:"Print the CRDs, for kubectl apply --server-side."`
	Render renderCommand `cmd:"" help:"Print a ManifestBundle's objects from files, with no cluster."`
	Diff   diffCommand   `cmd:"" help:"Show what applying bundles or sets would change on their clusters. Exits 0 for nothing, 1 for changes and 2 for an error."`
	Tree   treeCommand   `cmd:"" help:"List a bundle's objects, or a set's clusters by stage, with their health."`
}

func main() {
	parser := kong.Must(&commandLine{},
		kong.Name("provider"),
		kong.Description("A Crossplane provider for Kubernetes clusters, their kubeconfigs and what runs on them."),
		kong.Vars{"version": version.String()},
	)
	command, err := parser.Parse(os.Args[1:])
	if usage := (*kong.ParseError)(nil); errors.As(err, &usage) {
		command = usage.Context
	} else if err == nil {
		err = command.Run()
	}
	if status := exitStatus(0); errors.As(err, &status) {
		parser.Exit(int(status))
	}
	if err != nil && readsControlPlane(command) {
		parser.Errorf("%s", err)
		parser.Exit(exitError)
	}
	parser.FatalIfErrorf(err)
}

// readsControlPlane reports whether the command is diff or tree, for which every error has one exit code.
func readsControlPlane(command *kong.Context) bool {
	if command == nil || command.Selected() == nil {
		return false
	}
	return command.Selected().Name == "diff" || command.Selected().Name == "tree"
}
