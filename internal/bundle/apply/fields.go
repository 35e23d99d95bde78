package apply

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// managers is an object's record of who holds which field.
type managers []metav1.ManagedFieldsEntry

func isApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

func rawFields(entry metav1.ManagedFieldsEntry) []byte {
	if entry.FieldsV1 == nil {
		return nil
	}
	return entry.FieldsV1.GetRawBytes()
}

// setOf takes a set that cannot be read for an empty one, as the server does.
func setOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := &fieldpath.Set{}
	if set.FromJSON(bytes.NewReader(rawFields(entry))) != nil {
		return &fieldpath.Set{}
	}
	return set
}

func withSet(entry metav1.ManagedFieldsEntry, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	if encoded, err := set.ToJSON(); err == nil {
		entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	}
	return entry
}

// applied returns the fields that a manager holds by applying.
func (m managers) applied(name string) *fieldpath.Set {
	for _, entry := range m {
		if entry.Manager == name && isApply(entry) {
			return setOf(entry)
		}
	}
	return &fieldpath.Set{}
}

// merge hands to the applier heir the fields of every applier that gives picks, apart from those in spared.
func (m managers) merge(heir string, gives func(name string) bool, spared *fieldpath.Set) managers {
	var (
		rest     managers
		combined *metav1.ManagedFieldsEntry
		fields   = &fieldpath.Set{}
	)
	for _, entry := range m {
		switch {
		case isApply(entry) && (entry.Manager == heir || gives(entry.Manager)):
			fields, combined = fields.Union(setOf(entry)), &entry
		case !gives(entry.Manager):
			rest = append(rest, entry)
		}
	}
	if combined == nil {
		return rest
	}
	combined.Manager = heir
	return append(rest, withSet(*combined, fields.Difference(spared)))
}

// isPredecessor reports whether a manager wrote an object once and will not look after it.
func isPredecessor(name string) bool {
	return name == releasedManager || name == "before-first-apply" || name == "helm" || strings.HasPrefix(name, "kubectl")
}

// yield takes the fields that heir holds from the managers that picks chooses. It reports whether that changes anything.
func (m managers) yield(heir string, picks func(name string) bool) (managers, bool) {
	held, changed := m.applied(heir), false
	m = slices.Clone(m)
	for i, entry := range m {
		if fields := setOf(entry); picks(entry.Manager) && !fields.Intersection(held).Empty() {
			m[i], changed = withSet(entry, fields.Difference(held)), true
		}
	}
	return m, changed
}

// stored returns the list as a patch must give it: the server reads an empty one as no change.
func (m managers) stored() managers {
	if len(m) == 0 {
		return managers{{}}
	}
	return m
}

func metadataField(section, key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", section, key)
}
