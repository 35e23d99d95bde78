package vcluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/vcluster/cli"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

var (
	// Charts and CLIs before this one lay out their values in another way.
	oldestSupported = semver.MustParse("0.20.0-0")

	removedIn = map[v1alpha1.VClusterDistro]*semver.Version{
		v1alpha1.VClusterDistroK0s: semver.MustParse("0.26.0-0"),
		v1alpha1.VClusterDistroK3s: semver.MustParse("0.33.0-0"),
	}

	// The charts that vcluster has published, and the distro of each before 0.20.
	stockCharts = map[string]v1alpha1.VClusterDistro{
		cli.DefaultChart: v1alpha1.VClusterDistroK3s, "vcluster-k0s": v1alpha1.VClusterDistroK0s,
		"vcluster-k8s": v1alpha1.VClusterDistroK8s, "vcluster-eks": "eks",
	}
)

// stockVersion returns nil for a chart whose version says nothing about
// vcluster's: a fork, or the one in vcluster's sources, which is always 0.0.1.
func stockVersion(chart, version string) *semver.Version {
	parsed, err := semver.NewVersion(version)
	if stockCharts[chart] == "" || err != nil || parsed.String() == "0.0.1" {
		return nil
	}
	return parsed
}

func isLegacy(chart, version string) bool {
	v := stockVersion(chart, version)
	return v != nil && v.LessThan(oldestSupported)
}

func distroOf(revision *helmrelease.Revision) v1alpha1.VClusterDistro {
	switch {
	case revision == nil:
		return v1alpha1.VClusterDistroK8s
	case isLegacy(revision.Chart, revision.ChartVersion):
		return stockCharts[revision.Chart]
	}
	return cmp.Or(enabledDistro(revision.Values), v1alpha1.VClusterDistroK8s)
}

// isVirtualCluster tells a virtual cluster's release from another of its name.
func isVirtualCluster(state *host.State) bool {
	latest, running := state.Latest(), state.Workload != nil && state.Workload.IsControlPlane
	if latest == nil {
		return running
	}
	return stockCharts[latest.Chart] != "" || tree(latest.Values).text(markPath) != "" || (running && latest.HasWorkload)
}

// checkSupported says what this CLI and chart cannot do, and what would help.
func checkSupported(d *release, program *semver.Version) error {
	switch {
	case program.LessThan(oldestSupported):
		return errors.Errorf("vcluster CLI %s is too old: point --vcluster-binary at 0.20 or later", program)
	case isLegacy(d.chart.Name, d.chart.Version):
		return errors.Errorf("chart %s %s lays out its values in a way that CLI %s refuses: set chart.version to 0.20.0 or later", d.chart.Name, d.chart.Version, program)
	case d.chart.Dir == "" && d.chart.Version == "0.0.1":
		return errors.New("the CLI takes chart version 0.0.1 for the newest one: set chart.version to a released version, or use chart.localDir")
	}
	removed := removedIn[d.distro]
	if removed == nil {
		return nil
	}
	cure := "use distro k8s in a new VCluster, or run the provider with a --vcluster-binary before %[2]d.%[3]d and set a chart.version before that too"
	chart := stockVersion(d.chart.Name, d.chart.Version)
	switch {
	case !program.LessThan(removed):
		return errors.Errorf("distro %[1]s was removed in vcluster %[2]d.%[3]d, and the CLI in use is %[4]s: "+cure, d.distro, removed.Major(), removed.Minor(), program)
	case chart != nil && !chart.LessThan(removed):
		return errors.Errorf("distro %[1]s was removed in vcluster %[2]d.%[3]d, and the chart is %[4]s: "+cure, d.distro, removed.Major(), removed.Minor(), chart)
	case d.chart.Version == "" && d.chart.Repository != "":
		return errors.Errorf("distro %s was removed in vcluster %d.%d, and the newest chart may lack it: set chart.version", d.distro, removed.Major(), removed.Minor())
	}
	return nil
}

// checkChange refuses an upgrade that would lose the cluster's data. The CLI
// does not check the distro, and after a failed revision it checks nothing.
func checkChange(d *release, installed *helmrelease.Revision) error {
	if installed == nil || !installed.Succeeded() {
		return nil
	}
	if isLegacy(installed.Chart, installed.ChartVersion) {
		return errors.Errorf("the release has chart %s, whose values the CLI cannot carry over: convert them with \"vcluster convert config\" and upgrade it to 0.20 or later by hand, or set managementPolicies to [Observe]", installed.ChartVersion)
	}
	if was := distroOf(installed); was != d.distro {
		return errors.Errorf("the release runs distro %s and is never switched to %s: ask for %[1]s, or make a new VCluster", was, d.distro)
	}
	live := tree(installed.Values)
	if was, is := storeOf(live), storeOf(d.values); was != is && !slices.Contains(storeMigrations[was], is) {
		return errors.Errorf("the release keeps its data in %s, and %s would start empty: restore controlPlane.backingStore in the values, or make a new VCluster", was, is)
	}
	for _, p := range fixedSwitches {
		if live.isTrue(p) != d.values.isTrue(p) {
			return errors.Errorf("%s cannot change once installed: restore it in the values, or make a new VCluster", strings.Join(p, "."))
		}
	}
	return nil
}

// Backing stores, by their key under controlPlane.backingStore.
const (
	embeddedEtcd     = "etcd.embedded"
	externalEtcd     = "etcd.external"
	deployedEtcd     = "etcd.deploy"
	embeddedDatabase = "database.embedded"
	externalDatabase = "database.external"
)

var (
	// The changes that the CLI allows.
	storeMigrations = map[string][]string{
		embeddedDatabase: {deployedEtcd, embeddedEtcd, externalDatabase},
		externalEtcd:     {deployedEtcd, embeddedEtcd},
		deployedEtcd:     {embeddedEtcd},
	}

	fixedSwitches = []path{
		dotted("sync.toHost.namespaces.enabled"), dotted("sync.toHost.namespaces.mappingsOnly"),
		dotted("privateNodes.vpn.enabled"), dotted("privateNodes.vpn.nodeToNode.enabled"),
	}
)

func storeOf(values tree) string {
	for _, store := range []string{embeddedEtcd, externalEtcd, deployedEtcd, embeddedDatabase, externalDatabase} {
		if values.isTrue(dotted("controlPlane.backingStore." + store + ".enabled")) {
			return store
		}
	}
	return embeddedDatabase
}
