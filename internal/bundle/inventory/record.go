package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// These keep a Record well within the size limit of annotations.
const (
	maxNamespaces = 500
	maxKept       = 1000
)

var recordFormat = versioned.Format[Record]{Version: 1}

// A Kind is a kind in one API version.
type Kind struct {
	Group   string `json:"group,omitempty"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// A Record holds what must survive the loss of a bundle's status, as in a restore from backup.
type Record struct {
	Cluster Cluster `json:"cluster"`
	// Kinds are searched for the bundle's objects.
	Kinds []Kind `json:"kinds,omitempty"`
	// Namespaces are searched if the credential may not list across the cluster.
	Namespaces []string `json:"namespaces,omitempty"`
	// CompletedJobs holds a digest of each completed Job that the cluster deletes, so that it is not run again.
	CompletedJobs []string `json:"ran,omitempty"`
	// OptionalSources names the optional sources that the applied objects came from.
	OptionalSources []string `json:"optional,omitempty"`
	// ObjectsBeforePrune is how many objects the bundle had before the change whose prune is still unfinished.
	ObjectsBeforePrune int `json:"before,omitempty"`
	// ApprovedRevision is the revision whose held prune was approved and is in progress.
	ApprovedRevision string `json:"approved,omitempty"`
	// Revoking names the objects that were left when the bundle began to delete what its own credential needs.
	Revoking []string `json:"revoking,omitempty"`
	// Kept holds the UID digests of the latest objects that were released for their keep mark. A restore of the cluster can undo both.
	Kept []uint32 `json:"kept,omitempty"`
	// Releases are the charts that the bundle has begun to apply.
	Releases []Release `json:"charts,omitempty"`
	// DataStays means that a prune or the bundle's deletion has left something on the cluster that may hold data.
	DataStays bool `json:"dataStays,omitempty"`
	// MetSibling means that another bundle of the same set has had objects of this one, so none is created without a read.
	MetSibling bool `json:"metSibling,omitempty"`
}

// AddKept adds to Kept, and drops its oldest digest if it is full.
func (r *Record) AddKept(uidDigest uint32) {
	if !slices.Contains(r.Kept, uidDigest) {
		r.Kept = append(slices.Clip(r.Kept[max(0, len(r.Kept)-maxKept+1):]), uidDigest)
	}
}

// ParseRecord reads a stored Record. An empty text is an empty Record.
func ParseRecord(text string) (Record, error) {
	if text == "" {
		return Record{}, nil
	}
	record, err := recordFormat.Decode(text)
	if _, newer := versioned.IsNewer(err); newer {
		return Record{}, ErrNewerFormat
	}
	if errors.As(err, &versioned.VersionError{}) {
		return Record{}, err
	}
	return record, errors.Wrap(err, "it is damaged")
}

// String returns the stored form: JSON with "v":1.
func (r Record) String() string { return recordFormat.Encode(r) }

// Summarize sets the Record's cluster, kinds and namespaces to those of inv.
func (r *Record) Summarize(inv Inventory) {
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
