package sets

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// See https://github.com/open-cluster-management-io/ocm/issues/327.
// See https://github.com/projectsveltos/addon-controller/issues/1218.
func TestABadRevisionHaltsAtTheFirstStageAndPrunesNothing(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	good := f.complete("stages: [" + canary + "]")
	f.next("broken")
	f.WaitNotSynced(kind, set, "Halted", "ExternalCluster/c", "this value is broken")
	f.waitStatus("phase=Halted", "stage=canary", "failed=1", "updated=1", "lastGoodRevision="+good, "blocking.0.cluster=ExternalCluster/c")
	f.staysAt("c=1 p=1")

	f.edit("1")
	f.PutConfigMap("templates", "objects.yaml", "# Someone has emptied this file.")
	f.WaitNotSynced(kind, set, "Halted", "ExternalCluster/c", "PruneHeld")
	f.staysAt("c=1 p=1")

	// The last good revision needs no second proof.
	f.setRollout("stages: [{name: all, approval: true}]")
	f.PutConfigMap("templates", "objects.yaml", settings)
	want(t, "the revision", good, f.WaitReady(kind, set).Str("status.atProvider.revision"))
}

// See https://github.com/projectsveltos/addon-controller/issues/1841.
func TestARollbackReturnsEveryClusterAndIsNotRepeated(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "c").add("prod", "p").add("other", "o")
	good := f.completeWorkload("onFailure: Rollback, timeout: 4s, stages: [" + canary + ", {name: prod, clusters: {matchLabels: {ring: prod}}}]")
	bad := f.next("2")
	f.setHealth("c", "2", true)
	f.waitValues("c=2 p=2 o=1")
	f.WaitNotSynced(kind, set, "RolledBack", bad, good, "ExternalCluster/p", "not healthy within the timeout of 4s")
	f.setHealth("c", "1", true)
	f.setHealth("p", "1", true)
	f.waitStatus("phase=RolledBack", "revision="+bad, "lastGoodRevision="+good, "updated=0", "ready=3", "failed=0")

	// Neither a restart, nor the loss of the status and of the set's record, tries it again.
	f.Provider.Kill()
	f.PatchStatus(kind, set, "status: null")
	f.Annotate(kind, set, prefix+"rollout", "")
	f.Provider.Start()
	f.Reconcile(kind, set)
	f.waitStatus("phase=RolledBack", "lastGoodRevision="+good)
	f.add("canary", "new")
	f.setHealth("new", "1", true)
	f.staysAt("c=1 p=1 o=1 new=1")

	f.setRollout("timeout: 10m")
	f.Annotate(kind, set, prefix+"retry", "1")
	for _, name := range []string{"c", "new", "p", "o"} {
		f.setHealth(name, "2", true)
	}
	f.waitStatus("phase=Complete", "lastGoodRevision="+bad)
}

