package charts

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// A corpusItem is a chart or a kustomization of another project. cluster/README.md has the layout of its folder.
type corpusItem string

func (i corpusItem) path(name string) string { return filepath.Join(string(i), name) }

// text returns a file of the item, or "" if it has none.
func (i corpusItem) text(name string) string {
	data, _ := os.ReadFile(i.path(name))
	return string(data)
}

func (i corpusItem) isChart() bool { return i.text("path") == "" }

// settings returns those of a bundle of the item.
func (i corpusItem) settings(f *fixture) []string {
	folder, format := "chart", "helm: {}"
	if !i.isChart() {
		folder, format = "tree", fmt.Sprintf("kustomize: true, path: %q", strings.TrimSpace(i.text("path")))
	}
	files := tarball.Files{}
	framework.Check(f.t, fs.WalkDir(os.DirFS(i.path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = i.text(filepath.Join(folder, name))
		}
		return err
	}))
	return []string{
		"wait: false", fmt.Sprintf("templates: [{%s, %s}]", f.origin(files.Pack(folder)), format),
		fmt.Sprintf("valuesFrom: [{inline: %q}]", i.text("values.yaml")), i.text("bundle.yaml"),
	}
}

// forEachCorpusItem gives each item a cluster of its own, because their webhooks and CRDs would get in each other's way.
func forEachCorpusItem(t *testing.T, wanted func(corpusItem) bool, test func(*fixture, corpusItem)) {
	t.Helper()
	root := os.Getenv("E2E_CORPUS")
	if root == "" {
		t.Skip("The corpus is other projects' files. Set E2E_CORPUS to a folder that holds it.")
	}
	entries, err := os.ReadDir(root)
	framework.Check(t, err)
	for _, entry := range entries {
		if item := corpusItem(filepath.Join(root, entry.Name())); entry.IsDir() && wanted(item) {
			t.Run(entry.Name(), func(t *testing.T) {
				e := framework.New(t)
				f := fixtureOn(t, e, e.NewCluster(stack.ClusterOptions{}))
				f.completeJobs()
				test(f, item)
			})
		}
	}
}

func TestCorpusInstallsAndRests(t *testing.T) {
	forEachCorpusItem(t, func(corpusItem) bool { return true }, func(f *fixture, item corpusItem) {
		provider := f.OwnProvider()
		f.putNamed(app, item.settings(f)...)
		f.t.Log(f.WaitReady(kind, app).Int("status.atProvider.objects"), "objects")
		f.wantAtRest(provider)
	})
}

// workloadsAndConfiguration returns all that would restart a pod, or change a password, if it changed.
func (f *fixture) workloadsAndConfiguration() map[string]any {
	found := map[string]any{}
	for objectKind, field := range map[string]string{"Deployment": "spec.template", "StatefulSet": "spec.template", "DaemonSet": "spec.template", "Secret": "data", "ConfigMap": "data"} {
		for _, o := range f.target.List(objectKind) {
			if !strings.HasPrefix(o.GetName(), "sh.helm.release") {
				found[objectKind+" "+o.GetName()] = o.Field(field)
			}
		}
	}
	return found
}

func TestCorpusIsTakenOverFromHelm(t *testing.T) {
	forEachCorpusItem(t, corpusItem.isChart, func(f *fixture, item corpusItem) {
		provider, args := f.OwnProvider(), []string{"install", app, item.path("chart")}
		if item.text("values.yaml") != "" {
			args = append(args, "--values="+item.path("values.yaml"))
		}
		_, err := f.helm("helm4", args...)
		framework.Check(f.t, err)
		before := f.workloadsAndConfiguration()
		f.putNamed(app, append(item.settings(f), takeOver)...)
		f.WaitReady(kind, app)
		want(f.t, "after the take-over", before, f.workloadsAndConfiguration())
		want(f.t, "Helm's records", nil, f.helmRecords())
		f.wantAtRest(provider)
		f.Annotate(kind, app, prefix+"upgrade", "now")
		f.wantAtRest(nil)
		want(f.t, "after an upgrade", before, f.workloadsAndConfiguration())
	})
}
