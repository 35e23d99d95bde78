package bundle

import (
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
)

func TestAPruneGoesInReverseAndWaitsForFinalizers(t *testing.T) {
	f := newFixture(t)
	f.spec.Prune.AllowEmpty, f.cluster.finalized = true, []string{"second"}
	f.sync(namespace, first, second, third)
	f.expect(f.sync(), ReasonPruning, "delete third", "delete second")
	delete(f.cluster.objects, configMapID("second"))
	f.expect(f.sync(), "", "get second", "delete first", "delete apps")
}

func TestAnApprovalServesOnePruneOfItsRevision(t *testing.T) {
	f := newFixture(t)
	f.sync(first)
	f.expect(f.sync(), ReasonPruneHeld)
	f.store.approval = "another"
	f.expect(f.sync(), ReasonPruneHeld)
	f.store.approval = desiredOf().Revision
	f.expect(f.sync(), "", "delete first")

	f.sync(first)
	f.expect(f.sync(), ReasonPruneHeld)
}

func TestAVanishedOptionalSourceHoldsThePrune(t *testing.T) {
	f := newFixture(t)
	f.optional = source.Optional{Present: []string{"Secret extra"}, Absent: []string{"Secret unused"}}
	f.sync(first, second, third)
	f.expect(f.sync(first, second), "", "delete third")
	f.optional = source.Optional{Absent: []string{"Secret extra"}}
	f.expect(f.sync(first), ReasonPruneHeld)
}

func TestAnObjectThatChangesBeforeItsDeleteIsDecidedAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		change   func(*apply.Live)
		requests []string
	}{
		"TakenOver":  {func(live *apply.Live) { live.OwnerMark = them }, []string{"delete second", "get second"}},
		"MarkedKeep": {func(live *apply.Live) { live.Keep = true }, []string{"delete second", "get second", "release second"}},
		"Touched":    {func(*apply.Live) {}, []string{"delete second", "get second", "delete second"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sync(first, second)
			f.cluster.beforeWrite = func(string, inventory.ID) {
				f.cluster.beforeWrite = nil
				f.edit("second", tc.change)
			}
			f.expect(f.sync(first), "", tc.requests...)
		})
	}
}

func TestAReleaseNeverTurnsIntoADeleteThatTheBudgetHasNotSeen(t *testing.T) {
	f := newFixture(t)
	f.sync(first)
	f.edit("first", func(live *apply.Live) { live.Keep = true })
	f.cluster.beforeWrite = func(string, inventory.ID) { f.edit("first", func(live *apply.Live) { live.Keep = false }) }
	f.expect(f.sync(), ReasonPruning, "release first", "get first")
	f.expect(f.sync(), ReasonPruneHeld)
}

func TestNothingIsDeletedOnAClusterThatHasJustBeenSwapped(t *testing.T) {
	f := newFixture(t)
	f.sync(first, second)
	f.cluster.identity.UID = "second"
	_, err := f.trySync(first)
	f.expectError(err, ReasonWaitingForCluster)
}

func TestANamespaceIsDeletedOnlyIfNothingInItMustStay(t *testing.T) {
	for name, tc := range map[string]struct {
		content     apply.State
		deletingFor time.Duration
		reason      Reason
		requests    []string
	}{
		"NoOnesObject":          {apply.State{}, 0, "", []string{"delete apps"}},
		"KeptObject":            {apply.State{Keep: true}, 0, "", []string{"release apps"}},
		"OursButNotInInventory": {apply.State{OwnerMark: us.Mark}, 0, "", []string{"release apps"}},
		"OtherBundle":           {apply.State{OwnerMark: them}, 0, "", []string{"release apps"}},
		"OtherBundleDeleting":   {apply.State{OwnerMark: them}, time.Minute, ReasonPruning, nil},
		"OtherBundleStuck":      {apply.State{OwnerMark: them}, 11 * time.Minute, "", []string{"release apps"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sync(namespace)
			tc.content.ID = configMapID("content")
			f.cluster.put(apply.Live{State: tc.content})
			if tc.deletingFor > 0 {
				f.store.deletingPeers = map[string]time.Time{them: f.now.Add(-tc.deletingFor)}
			}
			f.expect(f.delete(nil), tc.reason, tc.requests...)
		})
	}
}

func TestANamespaceStaysForOurOwnObjectThatIsKeptOnTheCluster(t *testing.T) {
	f := newFixture(t)
	f.sync(namespace, first)
	// The keep annotation arrives after the prune has decided, while the object's delete is on its way.
	f.cluster.beforeWrite = func(string, inventory.ID) {
		f.cluster.beforeWrite = nil
		f.edit("first", func(live *apply.Live) { live.Keep = true })
	}
	// Without Update it cannot be released, so it still has our mark and its inventory entry when the Namespace is searched.
	f.spec.Allow.Update = false
	f.expect(f.delete(nil), "", "delete first", "get first")
}

func TestANamespaceThatCannotBeSearchedIsNotDeleted(t *testing.T) {
	f := newFixture(t)
	f.sync(namespace)
	f.cluster.searchErr = errors.New("the list broke off")
	f.expect(f.delete(nil), ReasonPruneFailed)
	f.cluster.searchErr = apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", errors.New("no role"))
	f.expect(f.delete(nil), "", "release apps")
}

func TestADeletionIgnoresThePrunePolicyAndHonoursUnappliedKeepMarks(t *testing.T) {
	f := newFixture(t)
	f.spec.Prune = PrunePolicy{Disabled: true, MaxPercent: new(int32(0))}
	f.sync(first, second, third)
	f.expect(f.sync(first, second), "")
	kept := first
	kept.Keep = true
	f.expect(f.delete(desiredOf(kept, second)), "", "delete third", "delete second", "release first")
	if stored, err := LoadInventory(f.store.saved, &Cache{}, &f.store); err != nil || !stored.IsEmpty() {
		t.Errorf("the inventory is %+v, %v", stored, err)
	}
}
