package plan

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

// Backing stores, by their key under controlPlane.backingStore.
const (
	embeddedEtcd     = "etcd.embedded"
	externalEtcd     = "etcd.external"
	deployedEtcd     = "etcd.deploy"
	embeddedDatabase = "database.embedded"
	externalDatabase = "database.external"
)

var (
	// storeMigrations lists, for each backing store, those that vcluster can migrate it to.
	storeMigrations = map[string][]string{
		embeddedDatabase: {deployedEtcd, embeddedEtcd, externalDatabase},
		externalEtcd:     {deployedEtcd, embeddedEtcd},
		deployedEtcd:     {embeddedEtcd},
	}

	// immutableSwitches are the boolean values that vcluster cannot change after the install.
	immutableSwitches = []jsontree.Path{
		jsontree.Dotted("sync.toHost.namespaces.enabled"), jsontree.Dotted("sync.toHost.namespaces.mappingsOnly"),
		jsontree.Dotted("privateNodes.vpn.enabled"), jsontree.Dotted("privateNodes.vpn.nodeToNode.enabled"),
	}
)

// checkUpgrade refuses an upgrade that would lose the cluster's data. The CLI's own checks are
// not enough: it never checks the distro, and it checks nothing after a failed revision.
func checkUpgrade(d *Desired, installed *helmrelease.Revision) error {
	if installed == nil || !installed.Succeeded() {
		return nil
	}
	if isLegacy(installed.Chart, installed.ChartVersion) {
		return errors.Errorf("the release has chart %s, whose values the CLI cannot carry over: convert them with \"vcluster convert config\" and upgrade it to 0.20 or later by hand, or set managementPolicies to [Observe]", installed.ChartVersion)
	}
	if from := installedDistro(installed); from != d.distro {
		return errors.Errorf("the release runs distro %s and is never switched to %s: ask for %[1]s, or make a new VCluster", from, d.distro)
	}
	if from, to := backingStore(installed.Values), backingStore(d.Values); from != to && !slices.Contains(storeMigrations[from], to) {
		return errors.Errorf("the release keeps its data in %s, and %s would start empty: restore controlPlane.backingStore in the values, or make a new VCluster", from, to)
	}
	for _, path := range immutableSwitches {
		if jsontree.GetAs[bool](installed.Values, path...) != jsontree.GetAs[bool](d.Values, path...) {
			return errors.Errorf("%s cannot change once installed: restore it in the values, or make a new VCluster", strings.Join(path, "."))
		}
	}
	return nil
}

// backingStore returns the store that values enable, or the chart's default.
func backingStore(values jsontree.Object) string {
	for _, store := range []string{embeddedEtcd, externalEtcd, deployedEtcd, embeddedDatabase, externalDatabase} {
		if jsontree.GetAs[bool](values, jsontree.Dotted("controlPlane.backingStore."+store+".enabled")...) {
			return store
		}
	}
	return embeddedDatabase
}
