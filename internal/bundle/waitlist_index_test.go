package bundle

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func waitlistOwner(namespace string, i int) apply.Owner {
	return apply.NewOwner(ownership.Mark{ControlPlane: "main", Kind: "ManifestBundle", Namespace: namespace, Name: strconv.Itoa(i)}, "target")
}

func TestTheWaitlistFindsWhatAScanWould(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	objects := func() map[inventory.ID]uint32 {
		picked := map[inventory.ID]uint32{}
		for range random.IntN(3) {
			picked[inventory.ID{Name: pick("a", "b", "c")}] = random.Uint32N(3)
		}
		return picked
	}
	w, caches := &Waitlist{}, make([]Cache, 8)
	for range 2000 {
		i, woken := random.IntN(len(caches)), map[*Cache]bool{}
		before := w.bundles[&caches[i]]
		entry := &waitlistEntry{
			cache: &caches[i], owner: waitlistOwner(strconv.Itoa(i%2), i), wanted: objects(), leaving: objects(),
			cluster: remote.Identity{UID: pick("", "x", "y"), Address: pick("p", "q")},
		}
		for cache, other := range w.bundles {
			other.requeue = func() { woken[cache] = true }
		}
		w.set(entry)
		for _, giver := range w.bundles {
			wantWoken := false
			for id, uidDigest := range giver.leaving {
				wantWoken = wantWoken || entry.wants(giver, id, uidDigest) && !before.wants(giver, id, uidDigest)
				var first *waitlistEntry
				for _, b := range w.bundles {
					if b.wants(giver, id, uidDigest) && (first == nil || b.owner.Mark < first.owner.Mark) {
						first = b
					}
				}
				if got := w.receiver(giver, id, uidDigest, false); got != first {
					t.Fatalf("The receiver of %s from %+v is %+v, want %+v", id, giver, got, first)
				}
			}
			if woken[giver.cache] != wantWoken {
				t.Fatalf("After %+v, %+v was woken: %t", entry, giver, !wantWoken)
			}
		}
	}
	for i := range caches {
		w.leave(&caches[i])
	}
	if left := len(w.wanted) + len(w.leaving); left > 0 {
		t.Errorf("%d keys outlive their bundles", left)
	}
}

func TestTheWaitlistKeepsAFleetsNamesakesApart(t *testing.T) {
	w, id := &Waitlist{}, inventory.ID{Kind: "ConfigMap", Name: "settings"}
	var entry *waitlistEntry
	for i := range 100 {
		name := strconv.Itoa(i)
		entry = &waitlistEntry{cache: &Cache{}, owner: waitlistOwner("team", i), cluster: remote.Identity{UID: name, Address: "https://" + name}, wanted: map[inventory.ID]uint32{id: 0}}
		w.set(entry)
	}
	if found := slices.Compact(slices.Collect(w.wanted.under(keysOf(entry)(id, 0)))); len(found) != 1 {
		t.Errorf("A lookup tries %d bundles, want 1", len(found))
	}
}
