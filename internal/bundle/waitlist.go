package bundle

import (
	"sync"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Waitlist holds the objects that the bundles of one process render and do not own. The owner hands such an object
// over instead of deleting it, so it survives a move between bundles. The zero value is ready, and nil lists nothing.
type Waitlist struct {
	mu      sync.Mutex
	bundles map[*Cache]*waitlistEntry
	// wanted and leaving index the entries by the objects in their fields of these names.
	wanted, leaving waitlistIndex
}

// A waitlistEntry is not modified once it is on the Waitlist.
type waitlistEntry struct {
	cache   *Cache
	owner   apply.Owner
	cluster remote.Identity
	// wanted are the objects that the bundle would take, and leaving those that have left its render.
	// Each has the digest of its UID, or zero if the bundle has not seen it.
	wanted, leaving map[inventory.ID]uint32
	requeue         func()
	// duplicate means that the bundle takes objects only from one that is being deleted.
	duplicate bool
}

// An inbox holds the objects that were handed to a bundle, which may not watch their kinds yet. The Waitlist's lock guards it.
type inbox struct {
	received map[inventory.ID]inventory.Entry
	inFlight int
}

// set replaces a bundle's entry. It requeues the bundles that can now hand it an object, as nothing else tells them.
func (w *Waitlist) set(entry *waitlistEntry) {
	if w == nil || len(entry.wanted)+len(entry.leaving) == 0 {
		w.leave(entry.cache)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.remove(entry.cache)
	if w.bundles == nil {
		w.bundles, w.wanted, w.leaving = map[*Cache]*waitlistEntry{}, waitlistIndex{}, waitlistIndex{}
	}
	for id, uidDigest := range entry.wanted {
		if before != nil && uidDigest == 0 {
			entry.wanted[id] = before.wanted[id]
		}
	}
	w.bundles[entry.cache], entry.cache.waitlist = entry, w
	w.wanted.add(entry, entry.wanted)
	w.leaving.add(entry, entry.leaving)
	keys := keysOf(entry)
	for id, seen := range entry.wanted {
		for giver := range w.leaving.under(keys(id, seen)) {
			if uidDigest, leaving := giver.leaving[id]; leaving && entry.wants(giver, id, uidDigest) && !before.wants(giver, id, uidDigest) {
				giver.requeue()
			}
		}
	}
}

// remove returns the entry that a bundle had, or nil. The caller holds the lock.
func (w *Waitlist) remove(bundle *Cache) *waitlistEntry {
	entry := w.bundles[bundle]
	if entry == nil {
		return nil
	}
	w.wanted.remove(entry, entry.wanted)
	w.leaving.remove(entry, entry.leaving)
	if delete(w.bundles, bundle); len(w.bundles) == 0 {
		// A map never shrinks, and a large bundle lists all its objects until its first apply.
		w.bundles, w.wanted, w.leaving = nil, nil, nil
	}
	return entry
}

func (w *Waitlist) leave(bundle *Cache) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(bundle)
}

// wants reports whether the bundle would take one of giver's objects. e may be nil.
func (e *waitlistEntry) wants(giver *waitlistEntry, id inventory.ID, uidDigest uint32) bool {
	if e == nil {
		return false
	}
	seen, wanted := e.wanted[id]
	// The object's UID shows the cluster where a credential may not read the cluster's own.
	sameObject := seen != 0 && seen == uidDigest && (e.cluster.UID == "" || giver.cluster.UID == "")
	return wanted && (sameObject || e.cluster.Same(giver.cluster)) && inOneNamespace(e.owner, giver.owner)
}

// inOneNamespace reports whether a and b are different bundles of one namespace. Were an object
// handed to another namespace, a tenant could keep a revoked role binding alive just by rendering it.
func inOneNamespace(a, b apply.Owner) bool {
	first, _ := ownership.ParseMark(a.Mark)
	second, _ := ownership.ParseMark(b.Mark)
	return first.Namespace == second.Namespace && first.Name != second.Name
}

// receiver returns a bundle that wants one of giver's objects, or nil. Of several it picks the first by name.
func (w *Waitlist) receiver(giver *waitlistEntry, id inventory.ID, uidDigest uint32, giverIsDeleted bool) (first *waitlistEntry) {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for b := range w.wanted.under(keysOf(giver)(id, uidDigest)) {
		if b.wants(giver, id, uidDigest) && (giverIsDeleted || !b.duplicate) && (first == nil || b.owner.Mark < first.owner.Mark) {
			first = b
		}
	}
	return first
}

// handOver runs the write that gives an object to a bundle, and puts the object in that bundle's inbox.
// It fails with apply.ErrChanged if the bundle has left the Waitlist, as it does when it is deleted.
func (w *Waitlist) handOver(to *waitlistEntry, id inventory.ID, entry inventory.Entry, write func() error) error {
	box := &to.cache.inbox
	w.mu.Lock()
	if w.bundles[to.cache] == nil {
		w.mu.Unlock()
		return apply.ErrChanged
	}
	box.inFlight++
	w.mu.Unlock()

	err := write()

	w.mu.Lock()
	defer w.mu.Unlock()
	if box.inFlight--; box.received == nil {
		box.received = map[inventory.ID]inventory.Entry{}
	}
	// A write whose reply was lost may have succeeded, so the object is listed in any case.
	entry.Owned = err == nil
	box.received[id] = entry
	to.requeue()
	return err
}

// receive empties a bundle's inbox, and reports whether a hand-over to it is still under way.
func (w *Waitlist) receive(bundle *Cache) (received map[inventory.ID]inventory.Entry, inFlight bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	received, bundle.inbox.received = bundle.inbox.received, nil
	return received, bundle.inbox.inFlight > 0
}
