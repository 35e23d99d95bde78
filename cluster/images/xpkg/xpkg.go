// Package xpkg builds the runtime image and the Crossplane package without a
// container engine, and publishes them. Every program in an image is static and
// built for the image's architecture. The image has the real vcluster and helm,
// never a test stand-in, unless the caller leaves them out. A failed build leaves
// no file behind.
package xpkg

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

const module = "github.com/providerclusters/provider-clusters"

var (
	architectures = []string{"amd64", "arm64"}
	// Crossplane's dependency rules need a semantic version, and it must also be a valid image tag.
	versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

// A Release names the files of one version, for any architecture.
type Release struct {
	Version string
	// Dir holds the files.
	Dir string
}

// Package returns the path of the .xpkg for an architecture.
func (r Release) Package(arch string) string { return r.file(arch, ".xpkg") }

// Image returns the path of the runtime image alone, in the format of docker save.
func (r Release) Image(arch string) string { return r.file(arch, ".tar") }

func (r Release) file(arch, ext string) string {
	return filepath.Join(r.Dir, "provider-clusters-"+r.Version+"-"+arch+ext)
}

func (r Release) validate() error {
	if !versionPattern.MatchString(r.Version) {
		return errors.Errorf("cannot use VERSION %q: it must look like v1.2.3 or v1.2.3-rc.1", r.Version)
	}
	return nil
}

// Options say what to build.
type Options struct {
	Arch           string
	VCluster, Helm Source
	// Without names the programs to leave out: vcluster, helm or both.
	Without []string
}

// Build writes the image and the package for one architecture.
func (r Release) Build(ctx context.Context, o Options) error {
	if err := r.validate(); err != nil {
		return err
	}
	if !slices.Contains(architectures, o.Arch) {
		return errors.Errorf("cannot build for ARCH %q: it must be %s", o.Arch, strings.Join(architectures, " or "))
	}
	root, err := tools.Root()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o750); err != nil {
		return errors.Wrap(err, "cannot create the output folder")
	}
	work, err := os.MkdirTemp(r.Dir, ".build-")
	if err != nil {
		return errors.Wrap(err, "cannot create a working folder")
	}
	defer os.RemoveAll(work)

	staged := Release{Version: r.Version, Dir: work}
	if err := staged.assemble(ctx, root, o); err != nil {
		return err
	}
	if err := os.Rename(staged.Image(o.Arch), r.Image(o.Arch)); err != nil {
		return errors.Wrap(err, "cannot save the image")
	}
	return errors.Wrap(os.Rename(staged.Package(o.Arch), r.Package(o.Arch)), "cannot save the package")
}

func (r Release) assemble(ctx context.Context, root string, o Options) error {
	// Get vcluster and helm first, so that a missing one is reported before minutes of compiling.
	programs, err := obtainBundled(ctx, o, r.Dir)
	if err != nil {
		return err
	}
	provider := program{name: "provider", path: filepath.Join(r.Dir, "provider")}
	build := exec.CommandContext(ctx, "go", "build", "-o", provider.path,
		"-ldflags=-s -w -X "+module+"/internal/version.release="+r.Version, "./cmd/provider")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+o.Arch)
	if out, err := build.CombinedOutput(); err != nil {
		return errors.Wrapf(err, "cannot compile the provider: %s", out)
	}
	return r.pack(ctx, root, o.Arch, append(programs, provider))
}

// pack writes an image that holds the programs, and a package that embeds that image.
func (r Release) pack(ctx context.Context, root, arch string, programs []program) error {
	if err := writeImage(r.Image(arch), r.Version, arch, programs); err != nil {
		return errors.Wrap(err, "cannot write the image")
	}
	return crossplane(ctx, "build",
		"--package-root="+filepath.Join(root, "package"),
		"--examples-root="+filepath.Join(r.Dir, "no-examples"),
		"--embed-runtime-image-tarball="+r.Image(arch),
		"--package-file="+r.Package(arch))
}

// Push publishes every architecture that has been built as repository:version,
// with the credentials in Docker's config file, and returns those architectures.
func (r Release) Push(ctx context.Context, repository string) ([]string, error) {
	if err := r.validate(); err != nil {
		return nil, err
	}
	// Strict, because a name without a host would go to a default registry.
	if _, err := name.NewRepository(repository, name.StrictValidation); err != nil {
		return nil, errors.Errorf("cannot push to REPOSITORY %q: it must have a host and no tag, like registry.example.com/acme/provider-clusters", repository)
	}
	var built, args []string
	for _, arch := range architectures {
		if _, err := os.Stat(r.Package(arch)); err == nil {
			built, args = append(built, arch), append(args, "--package-files="+r.Package(arch))
		}
	}
	if len(built) == 0 {
		return nil, errors.Errorf("cannot find a package of %s in %s: run make package with the same VERSION first", r.Version, r.Dir)
	}
	return built, crossplane(ctx, "push", append(args, "--", repository+":"+r.Version)...)
}

// crossplane runs "crossplane xpkg <verb>".
func crossplane(ctx context.Context, verb string, args ...string) error {
	cli, err := tools.CrossplaneCLI(ctx)
	if err != nil {
		return err
	}
	out, err := exec.CommandContext(ctx, cli, append([]string{"xpkg", verb}, args...)...).CombinedOutput()
	return errors.Wrapf(err, "cannot %s the package: %s", verb, strings.TrimSpace(string(out)))
}
