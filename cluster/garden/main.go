// Command garden is Gardener's own API server, controller manager and
// admission controller in one binary, so that they are linked only once. It
// adds no behaviour to them. It is a module of its own so that nothing else in
// the repository has to compile Gardener.
package main

import (
	"context"
	"fmt"
	"os"

	admission "github.com/gardener/gardener/cmd/gardener-admission-controller/app"
	apiserver "github.com/gardener/gardener/cmd/gardener-apiserver/app"
	manager "github.com/gardener/gardener/cmd/gardener-controller-manager/app"
	admissionfeatures "github.com/gardener/gardener/pkg/admissioncontroller/features"
	apiserverfeatures "github.com/gardener/gardener/pkg/apiserver/features"
	managerfeatures "github.com/gardener/gardener/pkg/controllermanager/features"
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

func main() {
	if err := run(signals.SetupSignalHandler(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "garden:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New("usage: garden apiserver|controller-manager|admission-controller|roles [flags]")
	}

	// Feature gates are global, so only the chosen component may register its own.
	var cmd *cobra.Command
	switch args[0] {
	case "apiserver":
		apiserverfeatures.RegisterFeatureGates()
		cmd = apiserver.NewCommand()
	case "controller-manager":
		managerfeatures.RegisterFeatureGates()
		cmd = manager.NewCommand()
	case "admission-controller":
		admissionfeatures.RegisterFeatureGates()
		cmd = admission.NewCommand()
	case "roles":
		return printRoles(ctx, os.Stdout)
	default:
		return errors.Errorf("unknown component %q", args[0])
	}
	cmd.SetArgs(args[1:])
	return cmd.ExecuteContext(ctx)
}
