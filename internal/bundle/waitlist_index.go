package bundle

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var waitlistSeed = maphash.MakeSeed()

// A waitlistIndex finds the bundles that may list an object, whatever the number of bundles and of clusters with a namesake of it.
// Its keys are hashes, to save memory, so what it finds must still pass waitlistEntry.wants.
type waitlistIndex map[uint64][]*waitlistEntry

// keysOf returns a function that gives an object's keys: one for each way in which wants can tell that two bundles mean the same object.
func keysOf(entry *waitlistEntry) func(id inventory.ID, uidDigest uint32) []uint64 {
	type key struct {
		namespace, cluster string
		id                 inventory.ID
		uidDigest          uint32
	}
	mark, _ := ownership.ParseMark(entry.owner.Mark)
	return func(id inventory.ID, uidDigest uint32) []uint64 {
		keys := []uint64{maphash.Comparable(waitlistSeed, key{mark.Namespace, entry.cluster.Address, id, 0})}
		if entry.cluster.UID != "" {
			keys = append(keys, maphash.Comparable(waitlistSeed, key{mark.Namespace, entry.cluster.UID, id, 0}))
		}
		if uidDigest != 0 {
			keys = append(keys, maphash.Comparable(waitlistSeed, key{mark.Namespace, "", id, uidDigest}))
		}
		return keys
	}
}

func (x waitlistIndex) add(entry *waitlistEntry, objects map[inventory.ID]uint32) {
	keys := keysOf(entry)
	for id, uidDigest := range objects {
		for _, key := range keys(id, uidDigest) {
			x[key] = append(x[key], entry)
		}
	}
}

func (x waitlistIndex) remove(entry *waitlistEntry, objects map[inventory.ID]uint32) {
	keys := keysOf(entry)
	for id, uidDigest := range objects {
		for _, key := range keys(id, uidDigest) {
			if x[key] = slices.DeleteFunc(x[key], func(other *waitlistEntry) bool { return other == entry }); len(x[key]) == 0 {
				delete(x, key)
			}
		}
	}
}

// under yields the entries that have one of the keys, some of them more than once.
func (x waitlistIndex) under(keys []uint64) iter.Seq[*waitlistEntry] {
	return func(yield func(*waitlistEntry) bool) {
		for _, key := range keys {
			for _, entry := range x[key] {
				if !yield(entry) {
					return
				}
			}
		}
	}
}
