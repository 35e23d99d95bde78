// Package inventory holds what a bundle knows of its objects, and the two stored forms of that: the
// full list for status, and the short record from which a lost list is rebuilt. Both carry a version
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

// A Stamp holds digests of an object as it was when it last matched its render.
type Stamp struct {
	// Desired is that of the render.
	Desired uint64
	// Instance is that of the UID. It is zero while the object is not known to exist.
	Instance uint32
	// Fields is that of the set of fields that the bundle manages. Whoever changes one takes it out of the set.
	Fields uint32
}

// An Entry is an object that a bundle has applied or is about to.
type Entry struct {
	Stamp

	// Version is the API version that it was applied in.
	Version string
	Wave    int
	// Keep says that it is released and never deleted.
	Keep bool
	// Owned says that it carried the bundle's owner mark when it was stamped.
	Owned bool
	// Dirty says that a write may have been sent since it was stamped.
	Dirty bool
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

// Existing counts the objects that are known to exist.
func (inv Inventory) Existing() int {
	count := 0
	for _, entry := range inv.Entries {
		if entry.Instance != 0 {
			count++
		}
	}
	return count
}
