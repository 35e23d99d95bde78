// Package gobuild runs go build and shows its progress, as a count of modules
// downloaded and of packages compiled. A build that ends quickly prints nothing.
//
// It imports only a little of the standard library, because it is compiled
// before anything can show progress.
package gobuild

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Build compiles one main package.
type Build struct {
	// Name is shown in the progress, as in "Compiling the provider".
	Name string
	// Dir is the package's folder, and Output the absolute path of the binary.
	Dir, Output string
	// Package, if set, is the import path of a package that the module in Dir requires.
	Package string
	// Flags are build flags, and Env ("NAME=value") is added to the environment.
	Flags, Env []string
}

// QuickSettings returns the flags and environment that compile with the least processor time,
// if make demo has asked for them because the build cache is cold. Otherwise it returns nil.
func QuickSettings() (flags, env []string) {
	gcflags := os.Getenv("QUICK_GCFLAGS")
	if gcflags == "" {
		return nil, nil
	}
	// There is a compiler for each core, so each needs only one thread. Few packages then need a garbage collection at all.
	return []string{"-gcflags=" + gcflags, fmt.Sprint("-p=", runtime.GOMAXPROCS(0))}, []string{"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=1GiB"}
}

// Run compiles the package, and writes the progress to standard error. An error includes the compiler's messages.
func (b Build) Run(ctx context.Context) error { return b.run(ctx, newDisplay(os.Stderr)) }

func (b Build) run(ctx context.Context, d *display) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// An interrupted go build leaves its work folder behind, which can hold hundreds of MiB.
	work, err := os.MkdirTemp(os.Getenv("GOTMPDIR"), "gobuild")
	if err != nil {
		return fmt.Errorf("cannot compile %s: %w", b.Name, err)
	}
	defer os.RemoveAll(work)
	cmd := b.command(ctx, "build", "-v", "-o", b.Output)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+work)
	output, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot compile %s: %w", b.Name, err)
	}
	start := time.Now()
	p := b.follow(ctx, readLines(output), d, start)
	if err := cmd.Wait(); err != nil {
		d.finish("Stopped compiling " + b.Name)
		return fmt.Errorf("cannot compile %s: %w\n%s", b.Name, err, strings.Join(p.messages, "\n"))
	}
	d.finish(fmt.Sprintf("Compiled %s in %s", b.Name, time.Since(start).Round(time.Second)))
	return nil
}

// follow shows the progress until the build's output ends.
func (b Build) follow(ctx context.Context, lines <-chan string, d *display, start time.Time) *progress {
	p := newProgress()
	ticker := time.NewTicker(d.tick)
	defer ticker.Stop()
	var stale chan []string
	for {
		select {
		case line, ok := <-lines:
			if !ok {
				return p
			}
			p.read(line)
		case packages := <-stale:
			p.expect(packages)
		case <-ticker.C:
			elapsed := time.Since(start)
			// Counting costs a second, so only a slow build pays for it. By its first package, the downloads have ended.
			if stale == nil && elapsed >= d.quiet && len(p.started) > 0 {
				stale = make(chan []string, 1)
				go func() { stale <- b.stalePackages(ctx) }()
			}
			d.update(elapsed, fmt.Sprintf("Compiling %s: %s", b.Name, p))
		}
	}
}

// stalePackages returns the packages that are not in the build cache. If it fails, the progress has no total.
func (b Build) stalePackages(ctx context.Context) []string {
	out, err := b.command(ctx, "list", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}").Output()
	if err != nil {
		return nil
	}
	return strings.Fields(string(out))
}

func (b Build) command(ctx context.Context, args ...string) *exec.Cmd {
	// Leaving out debug information makes the link much quicker. Stack traces keep their line numbers.
	cmd := exec.CommandContext(ctx, "go", slices.Concat(args, []string{"-ldflags=-s -w"}, b.Flags, []string{cmp.Or(b.Package, ".")})...)
	cmd.Dir = b.Dir
	// The compiler collects its garbage less often, which saves time and changes no output.
	cmd.Env = slices.Concat([]string{"GOGC=400", "GOMEMLIMIT=2GiB"}, cmd.Environ(), b.Env)
	return cmd
}

func readLines(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(r); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				lines <- strings.TrimSuffix(line, "\n")
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}
