package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pkg/errors"
)

func outputOf(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// enterCheckout changes to a tiny checkout that is no git repository yet, with an empty cache of programs.
func enterCheckout(t *testing.T) {
	t.Helper()
	// Keep this toolchain and its build cache, which would otherwise move with the home folder.
	t.Setenv("PATH", filepath.Join(outputOf(t, "go", "env", "GOROOT"), "bin")+":"+os.Getenv("PATH"))
	t.Setenv("GOCACHE", outputOf(t, "go", "env", "GOCACHE"))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"go.mod":               {Data: []byte("module example.org/provider\n")},
		"cluster/go.mod":       {Data: []byte("module example.org/provider/cluster\n")},
		"cmd/provider/main.go": {Data: []byte("package main\n\nfunc main() { println(\"committed\") }\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestProviderAtReportsMissingHistory(t *testing.T) {
	enterCheckout(t)
	if _, err := ProviderAt(t.Context(), strings.Repeat("1", 40)); !errors.Is(err, ErrNoHistory) {
		t.Errorf("got %v, want ErrNoHistory", err)
	}
}

func TestProviderAtBuildsTheCommitAndNotTheWorkingTree(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("It needs git")
	}
	enterCheckout(t)
	commit := func() string {
		outputOf(t, "git", "add", ".")
		outputOf(t, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "--message=Test")
		return outputOf(t, "git", "rev-parse", "HEAD")
	}
	outputOf(t, "git", "init")
	released := commit()
	if err := os.WriteFile("cmd/provider/main.go", []byte("not Go"), 0o600); err != nil {
		t.Fatal(err)
	}
	broken := commit()

	path, err := ProviderAt(t.Context(), released)
	if err != nil {
		t.Fatal(err)
	}
	if got := outputOf(t, path); got != "committed" {
		t.Errorf("The binary printed %q", got)
	}
	// The upgrade test skips on ErrNoHistory, and must not skip a release that fails to build.
	if _, err := ProviderAt(t.Context(), broken); err == nil || errors.Is(err, ErrNoHistory) {
		t.Errorf("got %v, want a build error", err)
	}
}
