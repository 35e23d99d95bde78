package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/tools/gobuild"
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
	b, variant := gobuild.Build{Name: dir, Dir: filepath.Join(root, dir)}, ""
	if race {
		// These are the settings of "make test-unit", so the two share their compiled dependencies.
		b.Name, b.Flags, b.Env, variant = dir+" with the race detector", []string{"-race"}, []string{"CGO_ENABLED=1"}, "race"
	} else if b.Flags, b.Env = gobuild.QuickSettings(); b.Flags != nil {
		variant = "quick"
	}
	// A fixed path for each variant lets go skip the link when nothing has changed.
	b.Output = filepath.Join(root, ".cache", "bin", dir, variant, filepath.Base(dir))
	return b.Output, locked(b.Output+".lock", func() error { return b.Run(ctx) })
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
		return gobuild.Build{Name: "Gardener", Dir: module, Output: filepath.Join(dir, "garden")}.Run(ctx)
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
