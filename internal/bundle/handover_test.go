package bundle

import (
	"testing"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

func TestAnObjectThatWasHandedOverOutlastsALostSave(t *testing.T) {
	f, waitlist, id := newFixture(t), &Waitlist{}, configMapID("moved")
	f.sync(first)
	f.cache.inbox.received = map[inventory.ID]inventory.Entry{id: {Owned: true}}
	isListed := func(save bool) bool {
		e := f.engine()
		e.config.Waitlist = waitlist
		if err := e.Diff(t.Context(), desiredOf(first), f.optional); err != nil {
			t.Fatal(err)
		}
		_, listed := e.config.Inventory.Entries[id]
		if e.setStatus(); save {
			f.store.saved = f.store.pending
		}
		return listed
	}
	for i, save := range []bool{false, false, true} {
		if !isListed(save) {
			t.Fatalf("the object was forgotten after %d lost saves", i)
		}
	}
	if f.engine(); len(f.cache.handedOver.entries) > 0 {
		t.Error("it is remembered though it was saved")
	}
}
