package bundle

import "slices"

// ownedBySibling reports whether another bundle of the set has the object, because the set knows the cluster under two names.
func (o *object) ownedBySibling() bool {
	return o.problem != nil && o.problem.reason == ReasonDuplicateCluster
}

// isDuplicate reports whether a sibling has objects of this bundle, and this one has none.
// It then gets no new revision, so it must not keep or bring back what its sibling prunes.
func (e *Engine) isDuplicate() bool {
	return slices.ContainsFunc(e.objects, (*object).ownedBySibling) && !slices.ContainsFunc(e.objects, func(o *object) bool { return o.entry.Owned })
}

// deferToSibling keeps a duplicate from creating objects.
func (e *Engine) deferToSibling() {
	if !e.isDuplicate() {
		return
	}
	for _, o := range e.objects {
		if o.action == create && o.problem == nil {
			o.problem = waiting("waiting for the other bundle of this cluster to go")
		}
	}
}

// recordSibling keeps Record.MetSibling until every object is applied.
func (e *Engine) recordSibling() {
	record := &e.config.Inventory.record
	record.MetSibling = slices.ContainsFunc(e.objects, func(o *object) bool { return o.ownedBySibling() || record.MetSibling && !o.applied() })
}
