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
	if code := errorCodeOf(command); err != nil && code != 0 {
		parser.Errorf("%s", err)
		parser.Exit(code)
	}
	parser.FatalIfErrorf(err)
}

// errorCodeOf returns the exit code of a command that has one for every error, a wrong flag included. It is 0 for the others.
func errorCodeOf(command *kong.Context) int {
	if command == nil || command.Selected() == nil {
		return 0
	}
	return map[string]int{"render": 1, "diff": exitError, "tree": exitError}[command.Selected().Name]
}
