// Package standin and its subpackages replace programs that cannot run on the local stack. None of them is shipped.
package standin

import (
	"context"
	"os"
	"path/filepath"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

const realCLIVariable = "VCLUSTER_BIN"

// HasRealCLI reports whether VCLUSTER_BIN names a vcluster CLI.
func HasRealCLI() bool { return os.Getenv(realCLIVariable) != "" }

// ChooseCLI returns the path of the real vcluster CLI if there is one, else the stand-in's.
func ChooseCLI(ctx context.Context) (string, error) {
	if HasRealCLI() {
		return filepath.Abs(os.Getenv(realCLIVariable))
	}
	return BuildCLI(ctx)
}

// BuildCLI compiles the stand-in for the vcluster CLI and returns its path.
func BuildCLI(ctx context.Context) (string, error) {
	return tools.Build(ctx, "cluster/test/standin/vcluster")
}
