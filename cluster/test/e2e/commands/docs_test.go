package commands

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestTheExamplesInTheDocs(t *testing.T) {
	f := newFixture(t)
	root, err := tools.Root()
	framework.Check(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "commands.md"))
	framework.Check(t, err)
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```.*?\\$ provider diff teams.yaml\n(.*?)```.*?\\$ provider tree .*?\n(.*?)```").
		FindStringSubmatch(strings.ReplaceAll(string(page), "platform", f.Namespace))
	if blocks == nil {
		t.Fatal("The page lacks an example")
	}
	framework.Bind(t, f.target.Cluster, "apps")
	f.addClusters("prod=prod")
	f.Apply(blocks[1])
	f.WaitReady(bundleKind, "teams")
	got := []string{f.diff(strings.Replace(blocks[1], "pods: 20", "pods: 30", 1)).want(1).stdout, f.tree("manifestbundle/teams").want(0).stdout}
	if diff := cmp.Diff(blocks[2:], got); diff != "" {
		t.Error(diff)
	}
}
