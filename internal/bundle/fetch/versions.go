package fetch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

// maxVersionBytes bounds the cost of parsing a version. A tag can be no longer either.
const maxVersionBytes = 128

// A release is one version of a chart. A registry's has only the version.
type release struct{ version, url, digest string }

// A chooser picks a release as Helm does: the exact text if there is one, else the newest in the range.
// It sees each release once and keeps only a few, however many there are.
type chooser struct {
	wanted string
	// constraint is nil if wanted is no range.
	constraint *semver.Constraints

	best        release
	bestVersion *semver.Version
	exact       bool
	// newest and count are for the error.
	newest []*semver.Version
	count  int
}

func newChooser(wanted string) *chooser {
	c := &chooser{wanted: wanted}
	if wanted == "" {
		wanted = "*"
	}
	c.constraint, _ = semver.NewConstraint(wanted)
	return c
}

func (c *chooser) allows(version string) bool {
	parsed, err := semver.NewVersion(version)
	return version != "" && version == c.wanted || err == nil && c.constraint != nil && c.constraint.Check(parsed)
}

func (c *chooser) offer(r release) {
	if r.version == "" || len(r.version) > maxVersionBytes {
		return
	}
	if r.version == c.wanted && !c.exact {
		c.best, c.exact = r, true
	}
	version, err := semver.NewVersion(r.version)
	if err != nil {
		return
	}
	c.count++
	at, _ := slices.BinarySearchFunc(c.newest, version, func(a, b *semver.Version) int { return b.Compare(a) })
	c.newest = slices.Insert(c.newest, at, version)
	c.newest = c.newest[:min(len(c.newest), maxListed)]
	if !c.exact && c.constraint != nil && (c.bestVersion == nil || version.GreaterThan(c.bestVersion)) && c.constraint.Check(version) {
		c.best, c.bestVersion = r, version
	}
}

func (c *chooser) choice() (release, error) {
	if c.best.version != "" {
		return c.best, nil
	}
	if c.count == 0 {
		return release{}, problem("the repository has no version of the chart")
	}
	newest := make([]string, len(c.newest))
	for i, version := range c.newest {
		newest[i] = version.Original()
	}
	has := listSome(newest, c.count)
	switch {
	case c.wanted == "":
		return release{}, problemf("the chart has only pre-releases; set version to one of %s", has)
	case c.constraint == nil:
		return release{}, problemf("%q is neither a version nor a range; the repository has %s", printable(c.wanted), has)
	}
	return release{}, noMatchError{problem(fmt.Sprintf("no version matches %q; the repository has %s", printable(c.wanted), has))}
}

// A noMatchError is the problem of a repository that has only other versions.
type noMatchError struct{ problem }

// listSome names the first few of count items.
func listSome(first []string, count int) string {
	next := 0
	// Empty structs take no memory, and only the items that are shown are formatted.
	return abbreviate.ListFunc(make([]struct{}, count), len(first), func(struct{}) string {
		next++
		return printable(first[next-1])
	})
}

// isFullVersion reports whether a text has all three numbers, unlike a tag such as 1 or 20260101.
func isFullVersion(text string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	return err == nil
}
