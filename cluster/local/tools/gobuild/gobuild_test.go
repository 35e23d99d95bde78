package gobuild

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/quick"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestProgressFollowsTheBuild(t *testing.T) {
	p := newProgress()
	got := []string{p.String()}
	for _, step := range []func(){
		func() { p.read("go: downloading example.com/a v1.0.0") },
		func() { p.read("example.com/a") },
		func() { p.expect(nil) },
		func() { p.expect([]string{"example.com/b", "example.com/c"}) },
		func() { p.read("example.com/b") },
		func() { p.read("example.com/c") },
	} {
		step()
		got = append(got, p.String())
	}
	want := []string{"checking the build cache", "downloading module 1", "package 1", "package 1", "package 1 of 3", "package 2 of 3", "linking"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// The list of stale packages is made while the build runs, so it may arrive late and include packages that have started.
func TestTotalDoesNotDependOnWhenItIsCounted(t *testing.T) {
	property := func(cached, overlap, left uint8) bool {
		var packages []string
		for i := range int(cached) + int(overlap) + int(left) {
			packages = append(packages, fmt.Sprint("example.com/p", i))
		}
		p := newProgress()
		for _, name := range packages[:int(cached)+int(overlap)] {
			p.read(name)
		}
		p.expect(packages[cached:])
		return len(p.started)+len(p.waiting) == len(packages) && len(p.waiting) == int(left)
	}
	if err := quick.Check(property, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func FuzzEveryLineIsCountedOrKept(f *testing.F) {
	for _, line := range []string{"", "fmt", "# example.com/a", "./a.go:1:1: bad", "go: downloading example.com/a v1.0.0"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		p := newProgress()
		p.read(line)
		if n := p.downloads + len(p.started) + len(p.messages); n != 1 {
			t.Errorf("%q was recorded %d times", line, n)
		}
	})
}

func TestDisplay(t *testing.T) {
	for name, c := range map[string]struct {
		terminal bool
		seconds  []int
		want     string
	}{
		"QuickBuild": {seconds: []int{0, 1}},
		"Log":        {seconds: []int{1, 2, 3, 11, 12}, want: "  busy (2s)\n  busy (12s)\n  done\n"},
		"Terminal":   {terminal: true, seconds: []int{1, 2, 3}, want: "\r\x1b[K  busy (2s)\r\x1b[K  busy (3s)\r\x1b[K  done\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			d := &display{out: &out, terminal: c.terminal, quiet: 2 * time.Second}
			for _, s := range c.seconds {
				d.update(time.Duration(s)*time.Second, "busy")
			}
			d.finish("done")
			if diff := cmp.Diff(c.want, out.String()); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

// newBuild returns the build of a module with two packages that no cache holds.
func newBuild(t *testing.T, statement string) Build {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":     {Data: []byte("module example.com/app\n")},
		"main.go":    {Data: []byte("package main\nimport \"example.com/app/lib\"\nfunc main() { lib.Run() }\n")},
		"lib/lib.go": {Data: []byte("package lib\nfunc Run() { " + statement + " }\n")},
	}); err != nil {
		t.Fatal(err)
	}
	return Build{Name: "the app", Dir: dir, Output: filepath.Join(dir, "app"), Flags: []string{"-buildvcs=false"}, Env: []string{"GOWORK=off"}}
}

func TestRealBuild(t *testing.T) {
	b := newBuild(t, `print("hello")`)
	if got, want := b.stalePackages(t.Context()), []string{"example.com/app/lib", "example.com/app"}; !slices.Equal(got, want) {
		t.Errorf("The stale packages are %q, want %q", got, want)
	}
	var out strings.Builder
	if err := b.run(t.Context(), &display{out: &out, terminal: true, tick: time.Millisecond}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "Compiling the app: package ") || !strings.Contains(out.String(), "Compiled the app in ") {
		t.Errorf("The progress lacks a count or a last line: %q", out.String())
	}
	if got, err := exec.CommandContext(t.Context(), b.Output).CombinedOutput(); string(got) != "hello" {
		t.Errorf("The binary printed %q: %v", got, err)
	}
}

func TestErrorHasTheCompilersMessage(t *testing.T) {
	err := newBuild(t, "missing()").Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "cannot compile the app") || !strings.Contains(err.Error(), "undefined: missing") {
		t.Errorf("The error is %v", err)
	}
}

func TestInterruptedBuildLeavesNoWorkFolder(t *testing.T) {
	b, temp := newBuild(t, `print("hello")`), t.TempDir()
	t.Setenv("GOTMPDIR", temp)
	// Compiling the standard library again keeps the build running until it is interrupted.
	b.Flags = append(b.Flags, "-a")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		defer interrupt()
		for started := false; !started && ctx.Err() == nil; time.Sleep(time.Millisecond) {
			_ = filepath.WalkDir(temp, func(path string, _ fs.DirEntry, _ error) error {
				started = started || strings.HasPrefix(filepath.Base(path), "go-build")
				return nil
			})
		}
	}()
	if err := b.Run(ctx); err == nil {
		t.Fatal("The build was not interrupted")
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("The build has left %v: %v", left, err)
	}
}
