package manifestbundle

import (
	"fmt"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const approval = prefix + "approve-prune"

// numberedConfigMaps renders .count ConfigMaps, named c0, c1 and so on.
var numberedConfigMaps = "{{ range until (int .count) }}\n" + configMaps("c{{ . }}") + "{{ end }}"

// waitPruneHeld waits until a prune of deletes objects is held with a message that contains parts.
// It returns the revision to approve.
func (f *fixture) waitPruneHeld(deletes int64, parts ...string) string {
	f.t.Helper()
	f.WaitNotSynced(kind, "app", "PruneHeld", parts...)
	bundle := f.Reconcile(kind, "app")
	revision := bundle.Str("status.atProvider.revision")
	framework.Check(f.t, framework.Contains(bundle.Condition("Synced").Message, approval, revision))
	counts, changes := planOf(bundle)
	want(f.t, "plan", [3]int64{0, 0, deletes}, counts)
	want(f.t, "listed changes", int(deletes), len(changes))
	want(f.t, "Ready", "False", bundle.Condition("Ready").Status)
	return revision
}

func TestLargePruneWaitsForItsOwnApproval(t *testing.T) {
	f := newFixture(t)
	const half = "prune: {maxPercent: 50}"
	f.putReady("app", numberedConfigMaps, half, "values: {count: 40}")
	f.putBundle("app", numberedConfigMaps, half, "values: {count: 2}")
	stale := f.waitPruneHeld(38)

	f.putBundle("app", numberedConfigMaps, half, "values: {count: 1}")
	revision := f.waitPruneHeld(39)
	for _, wrong := range []string{stale, "true"} {
		f.Annotate(kind, "app", approval, wrong)
		f.waitPruneHeld(39)
	}
	f.wantNone("delete", f.requests().Verb("delete"))
	f.Annotate(kind, "app", approval, revision)
	f.WaitReady(kind, "app")
	f.wantConfigMaps("c0")
}

func TestApprovalCanBeUsedOnlyOnce(t *testing.T) {
	f := newFixture(t)
	const half = "prune: {maxPercent: 50}"
	f.putReady("app", numberedConfigMaps, half, "values: {count: 4}")
	f.putBundle("app", numberedConfigMaps, half, "values: {count: 1}")
	revision := f.waitPruneHeld(3)
	f.Annotate(kind, "app", approval, revision)
	f.WaitReady(kind, "app")

	f.putReady("app", numberedConfigMaps, half, "values: {count: 4}")
	f.putBundle("app", numberedConfigMaps, half, "values: {count: 1}")
	want(t, "revision", revision, f.waitPruneHeld(3))
	f.wantConfigMaps("c0", "c1", "c2", "c3")
}

func TestApprovalOutlastsASlowPrune(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps(wave("slow", 1)+", finalizers: [example.org/hold]", "later"))
	f.putBundle("app", "")
	f.Annotate(kind, "app", approval, f.waitPruneHeld(2))
	f.WaitNotReady(kind, "app", "Pruning", "slow")
	f.Reconcile(kind, "app")
	f.target.Patch("ConfigMap", "slow", "metadata: {finalizers: null}")
	f.WaitReady(kind, "app")
	f.wantConfigMaps()
}

func TestPruneWithinTheBudgetGoesAhead(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", numberedConfigMaps, "values: {count: 20}")
	f.putReady("app", numberedConfigMaps, "values: {count: 10}", "prune: {maxPercent: 50}")
	f.putReady("app", numberedConfigMaps, "values: {count: 1}")
	f.wantConfigMaps("c0")
}

func TestNewObjectsDoNotDiluteTheBudget(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a", "b"))
	f.putBundle("app", numberedConfigMaps, "values: {count: 4}", "prune: {maxPercent: 50}")
	f.waitPruneHeld(2)
	f.wantConfigMaps("a", "b", "c0", "c1", "c2", "c3")
}

func TestStuckFinalizerDoesNotWidenTheNextBudget(t *testing.T) {
	f := newFixture(t)
	const half = "prune: {maxPercent: 50}"
	f.putReady("app", configMaps("slow, finalizers: [example.org/hold]")+numberedConfigMaps, half, "values: {count: 7}")
	f.putBundle("app", numberedConfigMaps, half, "values: {count: 4}")
	f.WaitNotReady(kind, "app", "Pruning", "slow")
	f.putBundle("app", numberedConfigMaps, half, "values: {count: 1}")
	f.WaitNotSynced(kind, "app", "PruneHeld", "3 of 5")
	f.wantConfigMaps("c0", "c1", "c2", "c3", "slow")
	f.target.Patch("ConfigMap", "slow", "metadata: {finalizers: null}")
}

func TestEmptyRenderHoldsThePrune(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", numberedConfigMaps, "values: {count: 0}")
	f.putReady("app", numberedConfigMaps, "values: {count: 2}")
	f.putBundle("app", numberedConfigMaps, "values: {count: 0}")
	f.waitPruneHeld(2, "allowEmpty")
	f.wantConfigMaps("c0", "c1")
	f.putReady("app", numberedConfigMaps, "values: {count: 0}", "prune: {allowEmpty: true}")
	f.wantConfigMaps()
}

func TestVanishedOptionalSourceHoldsThePrune(t *testing.T) {
	template := configMaps("base") + "{{ if .extra }}\n" + configMaps("extra") + "{{ end }}"
	for name, tc := range map[string]struct{ key, text, setting string }{
		"Values":   {"values.yaml", "extra: true", "valuesFrom: [{configMapRef: {name: addon}, optional: true}]"},
		"Template": {"a.yaml", configMaps("extra"), fmt.Sprintf("templates: [{inline: %q}, {configMapRef: {name: addon}, optional: true}]", template)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.putReady("app", template, tc.setting)
			f.PutConfigMap("addon", tc.key, tc.text)
			f.waitObjects("app", 2)
			f.Delete("ConfigMap", "addon")
			f.waitPruneHeld(1, "addon")

			f.restore("app", nil)
			revision := f.waitPruneHeld(1, "addon")
			f.wantConfigMaps("base", "extra")
			f.Annotate(kind, "app", approval, revision)
			f.WaitReady(kind, "app")
			f.wantConfigMaps("base")
		})
	}
}

func TestOptionalSourceThatLeftTheSpecHoldsNothing(t *testing.T) {
	f := newFixture(t)
	f.PutConfigMap("addon", "a.yaml", configMaps("extra"))
	f.putReady("app", "", fmt.Sprintf("templates: [{inline: %q}, {configMapRef: {name: addon}, optional: true}]", configMaps("base")))
	f.putReady("app", configMaps("base"))
	f.wantConfigMaps("base")
}

// waitObjects waits until a bundle is Ready and its render has count objects.
func (f *fixture) waitObjects(name string, count int64) {
	f.t.Helper()
	f.WaitFor(kind, name, func(o framework.Object) error {
		if got := o.Int("status.atProvider.objects"); got != count || !o.Ready() {
			return errors.Errorf("want Ready with %d objects, got %d and %s", count, got, o.Summary())
		}
		return nil
	})
}
