package remote

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A groupIndex holds the names of a watch's objects by View.Group.
type groupIndex map[string]sets.Set[types.NamespacedName]

func (x groupIndex) add(group string, name types.NamespacedName) {
	if x[group] == nil {
		x[group] = sets.New[types.NamespacedName]()
	}
	x[group].Insert(name)
}

// ListGroups returns, in no order, the cached objects for which View.Group gives one of the groups.
// It takes no time for the objects of the watch's other subscribers.
func (w *Watch[T]) ListGroups(groups ...string) []T {
	w.mu.Lock()
	defer w.mu.Unlock()
	var values []T
	// An index would save a lone subscriber little, and cost memory for each object.
	if w.items == nil || len(w.topics) < 2 {
		w.groups = nil
		for _, item := range w.items {
			if slices.Contains(groups, w.view.Group(item.value)) {
				values = append(values, item.value)
			}
		}
		return values
	}
	if w.groups == nil {
		w.groups = groupIndex{}
		for name, item := range w.items {
			w.groups.add(w.view.Group(item.value), name)
		}
	}
	for group := range sets.New(groups...) {
		for name := range w.groups[group] {
			values = append(values, w.items[name].value)
		}
	}
	return values
}

// regroup updates the index for an object that is about to be cached as next, or removed if that is nil. The caller holds the lock.
func (w *Watch[T]) regroup(name types.NamespacedName, next *T) {
	if w.groups == nil {
		return
	}
	if old, cached := w.items[name]; cached {
		if group := w.view.Group(old.value); len(w.groups[group].Delete(name)) == 0 {
			delete(w.groups, group)
		}
	}
	if next != nil {
		w.groups.add(w.view.Group(*next), name)
	}
}
