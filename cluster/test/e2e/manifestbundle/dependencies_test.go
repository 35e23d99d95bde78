package manifestbundle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func dependsOn(names ...string) string {
	return "dependsOn: [{name: " + strings.Join(names, "}, {name: ") + "}]"
}

// dependencyKeepsValue checks for longer than a bundle lets a change settle that a ConfigMap keeps its value.
func (f *fixture) dependencyKeepsValue(name, value string) {
	f.t.Helper()
	framework.Consistently(f.t, 3*time.Second, func() error { return framework.Contains(f.target.Get("ConfigMap", name).Str("data.key"), value) })
}

func TestDependencyIsAwaitedButDriftRepairIsNot(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", configMaps("a", "old"), dependsOn("base"))
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "WaitingForDependency", "base, which does not exist").Condition("Synced").Status)
	f.putBundle("base", deployment("web", 1, "image: one"))
	f.WaitNotReady(kind, "app", "WaitingForDependency", "base, which is not Ready")
	f.wantConfigMaps()
	f.target.CompleteRollout("web")
	f.WaitReady(kind, "app")
	f.wantAtRest("app", "base")

	f.putBundle("base", deployment("web", 1, "image: two"))
	f.WaitNotReady(kind, "base", "Unhealthy")
	want(t, "Ready with nothing to do", "True", f.Reconcile(kind, "app").Condition("Ready").Status)
	f.putBundle("app", configMaps("a", "new"), dependsOn("base"))
	f.WaitNotReady(kind, "app", "WaitingForDependency", "base, which is not Ready")
	f.target.Patch("ConfigMap", "a", "data: {key: drifted}")
	f.target.WaitField("ConfigMap", "a", "data.key", "value")
	f.wantConfigMaps("a", "old")
	f.target.CompleteRollout("web")
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a", "new")
}

func TestDependencyThatIsEditedTogetherGoesFirst(t *testing.T) {
	for name, order := range map[string][]string{"DependentFirst": {"app", "base"}, "DependencyFirst": {"base", "app"}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			applyBoth := func(version string) {
				manifests := map[string]string{
					"app":  f.manifest("app", configMap("a", "key: "+version), dependsOn("base")),
					"base": f.manifest("base", deployment("web", 1, "image: "+version)),
				}
				f.Apply(manifests[order[0]] + "\n---\n" + manifests[order[1]])
			}
			applyBoth("one")
			f.target.CompleteRollout("web")
			f.WaitReady(kind, "app")
			applyBoth("two")
			f.WaitNotReady(kind, "base", "Unhealthy")
			f.dependencyKeepsValue("a", "one")
			f.target.CompleteRollout("web")
			f.target.WaitField("ConfigMap", "a", "data.key", "two")
		})
	}
}

// Pausing the dependency stands for one that is slow to notice the edit, as it stays Ready at its former revision.
func TestDependencyMustBeReadyWithTheSameInputs(t *testing.T) {
	f := newFixture(t)
	const values = "valuesFrom: [{configMapRef: {name: shared}}]"
	f.PutConfigMap("shared", "values.yaml", "version: one")
	f.putReady("base", configMap("b", "key: {{ .version }}"), values)
	f.putReady("app", configMap("a", "key: {{ .version }}"), values, dependsOn("base"))
	f.Annotate(kind, "base", "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, "base", "ReconcilePaused")
	f.PutConfigMap("shared", "values.yaml", "version: two")
	f.WaitNotReady(kind, "app", "WaitingForDependency", "current content of its inputs")
	f.dependencyKeepsValue("a", "one")
	f.Annotate(kind, "base", "crossplane.io/paused", "")
	f.target.WaitField("ConfigMap", "a", "data.key", "two")
}

func TestDependencyCycleIsReportedAndCanBeDeleted(t *testing.T) {
	for _, length := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			f := newFixture(t)
			member := func(i int) string { return fmt.Sprint("m", i%length) }
			for i := range length {
				f.putReady(member(i), configMaps(member(i)))
			}
			for i := range length {
				f.putBundle(member(i), configMaps(member(i)), dependsOn(member(i+1)))
			}
			for i := range length {
				var path []string
				for step := range length + 1 {
					path = append(path, member(i+step))
				}
				f.WaitNotSynced(kind, member(i), "DependencyCycle", strings.Join(path, " -> "))
			}
			f.putBundle("outside", configMaps("outside"), dependsOn("m0"))
			f.WaitNotReady(kind, "outside", "WaitingForDependency")
			f.Kubectl("delete", "manifestbundles", "--all", "--wait=false")
			for i := range length {
				f.WaitGone(kind, member(i))
			}
			f.wantConfigMaps()
		})
	}
}

func TestDependencyCycleIsReportedWithoutAClusterAndHeals(t *testing.T) {
	f := newFixture(t)
	f.putBundle("a", configMaps("a"), dependsOn("b"), "cluster: {secretRef: {name: nowhere}}")
	f.putBundle("b", configMaps("b"), dependsOn("a"))
	f.WaitNotSynced(kind, "a", "DependencyCycle", "a -> b -> a")
	f.putReady("b", configMaps("b"))
	f.WaitNotReady(kind, "a", "WaitingForInput")
}

func TestDependenciesAreDeletedLast(t *testing.T) {
	for name, deleteAll := range map[string]func(*fixture){
		"DependencyFirst": func(f *fixture) { f.Kubectl("delete", "manifestbundle", "base", "middle", "app", "--wait=false") },
		"DependentFirst":  func(f *fixture) { f.Kubectl("delete", "manifestbundle", "app", "middle", "base", "--wait=false") },
		"ByTheirOwner":    func(f *fixture) { f.Delete("ConfigMap", "owner") },
		"ByTheNamespace":  func(f *fixture) { f.Delete("Namespace", f.Namespace) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			owned := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: %s}]}", f.Apply(configMaps("owner")).GetUID())
			f.putBundle("base", configMaps("base"), owned)
			f.putBundle("middle", "", owned, dependsOn("base"))
			f.putReady("app", configMaps("app", wave("held", 1)), owned, dependsOn("middle"))
			f.target.Patch("ConfigMap", "held", "metadata: {finalizers: [example.org/hold]}")
			deleteAll(f)
			f.WaitNotReady(kind, "app", "Deleting", "held")
			f.WaitNotReady(kind, "middle", "Deleting", "ManifestBundle/app")
			f.WaitNotReady(kind, "base", "Deleting", "ManifestBundle/middle")
			f.wantConfigMaps("app", "base", "held")
			f.target.Patch("ConfigMap", "held", "metadata: {finalizers: null}")
			f.WaitGone(kind, "base")
			f.wantConfigMaps()
		})
	}
}

func TestDependencyThatIsDeletedAloneGoes(t *testing.T) {
	f := newFixture(t)
	f.putBundle("base", configMaps("base"))
	f.putReady("app", configMaps("a"), dependsOn("base"))
	f.target.Patch("ConfigMap", "base", "metadata: {finalizers: [example.org/hold]}")
	f.Delete(kind, "base")
	f.putBundle("app", configMaps("a", "b"), dependsOn("base"))
	f.WaitNotReady(kind, "app", "WaitingForDependency", "base, which is being deleted")
	f.target.Patch("ConfigMap", "base", "metadata: {finalizers: null}")
	f.WaitGone(kind, "base")
	f.WaitNotReady(kind, "app", "WaitingForDependency", "does not exist")
	f.wantConfigMaps("a")
}
