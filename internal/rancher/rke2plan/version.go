package rke2plan

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// buildSuffix matches the part of a version after the plus sign, such as rke2r1 or k3s2.
var buildSuffix = regexp.MustCompile(`^(rke2|k3s)r?(\d{1,9})$`)

// A version is a release of RKE2 or K3s.
type version struct {
	*semver.Version

	distribution string
	build        int
}

func parseVersion(text string) (version, bool) {
	parsed, err := semver.NewVersion(text)
	if err != nil {
		return version{}, false
	}
	suffix := buildSuffix.FindStringSubmatch(parsed.Metadata())
	if suffix == nil {
		return version{}, false
	}
	build, _ := strconv.Atoi(suffix[2])
	return version{parsed, suffix[1], build}, true
}

// compare also orders builds of one Kubernetes version, which semantic versioning does not.
func (v version) compare(other version) int {
	return cmp.Or(v.Compare(other.Version), cmp.Compare(v.build, other.build))
}

// Distribution returns rke2 or k3s for a version, or "" if it is neither.
func Distribution(text string) string {
	parsed, _ := parseVersion(text)
	return parsed.distribution
}

// checkUpgrade refuses the changes of version that Rancher would attempt, and that a cluster does not survive.
func checkUpgrade(from, to string) error {
	old, knownOld := parseVersion(from)
	next, knownNext := parseVersion(to)
	switch {
	case !knownOld || !knownNext:
	case old.distribution != next.distribution:
		return errors.Errorf("cannot go from %s to %s: a cluster cannot change between RKE2 and K3s", from, to)
	case next.compare(old) < 0:
		return errors.Errorf("cannot go from %s back to %s: Kubernetes has no downgrades; set kubernetesVersion to %s or later", from, to, from)
	case next.Major() != old.Major() || next.Minor() > old.Minor()+1:
		return errors.Errorf("cannot go from %s to %s: an upgrade must not skip a minor version; go to a release of %d.%d first", from, to, old.Major(), old.Minor()+1)
	}
	return nil
}

func (p *planner) planVersion() error {
	stored := jsontree.GetAs[string](p.document, "spec", "kubernetesVersion")
	if p.version == "" || p.version == stored {
		return nil
	}
	if p.live.provisioned() {
		applied := p.live.AppliedVersion()
		// Machines may already run the stored version, unless Rancher does not know it.
		from := stored
		if applied != "" && p.live.lacksRelease(stored) {
			from = applied
		}
		if err := checkUpgrade(from, p.version); err != nil {
			return err
		}
		if applied == "" && !sameMinor(from, p.version) || checkUpgrade(applied, p.version) != nil {
			p.postpone("the upgrade to %s waits until every machine runs %s", p.version, stored)
			return nil
		}
	}
	jsontree.Set(p.document, p.version, "spec", "kubernetesVersion")
	p.change("kubernetesVersion")
	return nil
}

func sameMinor(a, b string) bool {
	x, knownX := parseVersion(a)
	y, knownY := parseVersion(b)
	return !knownX || !knownY || x.Minor() == y.Minor()
}

// UnknownVersion describes a version that is not among those that Rancher lists.
func UnknownVersion(wanted string, listed []string) error {
	const shown = 6
	var newest []version
	for _, text := range listed {
		if parsed, ok := parseVersion(text); ok {
			newest = append(newest, parsed)
		}
	}
	slices.SortFunc(newest, func(a, b version) int { return b.compare(a) })
	newest = slices.CompactFunc(newest, func(a, b version) bool { return a.Minor() == b.Minor() })
	names := make([]string, min(len(newest), shown))
	for i := range names {
		names[i] = newest[i].Original()
	}
	return errors.Errorf("Rancher has no Kubernetes version %s, and would wait for it for ever; the newest of each minor version are %s", wanted, strings.Join(names, ", "))
}

// IgnoredSettings names the keys for the distribution's config file that Rancher stores and then drops:
// those that a release does not have, and those whose value is a number or a map.
func (d *Desired) IgnoredSettings(release *rancher.Release) []string {
	ignored := map[string]bool{}
	for _, config := range d.configFiles() {
		for key, value := range config {
			_, onServers := release.ServerArgs[key]
			_, onAgents := release.AgentArgs[key]
			switch value.(type) {
			case nil:
			case string, bool, []any:
				if !onServers && !onAgents && len(release.ServerArgs) > 0 {
					ignored[key+" (not a setting of "+release.Version+")"] = true
				}
			default:
				ignored[key+" (not a string, a boolean or a list)"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(ignored))
}

// configFiles returns the parts of the spec from which Rancher makes the distribution's config file.
func (d *Desired) configFiles() []jsontree.Object {
	config := jsontree.GetAs[jsontree.Object](d.settings, "spec", "rkeConfig")
	files := []jsontree.Object{jsontree.GetAs[jsontree.Object](config, "machineGlobalConfig")}
	for _, selected := range objects(config["machineSelectorConfig"]) {
		files = append(files, jsontree.GetAs[jsontree.Object](selected, "config"))
	}
	return files
}
