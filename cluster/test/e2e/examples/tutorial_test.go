package examples_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

var (
	savedAs = regexp.MustCompile(`\A# (?:append to )?(\w+\.yaml)\n`)
	// age matches the last column of kubectl get, which differs from run to run.
	age = regexp.MustCompile(`(?m) +(\d+m)?\d+[sm]$`)
)

func TestTutorial(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	dev := e.Cluster
	// The page must work without controllers, because one of the clusters of make dev has none.
	staging := e.NewCluster(stack.ClusterOptions{Name: "staging", NoControllers: true})
	prod := e.NewCluster(stack.ClusterOptions{Name: "prod", NoControllers: true})
	source, err := os.ReadFile(filepath.Join(e.Stack.Root, "docs", "tutorial.md"))
	framework.Check(t, err)

	// The stack takes the place of the section "Before you start".
	dir := t.TempDir()
	framework.Check(t, stack.WriteFiles(dir, map[string][]byte{
		"dev.kubeconfig": dev.Kubeconfig(), "staging.kubeconfig": staging.Kubeconfig(), "prod.kubeconfig": prod.Kubeconfig(),
	}))
	var steps []block
	for _, b := range parsePage(source).blocks {
		if b.section != "before-you-start" {
			steps = append(steps, b)
		}
	}
	follow(t, dir, steps)

	// The rest checks what the page says but its commands do not show.
	writes := func(c *framework.Cluster) stack.Requests {
		return c.Requests().In("team-search").Resource("configmaps").Writes().Where(func(r stack.Request) bool { return r.Verb != "delete" })
	}
	// Every cluster gets 10 and 20. Only dev also gets -5, and then 20 again.
	for c, want := range map[*framework.Cluster]int{dev: 4, staging: 2, prod: 2} {
		if got := writes(c); len(got) != want {
			t.Fatalf("want %d writes of the ConfigMap on %s, got:\n%s", want, c.Name, got)
		}
		if team := c.In("team-search"); team.Exists("ConfigMap", "limits") || team.Exists("ResourceQuota", "limits") || !c.Exists("Namespace", "team-search") {
			t.Errorf("want only the namespace to be left on %s", c.Name)
		}
	}
	if soak := writes(staging)[1].Time.Sub(writes(dev)[1].Time); soak < 9*time.Second {
		t.Errorf("staging got the change %s after dev, which is less than the soak", soak)
	}
	if retried := writes(dev)[3].Time.Sub(writes(dev)[2].Time); retried < 14*time.Second {
		t.Errorf("dev was rolled back after only %s", retried)
	}
}

// follow does what a reader does. It adds each YAML block to the file that its first line names, runs the sh blocks in
// one shell, and compares each text block with the output of the sh block before it.
func follow(t *testing.T, dir string, steps []block) {
	t.Helper()
	script, last := "set -euo pipefail\n", ""
	want := map[string]string{}
	for _, b := range steps {
		switch name := savedAs.FindStringSubmatch(b.text); {
		case strings.HasPrefix(b.info, "yaml") && name != nil:
			script += fmt.Sprintf("cat >>%s <<'END-OF-FILE'\n%sEND-OF-FILE\n", name[1], b.text)
		case b.info == "sh":
			last = fmt.Sprint("line-", b.line)
			script += fmt.Sprintf("echo '--- %s'\n{\n%s} >%[1]s\ncat %[1]s\n", last, b.text)
		case b.info == "text" && last != "":
			want[last] = b.text
		default:
			t.Fatalf("The block in line %d is not a named file, a command or a command's output", b.line)
		}
	}
	if len(want) == 0 {
		t.Fatal("The page shows no output")
	}
	runScript(t, dir, script)
	for name, text := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		framework.Check(t, err)
		if diff := cmp.Diff(age.ReplaceAllString(text, ""), age.ReplaceAllString(string(got), "")); diff != "" {
			t.Errorf("The output of the block at %s differs from the page's (-page +got):\n%s", name, diff)
		}
	}
}

func runScript(t *testing.T, dir, script string) {
	t.Helper()
	kubectl, err := tools.Path(t.Context(), "kubectl")
	framework.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = []string{"HOME=" + dir, "PATH=" + filepath.Dir(kubectl) + ":/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	t.Logf("The shell's output:\n%s", out)
	framework.Check(t, err)
}
