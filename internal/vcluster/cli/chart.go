package cli

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
)

// DefaultChart is the name of vcluster's own chart.
const DefaultChart = "vcluster"

// A Chart names the chart to install, either in a repository or in a local folder.
type Chart struct {
	Name       string
	Version    string // empty: the newest in Repository, or the CLI's own version if Repository is empty too
	Repository string // empty: the CLI's default

	Dir    string // absolute; set by LoadChart
	Digest string // of the files in Dir
}

// flags returns the flags of "vcluster create" that select the chart.
func (c Chart) flags(cliVersion *semver.Version) ([]string, error) {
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
		return []string{"--chart-name=" + c.Name, "--chart-version=" + cmp.Or(version, cliVersion.String())}, nil
	}
	// The CLI ignores the repository when it is asked for its own version, unless that has a "v" prefix.
	if version == cliVersion.String() {
		version = "v" + version
	}
	return []string{"--chart-name=" + c.Name, "--chart-version=" + version, "--chart-repo=" + c.Repository}, nil
}

// validate checks a chart from a repository. The CLI passes the name to helm as a positional
// argument, so helm could take an unchecked one for a flag or a path.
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
