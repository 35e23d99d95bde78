package firstrun_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func readCheckoutFile(t *testing.T, e *framework.Env, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(e.Stack.Root, path))
	framework.Check(t, err)
	return string(text)
}

// codeBlocks returns the code blocks between a page's heading and the next one, and fails unless there are want of them.
func codeBlocks(t *testing.T, e *framework.Env, page, heading string, want int) []string {
	t.Helper()
	_, section, _ := strings.Cut(readCheckoutFile(t, e, page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != want {
		t.Fatalf("%s has %d code blocks under %q, want %d", page, len(blocks), heading, want)
	}
	return blocks
}

// A terminal is a user's shell at the top of the checkout, whose kubectl reaches the test's cluster.
type terminal struct {
	dir string
	env []string
}

func newTerminal(t *testing.T, e *framework.Env) terminal {
	t.Helper()
	kubectl, err := tools.Path(t.Context(), "kubectl")
	framework.Check(t, err)
	return terminal{e.Stack.Root, append(os.Environ(), "MAKEFLAGS=", "KUBECONFIG="+e.KubeconfigPath(), "KUBECACHEDIR="+t.TempDir(),
		"PATH="+filepath.Dir(kubectl)+string(os.PathListSeparator)+os.Getenv("PATH"))}
}

func (term terminal) run(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = term.dir, term.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\nfailed with %v:\n%s", script, err, out)
	}
	return string(out)
}

// start leaves a command running until the test ends.
func (term terminal) start(t *testing.T, e *framework.Env, command string) {
	t.Helper()
	log := filepath.Join(t.TempDir(), "output")
	p, err := e.Stack.Start(process.Spec{Path: "/bin/sh", Args: []string{"-c", `cd "$0" && exec ` + command, term.dir}, Env: term.env, Log: log})
	framework.Check(t, err)
	t.Cleanup(func() {
		p.Kill()
		if out, _ := os.ReadFile(log); t.Failed() {
			t.Logf("The output of %s ends:\n%s", command, process.Tail(string(out), 30))
		}
	})
}

// The cluster starts with no CRD and no Crossplane, and every command comes from the pages.
func TestREADMEGivesABundleInFiveLines(t *testing.T) {
	t.Parallel()
	e := framework.Bare(t)
	blocks := codeBlocks(t, e, "README.md", "Try it on your own cluster", 3)
	lines, check, shown := strings.Split(strings.TrimSpace(blocks[0]), "\n"), blocks[1], blocks[2]
	if len(lines) != 5 {
		t.Fatalf("The README has %d lines, want 5", len(lines))
	}
	if !strings.HasSuffix(readCheckoutFile(t, e, "examples/quickstart/bundle.yaml"), shown) {
		t.Error("The README shows another bundle than examples/quickstart/bundle.yaml")
	}
	c, err := e.Stack.StartCluster(t.Context(), stack.ClusterOptions{Name: "own"})
	framework.Check(t, err)
	t.Cleanup(c.Stop)
	term, trial := newTerminal(t, e.On(c)), e.In("bundle-quickstart")

	term.run(t, strings.Join(lines[:4], "\n"))
	term.start(t, e, lines[4])
	trial.WaitReady(bundle, "hello")
	if out := term.run(t, check); !strings.HasSuffix(out, "\nHello, world") {
		t.Errorf("The README's check printed %q", out)
	}
	trial.Delete("ConfigMap", "hello")
	trial.WaitField("ConfigMap", "hello", "data.greeting", "Hello, world")

	stored := trial.Secret("this-cluster")["kubeconfig"]
	if _, err := e.TryKubectl(stored, "--namespace=default", "get", "secrets"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("The stored kubeconfig should be refused outside its namespace, but got: %v", err)
	}
	term.run(t, lines[2])
	if string(trial.Secret("this-cluster")["kubeconfig"]) == string(stored) {
		t.Error("A second run of the script gave no new token")
	}

	term.run(t, codeBlocks(t, e, "docs/install.md", "Remove the trial", 1)[0])
	if e.Exists("Namespace", trial.Namespace) {
		t.Error("The trial's namespace is still there")
	}
}
