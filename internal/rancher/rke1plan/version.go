package rke1plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
)

var (
	fullVersion  = regexp.MustCompile(`^v\d+\.\d+\.\d+-rancher\d[-.\d]*$`)
	shortVersion = regexp.MustCompile(`^v?(\d+\.\d+)(?:\.x|(\.\d+))?$`)
)

// IsFullVersion reports whether a version is spelt as RKE spells it: v1.31.7-rancher1-1.
func IsFullVersion(version string) bool { return fullVersion.MatchString(version) }

// ResolveVersion returns the first candidate that a version names. A short one,
// such as 1.31, 1.31.x or v1.31.7, names every full version that begins so.
// Rancher resolves these afresh on each write, which can start an upgrade; with
// the stored version as the first candidate, the cluster stays where it is.
func ResolveVersion(version string, candidates ...string) (string, bool) {
	prefix := ""
	if parts := shortVersion.FindStringSubmatch(version); parts != nil {
		prefix = "v" + parts[1] + "."
		if parts[2] != "" {
			prefix = "v" + parts[1] + parts[2] + "-"
		}
	}
	i := slices.IndexFunc(candidates, func(c string) bool {
		return c != "" && (c == version || prefix != "" && strings.HasPrefix(c, prefix))
	})
	if i < 0 {
		return "", false
	}
	return candidates[i], true
}

// StoredVersion is the Kubernetes version in a live cluster's configuration.
func StoredVersion(live map[string]any) string {
	return text(lookup(live, path{configKey, versionKey}))
}

// Runs reports whether an API server's version is the stored one. An unknown version passes.
func Runs(running, stored string) bool {
	r, errRunning := semver.NewVersion(running)
	s, errStored := semver.NewVersion(stored)
	return errRunning != nil || errStored != nil || r.Major() == s.Major() && r.Minor() == s.Minor() && r.Patch() == s.Patch()
}

// CheckUpgrade refuses a minor version below the running one, which Rancher would attempt.
func CheckUpgrade(running, wanted string) error {
	r, errRunning := semver.NewVersion(running)
	w, errWanted := semver.NewVersion(wanted)
	if errRunning == nil && errWanted == nil && w.Major() == r.Major() && w.Minor() < r.Minor() {
		return errors.Errorf("cannot go from Kubernetes %s back to %s: Kubernetes has no downgrades; raise kubernetesVersion", running, wanted)
	}
	return nil
}

// CheckServer refuses a Rancher server that cannot be shown to provision RKE1.
func CheckServer(version string) error {
	const harm = "Rancher 2.12 and later accept an RKE1 cluster, never provision it, and cannot restart while it exists"
	// Builds of a release branch are named like v2.11-0123abc-head.
	release, _, _ := strings.Cut(version, "-")
	v, err := semver.NewVersion(release)
	if err != nil || !strings.Contains(release, ".") || v.Major() < 2 {
		return errors.Errorf("cannot tell from its version %q whether this Rancher supports RKE1: %s; use a release up to 2.11", version, harm)
	}
	if v.Major() > 2 || v.Minor() > 11 {
		return errors.Errorf("cannot create an RKE1 cluster on Rancher %s: %s; use Rancher 2.11 or older", version, harm)
	}
	return nil
}
