package sets

import (
	"fmt"
	"strings"
	"testing"
)

// putDependent creates a set that depends on others. Its ConfigMaps are named app-<cluster>, and it reads the same value.
func (f *fleet) putDependent(name, dependency string) {
	f.t.Helper()
	f.Apply(f.manifest(name, fmt.Sprintf("dependsOn: [{name: %s}], templates: [{inline: %q}], valuesFrom: [{configMapRef: {name: values}}]",
		dependency, strings.ReplaceAll(settings, `"{{ cluster.name }}"`, `"`+name+`-{{ cluster.name }}"`)), "rollout: {maxConcurrent: 1}"))
}

func TestSetsDependOnEachOtherClusterByCluster(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.edit("1")
	f.putDependent("app", set)
	f.WaitNotReady(kind, "app", "WaitingForDependency", "the set addons, which does not exist")
	f.put(settings, "rollout: {stages: ["+canary+", "+gated+"]}")
	f.WaitNotReady(kind, "app", "WaitingForDependency", "ExternalCluster/p", "no bundle for this cluster")
	f.staysAt("c=1 app-c=1")
	f.approve(f.status("revision"), "prod")
	f.WaitReady(kind, "app")

	// Both read the edited ConfigMap. Where the dependency is Ready with its former revision, the dependent waits.
	second := f.next("2")
	f.waitValues("c=2 app-c=2 p=1 app-p=1")
	f.WaitNotReady(kind, "app", "WaitingForDependency", "ExternalCluster/p", "latest revision")
	f.approve(second, "prod")
	f.waitValues("c=2 app-c=2 p=2 app-p=2")

	f.target.Patch("ConfigMap", "app-p", "metadata: {finalizers: [example.org/slow]}")
	f.Delete(kind, set)
	f.Delete(kind, "app")
	f.WaitNotReady(kind, set, "Deleting", "ManifestBundleSet/app")
	f.staysAt("c=2 p=2 app-p=2")
	f.target.Patch("ConfigMap", "app-p", "metadata: {finalizers: null}")
	f.wantNothingLeft()
	f.waitValues("")
}

func TestASetCanDependOnABundleAndReportsACycle(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	f.edit("1")
	f.putDependent("one", "two")
	f.putDependent("two", "one")
	f.WaitNotSynced(kind, "one", "DependencyCycle", "one -> two -> one")
	f.WaitNotSynced(kind, "two", "DependencyCycle", "two -> one -> two")

	f.putDependent("two", "database")
	f.WaitNotReady(kind, "two", "WaitingForDependency", "database")
	f.Apply(`{kind: ManifestBundle, metadata: {name: database}, spec: {forProvider: {cluster: {ref: {kind: ExternalCluster, name: p}}}}}`)
	f.WaitReady(kind, "one")
	f.waitValues("one-p=1 two-p=1")
}
