package kubeconfig

import (
	"github.com/pkg/errors"
)

// Limits bound the size of a merged kubeconfig, in bytes. The gap between them
// is room for published credentials to grow.
type Limits struct {
	// NewEntries is the size up to which new entries are added.
	NewEntries int
	// Total is the size that nothing may exceed.
	Total int
}

// Slot is one name in a merged kubeconfig: the entry that is published under it and
// the one that should be. If Desired is nil, the published entry is kept.
type Slot struct {
	Published, Desired *Entry
}

// Fitted is a merged kubeconfig, with the reasons for what was left out of it.
type Fitted struct {
	File *File
	// Entries are the ones in File, in the order of their slots.
	Entries []Entry
	// BaseError says why the published base was kept in place of the desired one.
	BaseError error
	// Rejected says, by name, why a desired entry is not in File.
	Rejected map[string]error
}

// Fit merges as many of the desired entries as the limits allow. If the desired base or
// an entry is too large, or an entry needs a user that the base lacks, the published version
// is kept and the rest is still merged. Published slots get room first, then new ones in order.
func (c *Cache) Fit(publishedBase, desiredBase *File, slots []Slot, limits Limits) (Fitted, error) {
	fitted := Fitted{Rejected: map[string]error{}}
	base := desiredBase
	chosen, size, err := c.publishedEntries(base, slots)
	if err == nil && size > limits.Total && base != publishedBase {
		err = errOverflow(limits.Total)
	}
	if err != nil {
		base, fitted.BaseError = publishedBase, err
		if chosen, size, err = c.publishedEntries(base, slots); err != nil {
			return Fitted{}, err
		}
	}
	for _, isNew := range []bool{false, true} {
		for i, slot := range slots {
			if slot.Desired == nil || (slot.Published == nil) != isNew {
				continue
			}
			if chosen[i] != nil && chosen[i].Equal(*slot.Desired) {
				chosen[i] = slot.Desired
				continue
			}
			growth := sizeOf(slot.Desired) - sizeOf(chosen[i])
			if err := limits.check(base, slot, size, growth); err != nil {
				fitted.Rejected[slot.Desired.Name] = err
				continue
			}
			chosen[i], size = slot.Desired, size+growth
		}
	}
	fitted.Entries = withoutNil(chosen)
	fitted.File, err = Merge(base, fitted.Entries)
	return fitted, err
}

// publishedEntries returns each slot's published entry, or nil, and their size when merged with base.
func (c *Cache) publishedEntries(base *File, slots []Slot) ([]*Entry, int, error) {
	chosen := make([]*Entry, len(slots))
	for i, slot := range slots {
		chosen[i] = slot.Published
		// If a user was renamed in the base and in the source at once, only the desired entry can merge.
		if slot.Published != nil && slot.Desired != nil && base.checkBaseUser(*slot.Published) != nil {
			chosen[i] = slot.Desired
		}
	}
	merged, err := Merge(base, withoutNil(chosen))
	if err != nil {
		return nil, 0, err
	}
	return chosen, c.size(merged), nil
}

// check returns why a slot's desired entry cannot be added to a file of size bytes, or nil.
func (l Limits) check(base *File, slot Slot, size, growth int) error {
	limit := l.Total
	if slot.Published == nil {
		limit = l.NewEntries
	}
	if growth > 0 && size+growth > limit {
		return errOverflow(limit)
	}
	return base.checkBaseUser(*slot.Desired)
}

func errOverflow(limit int) error {
	return errors.Errorf("it would overflow the Secret, taking the kubeconfig beyond %d KiB: split the sources over several merges", limit>>10)
}

// sizeOf slightly overestimates what an entry adds to a merged kubeconfig.
func sizeOf(e *Entry) int {
	if e == nil {
		return 0
	}
	alone, context := (&File{}).clone(), e.context()
	if e.BaseUser == "" {
		alone.users[e.Name] = e.Config.user
	} else {
		context.AuthInfo = e.BaseUser
	}
	alone.clusters[e.Name], alone.contexts[e.Name] = e.Config.cluster, context
	return len(alone.Bytes())
}

func withoutNil(entries []*Entry) []Entry {
	var found []Entry
	for _, e := range entries {
		if e != nil {
			found = append(found, *e)
		}
	}
	return found
}
