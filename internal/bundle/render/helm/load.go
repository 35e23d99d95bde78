// Package helm renders charts with Helm's own loader and engine, as helm install and helm upgrade would. It works in
// memory, and reads no file and no network. Helm limits neither time nor memory, so only the render child may call it.
package helm

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"
	helmarchive "helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

var byteOrderMark = []byte("\xef\xbb\xbf")

type chart struct{ loaded *chartv2.Chart }

func (c chart) Name() string { return c.loaded.Name() }

func (c chart) Version() string { return c.loaded.Metadata.Version }

// Load reads a chart, and unpacks its subcharts within budget. It refuses one that Helm would not install.
func Load(files archive.Tree, packaged bool, budget *archive.Budget) (_ render.Chart, err error) {
	rules := ignore.Empty()
	if !packaged {
		if rules, err = ignore.Parse(bytes.NewReader(files[ignore.HelmIgnore])); err != nil {
			return nil, errors.Wrap(err, "cannot read "+ignore.HelmIgnore)
		}
		rules.AddDefaults()
	}
	var buffered []*helmarchive.BufferedFile
	for _, name := range files.Paths() {
		if !isIgnored(rules, name) {
			buffered = append(buffered, &helmarchive.BufferedFile{Name: name, Data: bytes.TrimPrefix(files[name], byteOrderMark)})
		}
	}
	loaded, err := loader.LoadFilesWithBudget(buffered, helmarchive.NewBudgetedReader(int64(budget.Bytes), budget.Entries))
	if err != nil {
		return nil, errors.Wrap(err, "cannot load the chart")
	}
	sortSubcharts(loaded)
	return chart{loaded}, checkInstallable(loaded)
}

// Ignored returns a test for the files and folders that the text of a .helmignore leaves out. That is never the file itself.
func Ignored(helmignore []byte) (func(name string, isDir bool) bool, error) {
	rules, err := ignore.Parse(bytes.NewReader(helmignore))
	return func(name string, isDir bool) bool {
		return name != ignore.HelmIgnore && (isDir && rules.Ignore(name, fileKind{isDir: true}) || isIgnored(rules, name))
	}, errors.Wrap(err, "cannot read "+ignore.HelmIgnore)
}

// isIgnored applies the rules to a file and to its folders. A rule such as *.tgz does not hide a packaged subchart.
func isIgnored(rules *ignore.Rules, name string) bool {
	if name == "Chart.yaml" || path.Dir(name) == "charts" && path.Ext(name) == ".tgz" {
		return false
	}
	for isDir := false; name != "."; name, isDir = path.Dir(name), true {
		if rules.Ignore(name, fileKind{isDir: isDir}) {
			return true
		}
	}
	return false
}

// A fileKind is as much of a fs.FileInfo as the rules look at.
type fileKind struct {
	fs.FileInfo

	isDir bool
}

func (k fileKind) IsDir() bool { return k.isDir }

// sortSubcharts undoes the random order in which the loader finds them.
func sortSubcharts(c *chartv2.Chart) {
	slices.SortStableFunc(c.Dependencies(), func(a, b *chartv2.Chart) int {
		return strings.Compare(a.Name()+" "+a.Metadata.Version, b.Name()+" "+b.Metadata.Version)
	})
	for _, subchart := range c.Dependencies() {
		sortSubcharts(subchart)
	}
}

func checkInstallable(c *chartv2.Chart) error {
	if version := c.Metadata.APIVersion; version != chartv2.APIVersionV1 && version != chartv2.APIVersionV2 {
		return errors.Errorf("its Chart.yaml has the apiVersion %.20q, and only v1 and v2 are known", version)
	}
	if c.Metadata.Type == "library" {
		return errors.Errorf("%s is a library chart, which cannot be installed", c.Name())
	}
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(subchart *chartv2.Chart) bool { return subchart.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return errors.Errorf("its charts folder lacks the dependencies %s; run helm dependency build before you package it", strings.Join(missing, ", "))
	}
	return nil
}
