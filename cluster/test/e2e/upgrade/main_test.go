// Package upgrade checks that today's provider takes over from every earlier release without disturbing anything.
// The release's own binary, built from git history, creates a resource of each of its kinds. Today's binary must then
// write nothing, keep them Ready, and still be able to edit, prune and delete them.
//
// The package imports nothing of the provider, so a renamed annotation or a changed format cannot change the test
// along with the product. docs/development.md says how to add a release.
package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const releaseList = "cmd/provider/testdata/releases/releases.txt"

func TestMain(m *testing.M) { framework.Main(m, framework.Options{}) }

type release struct{ name, commit string }

func readReleases(t *testing.T) []release {
	t.Helper()
	root, err := tools.Root()
	framework.Check(t, err)
	text, err := os.ReadFile(filepath.Join(root, releaseList))
	framework.Check(t, err)
	var releases []release
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || strings.HasPrefix(line, "#"):
		case len(fields) == 2:
			releases = append(releases, release{name: fields[0], commit: fields[1]})
		default:
			t.Fatalf("%s: want a name and a commit, got %q", releaseList, line)
		}
	}
	if len(releases) == 0 {
		t.Fatalf("%s lists no release", releaseList)
	}
	return releases
}
