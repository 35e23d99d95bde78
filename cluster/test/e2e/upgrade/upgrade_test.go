package upgrade

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// quietPeriod gives work that a reconcile has started in the background, such as a health probe, time to show.
const quietPeriod = 2 * time.Second

func TestUpgrade(t *testing.T) {
	for _, r := range readReleases(t) {
		t.Run(r.name, func(t *testing.T) {
			binary, err := tools.ProviderAt(t.Context(), r.commit)
			if errors.Is(err, tools.ErrNoHistory) {
				t.Skipf("This checkout lacks the release's commit, so only the golden files guard the stored formats. "+
					"In a shallow clone, run git fetch --unshallow. (%v)", err)
			}
			framework.Check(t, err)

			f := newFixture(t, binary)
			f.createWithRelease()
			f.upgrade()
			f.editAndPrune()
			f.deleteAll()
		})
	}
}

// createWithRelease lets the release create every resource, and stops it once they are at rest.
func (f *fixture) createWithRelease() {
	start := f.now()
	f.released.Start()
	for _, r := range resources {
		if r.prepare != nil {
			r.prepare(f)
		}
		f.apply(r, r.spec(f, original))
	}
	for _, r := range resources {
		if r.finishCreate != nil {
			r.finishCreate(f)
		}
		f.WaitReady(r.kind, r.name)
		framework.Eventually(f.t, func() error { return r.inEffect(f, original) })
	}
	f.waitUntilAtRest()
	f.released.Terminate()

	for _, r := range resources {
		f.requireStoredFields(r)
	}
	// A backend whose writes go unseen here would also look untouched after the upgrade.
	for backend, writes := range f.writesSince(start) {
		if len(writes) == 0 {
			f.t.Fatalf("The test saw no write of the release to %s", backend)
		}
	}
	f.t.Logf("The release created %d resources in %s", len(resources), time.Since(start.time).Round(time.Second))
}

// waitUntilAtRest waits until a further reconcile of every resource changes nothing that is stored.
func (f *fixture) waitUntilAtRest() {
	framework.Eventually(f.t, func() error {
		before := f.storedState()
		f.reconcileAll()
		time.Sleep(quietPeriod)
		if diff := cmp.Diff(before, f.storedState()); diff != "" {
			return errors.Errorf("the release is still changing what it stores:\n%s", diff)
		}
		return nil
	})
}

func (f *fixture) reconcileAll() {
	for _, r := range resources {
		f.Reconcile(r.kind, r.name)
	}
}

// upgrade installs today's CRDs, starts today's binary, and checks that it reconciles everything and changes nothing.
func (f *fixture) upgrade() {
	before, start := f.storedState(), f.now()
	crds, err := f.Stack.CRDs()
	framework.Check(f.t, err)
	framework.Check(f.t, f.InstallCRDs(f.t.Context(), crds...))
	readiness := f.watchReadiness()
	f.current.Start()

	f.reconcileAll()
	f.requireFreshObservations()
	f.reconcileAll()
	time.Sleep(quietPeriod)

	for _, lapse := range readiness.stop() {
		f.t.Errorf("A resource stopped being Ready and Synced: %s", lapse)
	}
	for backend, writes := range f.writesSince(start) {
		if len(writes) > 0 {
			f.t.Errorf("Today's provider wrote to %s: %q", backend, writes)
		}
	}
	if diff := cmp.Diff(before, f.storedState()); diff != "" {
		f.t.Errorf("Today's provider changed what the release stored (-release +today):\n%s", diff)
	}
	if f.t.Failed() {
		f.t.FailNow()
	}
	f.t.Logf("Today's provider took over in %s", time.Since(start.time).Round(time.Second))
}

// requireFreshObservations proves that today's provider has observed each resource's backend. A handled reconcile
// request does not prove it, because a reconcile that is still connecting leaves the release's status in place.
// So it erases a status field that only an observation fills in, and waits until the field is back.
func (f *fixture) requireFreshObservations() {
	for _, r := range resources {
		want := f.Get(r.kind, r.name).Str("status.atProvider", r.observedField)
		if want == "" {
			f.t.Fatalf("%s has no status.atProvider.%s", r, r.observedField)
		}
		f.PatchStatus(r.kind, r.name, "status: {atProvider: {"+r.observedField+": null}}")
		f.Reconcile(r.kind, r.name)
		f.WaitField(r.kind, r.name, "status.atProvider."+r.observedField, want)
	}
}

// editAndPrune gives every resource a spec that changes one thing and drops others. Dropping works only if today's
// provider can read the release's record of what it had set.
func (f *fixture) editAndPrune() {
	for _, r := range resources {
		f.apply(r, r.spec(f, edited))
	}
	for _, r := range resources {
		f.WaitReady(r.kind, r.name)
		framework.Eventually(f.t, func() error { return errors.Wrapf(r.inEffect(f, edited), "%s after its edit", r) })
	}
}

// deleteAll deletes each resource before those that it refers to.
func (f *fixture) deleteAll() {
	for _, r := range slices.Backward(resources) {
		f.Delete(r.kind, r.name)
		f.WaitGone(r.kind, r.name)
		framework.Eventually(f.t, func() error { return errors.Wrapf(r.deleted(f), "%s after its deletion", r) })
	}
	for _, r := range resources {
		f.WaitGone("Secret", r.connectionSecret())
	}
	framework.Eventually(f.t, func() error { return sameSet("ProviderConfigUsages", f.Names("ProviderConfigUsage")) })
}
