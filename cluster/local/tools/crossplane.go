package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
)

const (
	crossplaneToolchain = "go1.27.3"
	coreModule          = "github.com/crossplane/crossplane/v2"
	functionModule      = "github.com/crossplane-contrib/function-patch-and-transform"
	cliPackage          = "github.com/crossplane/cli/v2/cmd/crossplane"
)

// An edit replaces text that occurs exactly once in a file of a module.
type edit struct{ module, file, old, new string }

// Core, its RBAC manager and the function listen on every interface, and have
// no flags to stop that. These edits and noRBACMetrics are the only differences
// between the stack's Crossplane and a released one.
var loopbackEdits = []edit{
	{coreModule, "cmd/crossplane/core/core.go", `":%d", c.MetricsPort`, `"127.0.0.1:%d", c.MetricsPort`},
	{coreModule, "cmd/crossplane/core/core.go", `":%d", c.HealthProbePort`, `"127.0.0.1:%d", c.HealthProbePort`},
	{coreModule, "cmd/crossplane/core/core.go", `Port: c.WebhookPort,`, `Port: c.WebhookPort, Host: "127.0.0.1",`},
	{functionModule, "main.go", `function.Insecure(c.Insecure),`, `function.Insecure(c.Insecure), function.WithMetricsServer(""),`},
}

// noRBACMetrics is a linker flag that turns off the RBAC manager's metrics server.
const noRBACMetrics = "-X sigs.k8s.io/controller-runtime/pkg/metrics/server.DefaultBindAddress=0"

// CrossplaneFiles are the paths of the binaries and manifests that are needed to run Crossplane.
type CrossplaneFiles struct {
	Core, Function, Chart, CRDs, Webhooks string
}

// Crossplane returns Crossplane core and function-patch-and-transform, at the
// versions in cluster/crossplane. They are compiled once for each machine.
func Crossplane(ctx context.Context) (CrossplaneFiles, error) {
	name := fmt.Sprintf("crossplane-%08x", crc32.ChecksumIEEE(fmt.Append(nil, loopbackEdits, noRBACMetrics)))
	dir, err := cachedCrossplane(name, func(module, dir string) error { return buildCore(ctx, module, dir) })
	cluster := filepath.Join(sourceCopy(dir, coreModule), "cluster")
	return CrossplaneFiles{
		Core:     filepath.Join(dir, "crossplane"),
		Function: filepath.Join(dir, "function"),
		Chart:    filepath.Join(cluster, "charts", "crossplane"),
		CRDs:     filepath.Join(cluster, "crds"),
		Webhooks: filepath.Join(cluster, "webhookconfigurations"),
	}, err
}

// CrossplaneCLI returns the path of the Crossplane CLI, which is built from unedited source.
func CrossplaneCLI(ctx context.Context) (string, error) {
	dir, err := cachedCrossplane("crossplane-cli", func(module, dir string) error {
		return run(crossplaneBuild(ctx, module, "-ldflags=-s -w", "-o", filepath.Join(dir, "crossplane"), cliPackage))
	})
	return filepath.Join(dir, "crossplane"), err
}

func cachedCrossplane(name string, build func(module, dir string) error) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "cluster", "crossplane")
	digest, err := digestModule(module)
	if err != nil {
		return "", errors.Wrap(err, "cannot read cluster/crossplane")
	}
	dir, err := cached(name+"-"+digest, func(dir string) error { return build(module, dir) })
	return dir, errors.Wrapf(err, "cannot build %s", name)
}

// buildCore copies the sources of core and the function into dir, applies loopbackEdits, and compiles both.
func buildCore(ctx context.Context, module, dir string) error {
	versions := map[string]string{}
	replacements := ""
	for _, path := range []string{coreModule, functionModule} {
		var err error
		if versions[path], err = copySource(ctx, module, path, sourceCopy(dir, path)); err != nil {
			return errors.Wrapf(err, "cannot copy %s", path)
		}
		replacements += fmt.Sprintf("replace %s => %q\n", path, sourceCopy(dir, path))
	}
	for _, e := range loopbackEdits {
		if err := e.apply(dir); err != nil {
			return errors.Wrapf(err, "cannot confine %s to loopback", e.module)
		}
	}
	for name, extra := range map[string]string{"go.mod": replacements, "go.sum": ""} {
		data, err := os.ReadFile(filepath.Join(module, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), append(data, extra...), 0o600); err != nil {
			return err
		}
	}
	// Core checks packages' version constraints against this variable.
	version := "-X github.com/crossplane/crossplane-runtime/v2/pkg/version.version=" + versions[coreModule]
	if err := run(crossplaneBuild(ctx, dir, "-ldflags=-s -w "+version+" "+noRBACMetrics, "-o", "crossplane", coreModule+"/cmd/crossplane")); err != nil {
		return err
	}
	return run(crossplaneBuild(ctx, dir, "-ldflags=-s -w", "-o", "function", functionModule))
}

func sourceCopy(dir, module string) string {
	return filepath.Join(dir, "src", strings.ReplaceAll(module, "/", "-"))
}

// copySource copies the source of module, a dependency of the module in dir, to dest, and returns its version.
func copySource(ctx context.Context, dir, module, dest string) (string, error) {
	cmd := crossplaneGo(ctx, dir, "mod", "download", "-json", module)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.Wrapf(err, "cannot download it: %s", out)
	}
	var downloaded struct{ Dir, Version string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return "", err
	}
	return downloaded.Version, os.CopyFS(dest, os.DirFS(downloaded.Dir))
}

func (e edit) apply(dir string) error {
	path := filepath.Join(sourceCopy(dir, e.module), e.file)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if n := bytes.Count(text, []byte(e.old)); n != 1 {
		return errors.Errorf("%s has %q %d times, not once", e.file, e.old, n)
	}
	return os.WriteFile(path, bytes.Replace(text, []byte(e.old), []byte(e.new), 1), 0o600)
}

// crossplaneBuild leaves out inlining and debug information, to compile sooner.
func crossplaneBuild(ctx context.Context, dir string, args ...string) *exec.Cmd {
	return crossplaneGo(ctx, dir, append([]string{"build", "-buildvcs=false", "-gcflags=all=-l -dwarf=false"}, args...)...)
}

func crossplaneGo(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+crossplaneToolchain, "CGO_ENABLED=0", "GOWORK=off")
	return cmd
}
