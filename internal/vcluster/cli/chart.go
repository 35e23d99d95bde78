package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

// DefaultChart is the name of vcluster's own chart.
const DefaultChart = "vcluster"

// Deeper than any chart; ends a walk through a loop of links.
const maxChartDepth = 16

// A Chart is what to install: from a repository, or from a folder.
type Chart struct {
	Name       string
	Version    string // empty: the newest in Repository, or without one the CLI's own
	Repository string // empty: the CLI's default

	Dir    string // absolute; set by LoadChart
	Digest string // of the files in Dir
}

func (c Chart) flags(cli *semver.Version) ([]string, error) {
	if c.Dir != "" {
		if !filepath.IsAbs(c.Dir) {
			return nil, errors.Errorf("the chart folder %q is not an absolute path", c.Dir)
		}
		return []string{"--local-chart-dir=" + c.Dir}, nil
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	version := strings.TrimPrefix(c.Version, "v")
	if c.Repository == "" {
		return []string{"--chart-name=" + c.Name, "--chart-version=" + cmp.Or(version, cli.String())}, nil
	}
	// For its own version, spelt without a v, the CLI ignores the repository.
	if version == cli.String() {
		version = "v" + version
	}
	return []string{"--chart-name=" + c.Name, "--chart-version=" + version, "--chart-repo=" + c.Repository}, nil
}

// validate matters because the name reaches helm as a bare argument, where it
// could be a flag or a path.
func (c Chart) validate() error {
	if len(validation.IsDNS1123Label(c.Name)) > 0 {
		return errors.Errorf("%q cannot name a chart", c.Name)
	}
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(c.Version, "v")); err != nil && c.Version != "" {
		return errors.Errorf("the chart version %q is not of the form 0.36.1", c.Version)
	}
	if c.Repository == "" {
		return nil
	}
	u, err := url.Parse(c.Repository)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || u.User != nil {
		return errors.New("the chart repository must be an http or https URL without credentials")
	}
	return nil
}

// LoadChart reads the chart in the folder dir under root. Neither dir nor any
// link inside it may lead out of root.
func LoadChart(root, dir string) (Chart, error) {
	if root == "" {
		return Chart{}, errors.New("local charts are off: start the provider with --chart-root")
	}
	if !filepath.IsLocal(dir) {
		return Chart{}, errors.Errorf("%q is not a folder under --chart-root", dir)
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return Chart{}, errors.Wrap(err, "cannot resolve --chart-root")
	}
	jail, err := os.OpenRoot(absolute)
	if err != nil {
		return Chart{}, errors.Wrap(err, "cannot open --chart-root")
	}
	defer jail.Close() //nolint:errcheck // Only read.

	chart, err := readChart(jail.FS(), path.Clean(dir))
	chart.Dir = filepath.Join(absolute, dir)
	return chart, errors.Wrapf(err, "cannot read the chart %q under --chart-root", dir)
}

func readChart(files fs.FS, dir string) (Chart, error) {
	data, err := fs.ReadFile(files, path.Join(dir, "Chart.yaml"))
	if err != nil {
		return Chart{}, err
	}
	var metadata chartMetadata
	if err := yaml.Unmarshal(data, &metadata); err != nil {
		return Chart{}, errors.Wrap(err, "cannot parse Chart.yaml")
	}
	if metadata.Name == "" || metadata.Version == "" {
		return Chart{}, errors.New("its Chart.yaml lacks a name or a version")
	}
	digest := sha256.New()
	if err := hashTree(digest, files, dir, 0); err != nil {
		return Chart{}, err
	}
	return Chart{Name: metadata.Name, Version: metadata.Version, Digest: hex.EncodeToString(digest.Sum(nil))}, nil
}

// hashTree follows links, as helm does.
func hashTree(digest io.Writer, files fs.FS, name string, depth int) error {
	info, err := fs.Stat(files, name)
	switch {
	case err != nil:
		return err
	case depth > maxChartDepth:
		return errors.New("its links form a loop")
	case info.Mode().IsRegular():
		data, err := fs.ReadFile(files, name)
		_, _ = fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(data))
		return err
	case !info.IsDir():
		return errors.Errorf("%s is neither a file nor a folder", name)
	}
	entries, err := fs.ReadDir(files, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// A mounted ConfigMap keeps a second copy under a name that changes.
		counted := digest
		if strings.HasPrefix(entry.Name(), "..") {
			counted = io.Discard
		}
		if err := hashTree(counted, files, path.Join(name, entry.Name()), depth+1); err != nil {
			return err
		}
	}
	return nil
}

type chartMetadata struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}