func TestARollbackPrunesWhatTheBadRevisionAdded(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.complete("onFailure: Rollback, stages: [" + canary + "]")
	f.PutConfigMap("templates", "objects.yaml", settings+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {value: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: Not_Valid}}`)
	// A refusal may pass, so the rollback waits a little.
	f.WaitNotSynced(kind, set, "Halted", "ApplyFailed")
	f.waitValues("c=1 p=1 extra=x")
	f.WaitNotSynced(kind, set, "RolledBack", "Not_Valid")
	f.waitValues("c=1 p=1")
}

func TestARollbackIncludesTheRevisionThatWasToBeMendedAndNeedsNoInput(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.completeWorkload("onFailure: Rollback, stages: [" + canary + "]")
	f.next("2")
	f.setHealth("c", "2", true)
	f.waitValues("c=2 p=2")
	f.next("3")
	f.waitValues("c=3 p=2")
	f.Delete("ConfigMap", "values")
	f.WaitNotReady(kind, set, "WaitingForInput")
	f.setRollout("timeout: 1s")
	f.WaitNotSynced(kind, set, "RolledBack", "ConfigMap values does not exist", "ExternalCluster/c")
	f.waitValues("c=1 p=1")
}

func TestAConflictWithAnotherBundleIsAFailure(t *testing.T) {
	f := newFleet(t).add("prod", "a")
	f.register("b", "a", "prod")
	f.Applyf(`{kind: ManifestBundle, metadata: {name: other}, spec: {forProvider: {cluster: {ref: {kind: ExternalCluster, name: a}},
  namespace: %s, templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"}]}}}`, f.Namespace)
	f.WaitReady("ManifestBundle", "other")
	f.WaitReady("ExternalCluster", "b")
	f.put(settings, "rollout: {maxConcurrent: 100%}")
	f.WaitNotSynced(kind, set, "Halted", "ExternalCluster/b: Conflict")
}

func TestAFirstRevisionHasNothingToRollBackTo(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	f.edit("broken")
	// The budget would allow the one failure, but then nothing would have proven the revision.
	f.put(settings, "rollout: {onFailure: Rollback, maxFailures: 1, stages: ["+canary+"]}")
	f.WaitNotSynced(kind, set, "Halted", "no good revision")
	f.staysAt("")
	want(t, "the bundles", 1, len(f.bundles()))
}

func TestATemplateThatFailsForOneClusterFailsThatAlone(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b", "c")
	f.label("a", "region: eu")
	f.label("c", "region: us")
	f.put(strings.ReplaceAll(settings, `"{{ .value }}"`, `"{{ cluster.labels.region }}"`), "rollout: {maxFailures: 1}")
	f.WaitNotSynced(kind, set, "Failed", "1 of 3 clusters", "ExternalCluster/b", "region")
	f.waitStatus("phase=Complete", "ready=2", "failed=1")
	f.waitValues("a=eu c=us")
	f.label("b", "region: asia")
	f.WaitReady(kind, set)
}

func TestAHaltOutlastsTheFailedClustersSilence(t *testing.T) {
	f := newFleet(t).add("canary", "c", "d").add("prod", "p")
	f.completeWorkload("timeout: 3s, stages: [" + canary + "]")
	f.next("2")
	f.setHealth("d", "2", true)
	f.WaitNotSynced(kind, set, "Halted", "ExternalCluster/c")
	// This rewrites every bundle, which then has not failed until it reports again.
	f.setRollout("timeout: 10m")
	f.cutOff("c")
	f.waitStatus("phase=Halted", "absent=1", "failed=0")
	f.staysAt("c=2 d=2 p=1")

	f.Annotate("ExternalCluster", "c", prefix+"hold", "true")
	f.waitValues("c=2 d=2 p=2")
}

func TestAPruneThatWaitsForAFinalizerTimesOut(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	f.put(settings+"---\n{apiVersion: v1, kind: Secret, metadata: {name: stuck, finalizers: [example.org/never]}}", "rollout: {timeout: 2s}")
	f.WaitReady(kind, set)
	f.PutConfigMap("templates", "objects.yaml", settings)
	f.WaitNotSynced(kind, set, "Halted", "not healthy within the timeout", "example.org/never")
	f.target.Patch("Secret", "stuck", "metadata: {finalizers: null}")
	f.WaitReady(kind, set)
}

func TestABundleThatTheControlPlaneRefusesFailsItsClusterAlone(t *testing.T) {
	f := newFleet(t).add("prod", "a", "b")
	layers := func(count int) string { return "[" + strings.Repeat(`{inline: "value: 1"}, `, count) + "]" }
	// With its override, b has more layers than a bundle may.
	f.label("b", "size: large")
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{inline: %q}], valuesFrom: %s", settings, layers(100)),
		"overrides: [{clusters: {matchLabels: {size: large}}, valuesFrom: "+layers(1)+"}]", "rollout: {maxFailures: 1}"))
	f.WaitNotSynced(kind, set, "Failed", "ExternalCluster/b", "valuesFrom")
	f.waitValues("a=1")
	f.label("b", "size: null")
	f.WaitReady(kind, set)
}

func TestBadInputIsRefused(t *testing.T) {
	f := newFleet(t)
	for _, c := range []struct{ fields, message string }{
		{"rollout: {stages: [{name: a}, {name: a}]}", "a name of its own"},
		{"rollout: {stages: [{name: rest}]}", "name of the last stage"},
		{"rollout: {stages: [{name: a/b}]}", "stages[0].name"},
		{"rollout: {stages: [{name: a, share: 101%}]}", "from 1% to 100%"},
		{"rollout: {stages: [{name: a, share: 0%}]}", "from 1% to 100%"},
		{"rollout: {stages: [{name: a, share: half}]}", "from 1% to 100%"},
		{"rollout: {stages: [{name: a, soak: -1m}]}", "not negative"},
		{"rollout: {stages: [{name: a, soak: 2d}]}", "soak"},
		{"rollout: {maxConcurrent: 0}", "a number from 1"},
		{"rollout: {maxConcurrent: 99999999999}", "maxConcurrent"},
		{"rollout: {maxFailures: -1}", "a number from 0"},
		{"rollout: {timeout: 0s}", "more than zero"},
		{"rollout: {onFailure: Retry}", "Rollback"},
		{"removal: {maxPercent: 101}", "maxPercent"},
		{"overrides: [{values: {a: b}}]", "clusters: Required"},
		{"overrides: [{clusters: {matchExpressions: [{key: a, operator: In}]}}]", "In and NotIn need values"},
		{"overrides: [{clusters: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}]", "take none"},
		{"overrides: [{clusters: {matchExpressions: [{key: a b, operator: Exists}]}}]", "key"},
	} {
		if err := f.TryApply(f.manifest(set, "templates: []", c.fields)); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s: want a refusal with %q, got %v", c.fields, c.message, err)
		}
	}
	framework.Check(t, framework.Contains(fmt.Sprint(f.TryApply(f.manifest(strings.Repeat("a", 64), "templates: []"))), "at most 63"))
	framework.Check(t, framework.Contains(fmt.Sprint(f.TryApply(`{kind: ManifestBundleSet, metadata: {name: a}, spec: {forProvider: {bundle: {}}}}`)), "clusters: Required"))

	f.Apply(f.manifest(set, "templates: []"))
	defaults := f.WaitNotReady(kind, set, "WaitingForCluster", "matches no cluster")
	want(t, "the defaults", "map[maxConcurrent:25% maxFailures:0 onFailure:Halt timeout:10m] map[maxPercent:50]",
		fmt.Sprint(defaults.Field("spec.forProvider.rollout"), defaults.Field("spec.forProvider.removal")))
}
