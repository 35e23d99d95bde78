package examples_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// setupSection is the section of docs/concepts.md that the opening examples rely on.
const setupSection = "try-the-examples"

// An opening describes the example that a page starts with: the blocks under the same heading as its first block.
type opening struct {
	// file is the name that the page's commands expect the YAML to have, if they name one.
	file string
	// wholePage makes every block of the page part of the example.
	wholePage bool
	// awaitsCommands means that the resources become Ready only through the commands that follow them, which also wait for that.
	awaitsCommands bool
	// afterApply runs before the example's resources must be Ready. It gets the namespace platform.
	afterApply func(*testing.T, *framework.Cluster)
}

var openings = map[string]opening{
	"docs/applying.md":          {afterApply: finishWaves},
	"docs/clusteraccess.md":     {},
	"docs/commands.md":          {},
	"docs/concepts.md":          {},
	"docs/dependencies.md":      {},
	"docs/health.md":            {afterApply: finishRollout("api")},
	"docs/kubeconfigmerge.md":   {},
	"docs/manifestbundle.md":    {file: "web.yaml", afterApply: finishRollout("web")},
	"docs/manifestbundleset.md": {awaitsCommands: true},
	"docs/migrating.md":         {afterApply: takeOver},
	"docs/pruning.md":           {afterApply: pruneWeekly},
	"docs/team-access.md":       {wholePage: true},
	"docs/templates.md":         {file: "teams.yaml"},
}

// notRun says why the example of a page that relies on the set-up is only validated.
var notRun = map[string]string{
	"docs/charts.md":  "it downloads from the reader's chart repository",
	"docs/sources.md": "it downloads from the reader's URL and registry",
}

var (
	downloads = regexp.MustCompile(`://|\b(?:http|oci|chart):`)
	exports   = regexp.MustCompile(`(?m)^export .*\n`)
	// answered matches a command whose comment gives its output. kubectl auth can-i exits with 1 when it says no.
	answered = regexp.MustCompile(`(?m)^(.*\S) +# (yes|no)$`)
)

// All examples run on one cluster and none is deleted, so they must not clash for a reader who tries several.
func TestOpeningExamples(t *testing.T) {
	t.Parallel()
	e := framework.Isolated(t)
	e.StartProvider()
	pages := readPages(t, os.DirFS(e.Stack.Root))
	r := setUp(t, e.In("platform"), pages["docs/concepts.md"])
	for _, name := range slices.Sorted(maps.Keys(openings)) {
		t.Run(filepath.Base(name), func(t *testing.T) { r.try(t, pages[name], openings[name]) })
	}
}

func TestEveryPageThatNeedsTheSetupIsListed(t *testing.T) {
	for name, p := range readPages(t, os.DirFS(framework.Bare(t).Stack.Root)) {
		_, run := openings[name]
		linked := slices.ContainsFunc(p.links, func(l link) bool { return strings.HasSuffix(l.destination, "#"+setupSection) })
		switch listed := run || notRun[name] != ""; {
		case listed && !linked:
			t.Errorf("%s does not link to the set-up", name)
		case linked && !listed && name != "README.md" && name != "docs/development.md":
			t.Errorf("%s links to the set-up, so add it to openings or notRun", name)
		}
	}
}

// A reader has followed the set-up.
type reader struct {
	platform *framework.Cluster
	dir      string
	// profile starts every script, as if all ran in the set-up's terminal.
	profile string
}

// setUp runs the set-up's blocks. The stack takes the place of kind, and its build that of go install.
func setUp(t *testing.T, platform *framework.Cluster, concepts page) *reader {
	t.Helper()
	r := &reader{platform: platform, dir: t.TempDir(), profile: "set -euo pipefail\nPATH=$PWD:$PATH\n"}
	provider, err := framework.BuildProvider(t.Context())
	framework.Check(t, err)
	framework.Check(t, os.Symlink(provider, filepath.Join(r.dir, "provider")))
	framework.Check(t, stack.WriteFiles(r.dir, map[string][]byte{"prod.kubeconfig": platform.Kubeconfig()}))
	for _, b := range concepts.blocks {
		if b.section == setupSection && !strings.HasPrefix(b.text, "kind create cluster") {
			r.run(t, b.text)
			r.profile += strings.Join(exports.FindAllString(b.text, -1), "")
		}
	}
	platform.WaitReady("ExternalCluster", "prod")
	return r
}

