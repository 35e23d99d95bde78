package kubeconfig

import (
	"github.com/pkg/errors"
)

// Limits bound the size of a merged kubeconfig, in bytes. The gap between them
// is room for published credentials to grow.
type Limits struct {
	// Newcomers is the size up to which new entries are let in.
	Newcomers int
	// Total is the size that nothing may exceed.
	Total int
}

// Slot is one name in a merged kubeconfig: the entry that is published there and
// the one that should be. With no Wanted, the published one stays.
type Slot struct {
	Published, Wanted *Entry
}

// Fitted is a merged kubeconfig and what had to stay out of it.
type Fitted struct {
	File *File
	// Entries are the ones in File, in the order of their slots.
	Entries []Entry
	// BaseError says why the published base was kept.
	BaseError error
	// Refused says, by name, why a wanted entry is not in File.
	Refused map[string]error
}

// Fit merges as much of what is wanted as it can. A base or entry that cannot
// be had stays as it is published, and holds up nothing else. Room goes to
// published slots first, and then to newcomers in order.
func (m *Memo) Fit(publishedBase, wantedBase *File, slots []Slot, limits Limits) (Fitted, error) {
	fitted := Fitted{Refused: map[string]error{}}
	base := wantedBase
	chosen, size, err := m.startFrom(base, slots)
	if err == nil && size > limits.Total && base != publishedBase {
		err = errOverflow(limits.Total)
	}
	if err != nil {
		base, fitted.BaseError = publishedBase, err
		if chosen, size, err = m.startFrom(base, slots); err != nil {
			return Fitted{}, err
		}
	}
	for _, newcomers := range []bool{false, true} {
		for i, slot := range slots {
			if slot.Wanted == nil || (slot.Published == nil) != newcomers {
				continue
			}
			if chosen[i] != nil && chosen[i].Equal(*slot.Wanted) {
				chosen[i] = slot.Wanted
				continue
			}
			growth := sizeOf(slot.Wanted) - sizeOf(chosen[i])
			if err := limits.allow(base, slot, size, growth); err != nil {
				fitted.Refused[slot.Wanted.Name] = err
				continue
			}
			chosen[i], size = slot.Wanted, size+growth
		}
	}
	fitted.Entries = present(chosen)
	fitted.File, err = Merge(base, fitted.Entries)
	return fitted, err
}

// startFrom returns the published entries and their size when merged with base.
func (m *Memo) startFrom(base *File, slots []Slot) ([]*Entry, int, error) {
	chosen := make([]*Entry, len(slots))
	for i, slot := range slots {
		chosen[i] = slot.Published
		// A user may be renamed in the base and in the source at once.
		if slot.Published != nil && slot.Wanted != nil && base.admits(*slot.Published) != nil {
			chosen[i] = slot.Wanted
		}
	}
	merged, err := Merge(base, present(chosen))
	if err != nil {
		return nil, 0, err
	}
	return chosen, m.size(merged), nil
}

func (l Limits) allow(base *File, slot Slot, size, growth int) error {
	limit := l.Total
	if slot.Published == nil {
		limit = l.Newcomers
	}
	if growth > 0 && size+growth > limit {
		return errOverflow(limit)
	}
	return base.admits(*slot.Wanted)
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

func present(entries []*Entry) []Entry {
	var found []Entry
	for _, e := range entries {
		if e != nil {
			found = append(found, *e)
		}
	}
	return found
}
