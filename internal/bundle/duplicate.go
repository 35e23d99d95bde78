package bundle

import "slices"

// isDuplicate reports whether a sibling has objects of this bundle, because its set knows the cluster under two names.
func (e *Engine) isDuplicate() bool {
	return slices.ContainsFunc(e.objects, func(o *object) bool { return o.problem != nil && o.problem.reason == ReasonDuplicateCluster })
}

// deferToSibling keeps a duplicate that owns nothing from creating an object. It gets no new revision, and would bring back what its sibling prunes.
func (e *Engine) deferToSibling() {
	if !e.isDuplicate() || slices.ContainsFunc(e.objects, func(o *object) bool { return o.entry.Owned }) {
		return
	}
	for _, o := range e.objects {
		if o.action == create && o.problem == nil {
			o.problem = waiting("waiting for the other bundle of this cluster to go")
		}
	}
}