func (r *reader) run(t *testing.T, script string) {
	t.Helper()
	runScript(t, r.dir, r.profile+answered.ReplaceAllString(script, `test "$$($1)" = $2`))
}

// try applies the YAML blocks of a page's opening and runs its sh blocks, in the page's order.
func (r *reader) try(t *testing.T, p page, o opening) {
	t.Helper()
	ready := 0
	for _, b := range p.blocks {
		if !o.wholePage && b.section != p.blocks[0].section {
			break
		}
		if downloads.MatchString(b.text) {
			t.Fatalf("The block in line %d names an address, so the page belongs in notRun", b.line)
		}
		switch b.info {
		case "sh":
			r.run(t, b.text)
		case "yaml":
			ready += r.apply(t, b.text, o)
		}
	}
	if ready == 0 {
		t.Error("The page does not open with a resource")
	}
}

// apply saves and applies a block, waits until the provider's resources in it are Ready, and returns their number.
func (r *reader) apply(t *testing.T, text string, o opening) (ready int) {
	t.Helper()
	file := cmp.Or(o.file, "example.yaml")
	framework.Check(t, stack.WriteFiles(r.dir, map[string][]byte{file: []byte(text)}))
	r.run(t, "kubectl apply -f "+file)
	platform := r.platform.For(t)
	if o.afterApply != nil {
		o.afterApply(t, platform)
	}
	objects, err := stack.Parse(text)
	framework.Check(t, err)
	for _, object := range objects {
		if object.GroupVersionKind().Group == stack.Group {
			if !o.awaitsCommands {
				platform.In(object.GetNamespace()).WaitReady(object.GetKind(), object.GetName())
			}
			ready++
		}
	}
	return ready
}

// finishRollout reports a Deployment's pods as available, because no pod runs here.
func finishRollout(name string) func(*testing.T, *framework.Cluster) {
	return func(_ *testing.T, platform *framework.Cluster) { platform.In("apps").CompleteRollout(name) }
}

// finishWaves checks that the Deployment waits for the Job, and lets both succeed.
func finishWaves(t *testing.T, platform *framework.Cluster) {
	t.Helper()
	apps := platform.In("apps")
	platform.WaitNotReady("ManifestBundle", "shop", "Applying", "migrate")
	if apps.Exists("Deployment", "shop") {
		t.Error("The Deployment did not wait for the Job")
	}
	apps.CompleteJob("migrate")
	apps.CompleteRollout("shop")
}

// takeOver follows the numbered steps: it reads the plan, allows writes, and checks that nothing is shared.
func takeOver(t *testing.T, platform *framework.Cluster) {
	t.Helper()
	platform.WaitField("ManifestBundle", "blog", "status.atProvider.plan.takeOver", "1")
	platform.Patch("ManifestBundle", "blog", "spec: {managementPolicies: null}")
	if shared := platform.WaitReady("ManifestBundle", "blog").Field("status.atProvider.shared"); shared != nil {
		t.Errorf("The bundle shares %v objects", shared)
	}
}

// pruneWeekly removes the source that the page names, which must need no approval.
func pruneWeekly(_ *testing.T, platform *framework.Cluster) {
	platform.WaitReady("ManifestBundle", "reports")
	platform.In("apps").WaitExists("ConfigMap", "weekly")
	platform.Kubectl("patch", "manifestbundle", "reports", "--type=json", `--patch=[{"op": "remove", "path": "/spec/forProvider/templates/1"}]`)
	platform.In("apps").WaitGone("ConfigMap", "weekly")
}
