package plan

import (
	"cmp"

	"github.com/Masterminds/semver/v3"

	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// oldestSupported is the first version of the chart and the CLI that has today's layout of values.
var oldestSupported = semver.MustParse("0.20.0-0")

// officialCharts maps the charts that vcluster has published to the distro that each ran before 0.20.
var officialCharts = map[string]Distro{
	cli.DefaultChart: DistroK3s, "vcluster-k0s": DistroK0s, "vcluster-k8s": DistroK8s, "vcluster-eks": "eks",
}

// officialVersion returns the version of vcluster that a chart installs, or nil if that is unknown.
// It is unknown for a fork, and for the chart in vcluster's source tree, whose version is always 0.0.1.
func officialVersion(chart, version string) *semver.Version {
	parsed, err := semver.NewVersion(version)
	if officialCharts[chart] == "" || err != nil || parsed.String() == "0.0.1" {
		return nil
	}
	return parsed
}

// isLegacy reports whether an official chart is older than oldestSupported.
func isLegacy(chart, version string) bool {
	v := officialVersion(chart, version)
	return v != nil && v.LessThan(oldestSupported)
}

// installedDistro returns the distro that a revision runs, or k8s if revision is nil.
func installedDistro(revision *helmrelease.Revision) Distro {
	switch {
	case revision == nil:
		return DistroK8s
	case isLegacy(revision.Chart, revision.ChartVersion):
		return officialCharts[revision.Chart]
	}
	return cmp.Or(enabledDistro(revision.Values), DistroK8s)
}

// IsVirtualCluster reports whether what has the name on the host is a virtual cluster,
// and not some other Helm release or workload.
func IsVirtualCluster(state *host.State) bool {
	latest := state.Latest()
	hasControlPlane := state.Workload != nil && state.Workload.IsControlPlane
	if latest == nil {
		return hasControlPlane
	}
	isOfficial := officialCharts[latest.Chart] != ""
	hasOwnerMark := helmrelease.OwnerMark(latest.Values) != ""
	renderedControlPlane := hasControlPlane && latest.HasWorkload
	return isOfficial || hasOwnerMark || renderedControlPlane
}
