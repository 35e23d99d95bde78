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

	"github.com/providerclusters/provider-clusters/cluster/local/tools/gobuild"
)

const (
	crossplaneToolchain = "go1.27.3"
	coreModule          = "github.com/crossplane/crossplane/v2"
	functionModule      = "github.com/crossplane-contrib/function-patch-and-transform"
	cliPackage          = "github.com/crossplane/cli/v2/cmd/crossplane"
)

var crossplaneEnv = []string{"GOTOOLCHAIN=" + crossplaneToolchain, "CGO_ENABLED=0", "GOWORK=off"}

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
		return crossplaneBuild("Crossplane's CLI", module, cliPackage, filepath.Join(dir, "crossplane")).Run(ctx)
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
	core := crossplaneBuild("Crossplane", dir, coreModule+"/cmd/crossplane", filepath.Join(dir, "crossplane"))
	core.Flags = append(core.Flags, "-ldflags=-s -w "+version+" "+noRBACMetrics)
	if err := core.Run(ctx); err != nil {
		return err
	}
	return crossplaneBuild("Crossplane's function", dir, functionModule, filepath.Join(dir, "function")).Run(ctx)
}

func sourceCopy(dir, module string) string {
	return filepath.Join(dir, "src", strings.ReplaceAll(module, "/", "-"))
}

// copySource copies the source of module, a dependency of the module in dir, to dest, and returns its version.
func copySource(ctx context.Context, dir, module, dest string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), crossplaneEnv...), os.Stderr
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
func crossplaneBuild(name, module, pkg, output string) gobuild.Build {
	return gobuild.Build{
		Name: name, Dir: module, Package: pkg, Output: output,
		Flags: []string{"-buildvcs=false", "-gcflags=all=-l -dwarf=false"}, Env: crossplaneEnv,
	}
}
