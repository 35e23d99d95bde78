package inventory

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

const (
	recordVersion = 1
	// maxNamespaces keeps a Record well within what annotations may hold.
	maxNamespaces = 500
)

// A Kind is a kind in one API version.
type Kind struct {
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// A Record is what a bundle needs to go on after it has lost its status.
type Record struct {
	Cluster Cluster `json:"cluster"`
	// Kinds are searched for the bundle's objects.
	Kinds []Kind `json:"kinds,omitempty"`
	// Namespaces are searched where the whole cluster may not be.
	Namespaces []string `json:"namespaces,omitempty"`
	// Ran holds a digest of each Job that was created and may vanish when it is done.
	Ran []string `json:"ran,omitempty"`
	// Optional names the optional sources that the objects on the cluster came from.
	Optional []string `json:"optional,omitempty"`
	// Before is the number of objects before the change that a prune is still to complete.
	Before int `json:"before,omitempty"`
	// Approved is the revision whose held prune was approved and is under way.
	Approved string `json:"approved,omitempty"`
}

type storedRecord struct {
	Version int `json:"v"`
	Record
}

// ParseRecord reads a stored Record. An empty text is an empty Record.
func ParseRecord(text string) (Record, error) {
	if text == "" {
		return Record{}, nil
	}
	var header struct {
		Version int `json:"v"`
	}
	if err := json.Unmarshal([]byte(text), &header); err == nil && header.Version > recordVersion {
		return Record{}, ErrNewerFormat
	}
	var stored storedRecord
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return Record{}, errors.Wrap(err, "it is damaged")
	}
	if stored.Version != recordVersion {
		return Record{}, errors.New("it has no version")
	}
	return stored.Record, nil
}

// String returns the stored form: JSON with "v":1.
func (r Record) String() string {
	text, _ := json.Marshal(storedRecord{recordVersion, r}) // Strings and numbers always encode.
	return string(text)
}

// Cover makes the Record lead to just the objects of inv.
func (r *Record) Cover(inv Inventory) {
	kinds, namespaces := map[Kind]bool{}, map[string]bool{}
	for id, entry := range inv.Entries {
		kinds[Kind{id.Group, entry.Version, id.Kind}] = true
		namespaces[id.Namespace] = true
	}
	delete(namespaces, "")
	r.Cluster = inv.Cluster
	r.Kinds = slices.SortedFunc(maps.Keys(kinds), func(a, b Kind) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Version, b.Version))
	})
	r.Namespaces = slices.Sorted(maps.Keys(namespaces))
	r.Namespaces = r.Namespaces[:min(len(r.Namespaces), maxNamespaces)]
}
