package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/pkg/errors"
)

// Root returns the top folder of the checkout that holds the working directory.
func Root() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", errors.Wrap(err, "cannot find the working directory")
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "cluster", "go.mod")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.Errorf("cannot find a checkout of provider-clusters at or above %s", start)
		}
	}
}

// Build compiles the main package in dir, a path from the top of the checkout
// such as "cmd/provider", and returns the path of the binary.
func Build(ctx context.Context, dir string) (string, error) {
	return build(ctx, dir, false)
}

// BuildRace is Build with the race detector. It needs a C compiler.
func BuildRace(ctx context.Context, dir string) (string, error) {
	return build(ctx, dir, true)
}

func build(ctx context.Context, dir string, race bool) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	// A fixed path lets go skip the link when nothing has changed.
	out, command := filepath.Join(root, ".cache", "bin", dir, filepath.Base(dir)), compile
	if race {
		out, command = filepath.Join(root, ".cache", "bin", dir, "race", filepath.Base(dir)), compileRace
	}
	return out, locked(out+".lock", func() error { return command(ctx, filepath.Join(root, dir), out) })
}

// Garden returns the path of the binary of cluster/garden. It takes minutes to
// compile, so it is kept in the user's cache, keyed by a digest of its sources.
func Garden(ctx context.Context) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "cluster", "garden")
	digest, err := digestModule(module)
	if err != nil {
		return "", errors.Wrap(err, "cannot read cluster/garden")
	}
	dir, err := cached("garden-"+digest, func(dir string) error {
		fmt.Fprintln(os.Stderr, "Compiling Gardener, which takes about 12 CPU minutes")
		return compile(ctx, module, filepath.Join(dir, "garden"))
	})
	return filepath.Join(dir, "garden"), err
}

func digestModule(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.GOOS, runtime.GOARCH)
	for _, e := range entries {
		if ext := filepath.Ext(e.Name()); ext != ".go" && ext != ".mod" && ext != ".sum" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%s %d\n%s", e.Name(), len(data), data)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}

func compile(ctx context.Context, dir, out string) error {
	return errors.Wrapf(run(goBuild(ctx, dir, out)), "cannot build %s", dir)
}

// compileRace uses the settings of "make test-unit", so the two share their compiled dependencies.
func compileRace(ctx context.Context, dir, out string) error {
	cmd := goBuild(ctx, dir, out, "-race")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=1")
	return errors.Wrapf(run(cmd), "cannot build %s with the race detector", dir)
}

func goBuild(ctx context.Context, dir, out string, flags ...string) *exec.Cmd {
	// Leaving out debug information makes the link much quicker. Stack traces keep their line numbers.
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", out}, flags, []string{"."})...)
	cmd.Dir = dir
	return cmd
}
