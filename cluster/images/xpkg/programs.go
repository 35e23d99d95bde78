package xpkg

import (
	"context"
	"debug/buildinfo"
	"debug/elf"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// A Source says where a bundled program comes from. The zero value means
// its official release.
type Source struct {
	// Path is a binary to use instead.
	Path string
	// Mirror is the URL of a folder with a copy of the release and its checksum file.
	Mirror string
}

// A program is a binary to put on the image's PATH.
type program struct{ name, path string }

// upstreamModules match the Go module that each bundled program is built from.
var upstreamModules = map[string]*regexp.Regexp{
	"vcluster": regexp.MustCompile(`^github\.com/loft-sh/vcluster$`),
	"helm":     regexp.MustCompile(`^helm\.sh/helm/v\d+$`),
}

var elfMachines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// obtainBundled returns vcluster and helm, except those in o.Without. Downloads go to dir.
func obtainBundled(ctx context.Context, o Options, dir string) ([]program, error) {
	sources := map[string]Source{"vcluster": o.VCluster, "helm": o.Helm}
	for _, name := range o.Without {
		if _, ok := sources[name]; !ok {
			return nil, errors.Errorf("cannot leave out %q: WITHOUT takes vcluster, helm or vcluster,helm", name)
		}
	}
	var programs []program
	for _, name := range []string{"helm", "vcluster"} {
		if slices.Contains(o.Without, name) {
			continue
		}
		p, err := sources[name].obtain(ctx, name, o.Arch, dir)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot bundle %s (set %s_BIN to its static linux/%s binary, or WITHOUT=%s for a package that cannot run VClusters)",
				name, strings.ToUpper(name), o.Arch, name)
		}
		programs = append(programs, p)
	}
	return programs, nil
}

func (s Source) obtain(ctx context.Context, name, arch, dir string) (program, error) {
	p := program{name: name, path: s.Path}
	if p.path == "" {
		p.path = filepath.Join(dir, name)
		if err := tools.DownloadBundled(ctx, name, arch, s.Mirror, p.path); err != nil {
			return p, err
		}
	}
	if err := p.checkUpstream(); err != nil {
		return p, err
	}
	return p, p.checkRunsOn(arch)
}

// checkUpstream checks that the program was built from its project's Go module. That catches
// mistakes, such as a wrapper script or a test's stand-in, but not a forgery.
func (p program) checkUpstream() error {
	info, err := buildinfo.ReadFile(p.path)
	if err != nil {
		return errors.Wrapf(err, "cannot read %s as a Go program", p.path)
	}
	upstream := func(m *debug.Module) bool { return upstreamModules[p.name].MatchString(m.Path) }
	// A program built from a list of files has its own module among its dependencies.
	if upstream(&info.Main) || info.Main.Path == "" && slices.ContainsFunc(info.Deps, upstream) {
		return nil
	}
	return errors.Errorf("%s is not the real %s: it was built from %s", p.path, p.name, info.Path)
}

// checkRunsOn checks that the program is a static Linux binary for the architecture.
func (p program) checkRunsOn(arch string) error {
	f, err := elf.Open(p.path)
	if err != nil {
		return errors.Wrapf(err, "%s is not a Linux program", p.path)
	}
	defer f.Close()
	if f.Machine != elfMachines[arch] {
		return errors.Errorf("%s is for %s, not %s", p.path, f.Machine, arch)
	}
	if slices.ContainsFunc(f.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return errors.Errorf("%s is dynamically linked, and the image has no C library", p.path)
	}
	return nil
}
