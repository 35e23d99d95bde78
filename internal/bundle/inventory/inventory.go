// Package inventory lists the objects that a bundle has applied. It has two stored forms: the full Inventory, kept
// in status, and the short Record, kept in an annotation, from which a lost Inventory is rebuilt. Both carry a version
// and the cluster's identity, and neither holds the content of an object.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// An ID names an object whatever its API version. Namespace is empty for a kind that has none.
type ID struct {
	Group, Kind, Namespace, Name string
}

// String returns the ID as messages give it, such as "ConfigMap apps/web".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Compare orders IDs by group, kind, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Group, other.Group), strings.Compare(id.Kind, other.Kind),
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Name, other.Name))
}

// A Fingerprint holds digests of an object from when it last matched its render. While they are unchanged, it needs no request.
type Fingerprint struct {
	// RenderDigest is zero until the object is known to have matched a render.
	RenderDigest uint64
	// UIDDigest is zero until the object is known to exist.
	UIDDigest uint32
	// FieldsDigest covers the set of fields that the bundle manages. Another manager that changes a field takes it out of that set.
	FieldsDigest uint32
	// ContentDigest changes with everything in the live object but its status. Version 1 of the format has none.
	ContentDigest uint64
}

// An Entry is an object that a bundle has applied or is about to.
type Entry struct {
	Fingerprint

	// Version is the API version that it was applied in.
	Version string
	Wave    int
	// Keep means that it is released and never deleted.
	Keep bool
	// Owned means that it had the bundle's owner mark when the Fingerprint was taken.
	Owned bool
	// Dirty means that a write may have been sent since the Fingerprint was taken.
	Dirty bool
	// HookOf is the Release.Key of the chart whose hook it is, if it is one.
	HookOf string
}

// A Cluster identifies a cluster: by the UID of its kube-system namespace, if that could be read, and by its address.
type Cluster struct {
	UID     string `json:"uid,omitempty"`
	Address string `json:"address,omitempty"`
}

// An Inventory lists a bundle's objects on one cluster.
type Inventory struct {
	Cluster Cluster
	Entries map[ID]Entry
}

// New returns an empty Inventory.
func New(cluster Cluster) Inventory {
	return Inventory{Cluster: cluster, Entries: map[ID]Entry{}}
}

// IDs returns the objects in order.
func (inv Inventory) IDs() []ID {
	return slices.SortedFunc(maps.Keys(inv.Entries), ID.Compare)
}

// CountExisting counts the objects that are known to exist, apart from hooks.
func (inv Inventory) CountExisting() int {
	count := 0
	for _, entry := range inv.Entries {
		if entry.UIDDigest != 0 && entry.HookOf == "" {
			count++
		}
	}
	return count
}
