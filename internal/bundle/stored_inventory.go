package bundle

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// AnnotationRecord is the annotation in which a ManifestBundle keeps State.Record.
const AnnotationRecord = "clusters.m.crossplane.io/applied"

const digestSaveInterval = 30 * time.Second

// State is what a bundle stores between reconciles. Both parts are empty for a new bundle.
type State struct {
	// Inventory is an encoded inventory.Inventory. It can be rebuilt if it is lost.
	Inventory string
	// Record is an encoded inventory.Record. It must be saved first, as the Inventory is rebuilt from it.
	Record string
}

// A StoredInventory is a decoded State, which a reconcile updates. Entries is nil if the inventory was lost.
type StoredInventory struct {
	inventory.Inventory

	record inventory.Record
	cache  *Cache
	// unexpected means that it is not the one that the Cache last encoded or decoded.
	unexpected bool
	// rebuilt means that it was lost, or was about another cluster.
	rebuilt bool
}

// LoadInventory decodes a State. A part that cannot be decoded counts as missing, with a warning.
// A part that a later release wrote is an error, so that it is not overwritten.
func LoadInventory(state State, cache *Cache, recorder Recorder) (*StoredInventory, error) {
	ignoreDamage := func(part string, err error) error {
		if err != nil && !errors.Is(err, inventory.ErrNewerFormat) {
			recorder.Warn("Damaged", "Cannot read "+part+", so it is made anew: "+err.Error())
			return nil
		}
		return errors.Wrapf(err, "cannot read %s", part)
	}
	record, err := inventory.ParseRecord(state.Record)
	if err := ignoreDamage("the annotation "+AnnotationRecord, err); err != nil {
		return nil, err
	}
	unexpected := state.Inventory != cache.encodedInventory
	cache.handedOver.noteLoaded(!unexpected)
	if held := cache.reclaimInventory(); unexpected || !held {
		var decoded inventory.Inventory
		if state.Inventory != "" {
			decoded, err = inventory.Decode(state.Inventory)
			if err := ignoreDamage("the inventory", err); err != nil {
				return nil, err
			}
		}
		cache.encodedInventory, cache.inventory, cache.unsavedDigests = state.Inventory, decoded, false
	}
	stored := &StoredInventory{Inventory: cache.inventory, record: record, cache: cache, unexpected: unexpected}
	stored.Entries = maps.Clone(stored.Entries)
	return stored, nil
}

// ClusterIdentity returns the cluster that the bundle last wrote to, or zero. The record is saved first, so it takes precedence.
func (s *StoredInventory) ClusterIdentity() remote.Identity {
	return remote.Identity(cmp.Or(s.record.Cluster, s.Cluster))
}

// intact reports whether there is an inventory, and it is about the same cluster as the record.
func (s *StoredInventory) intact() bool {
	return s.Entries != nil && remote.Identity(s.Cluster).Same(s.ClusterIdentity())
}

// IsEmpty reports whether the bundle is known to have no object on any cluster.
func (s *StoredInventory) IsEmpty() bool {
	if s.intact() {
		return len(s.Entries) == 0
	}
	return len(s.record.Kinds) == 0
}

// IsAboutAnother reports whether the bundle is known to have written last to another cluster.
func (s *StoredInventory) IsAboutAnother(cluster remote.Identity) bool {
	saved := s.ClusterIdentity()
	return saved.UID != "" && cluster.UID != "" && saved.UID != cluster.UID
}

// ReleasesOn returns the record's releases, unless that is about another cluster.
func (s *StoredInventory) ReleasesOn(cluster remote.Identity) []inventory.Release {
	if s.IsAboutAnother(cluster) {
		return nil
	}
	return slices.Clone(s.record.Releases)
}

// DataStays reports whether a prune or the bundle's deletion has left something on the cluster that may hold data.
func (s *StoredInventory) DataStays() bool { return s.record.DataStays }

// Describe names at most limit of the bundle's objects, or their kinds if the inventory was lost.
func (s *StoredInventory) Describe(limit int, redactor *redact.Set) string {
	if s.intact() {
		return abbreviate.ListFunc(s.IDs(), limit, (&messages{redactor: redactor}).name)
	}
	kinds := make([]string, len(s.record.Kinds))
	for i, kind := range s.record.Kinds {
		kinds[i] = kind.Kind
	}
	return "objects of the kinds " + strings.Join(kinds, ", ")
}

// update sets the entries of the rendered objects, and the list of completed Jobs, from what the reconcile knows so far.
func (s *StoredInventory) update(objects []*object, owner apply.Owner) {
	s.record.CompletedJobs = nil
	for _, o := range objects {
		_, listed := s.Entries[o.ID]
		if entry, list := o.nextEntry(owner, listed); list {
			s.Entries[o.ID] = entry
		} else {
			delete(s.Entries, o.ID)
		}
		if o.job.completed() {
			s.record.CompletedJobs = append(s.record.CompletedJobs, o.job.key)
		}
	}
	slices.Sort(s.record.CompletedJobs)
}

// addPendingWrites lists each object that is about to get a new render, and reports whether there is any.
func (s *StoredInventory) addPendingWrites(objects []*object, owner apply.Owner) (added bool) {
	for _, o := range objects {
		if o.action == inSync || o.problem != nil || o.drifted() {
			continue
		}
		// Dirty voids the old fingerprint. Otherwise, if the provider crashed after the write
		// and the user then reverted the render, the fingerprint would match the wrong content.
		entry, _ := o.nextEntry(owner, true)
		entry.Dirty = entry.RenderDigest != 0
		o.entry, s.Entries[o.ID], added = entry, entry, true
	}
	return added
}

// countApplied counts the bundle's objects on the cluster, also the rendered ones that the inventory does not list yet.
func (s *StoredInventory) countApplied(objects []*object) int {
	count := s.CountExisting()
	for _, o := range objects {
		if len(o.unlistedLabels) > 0 {
			count++
		}
	}
	return count
}

// dropContentDigests makes the next diff verify every object on the server.
func (s *StoredInventory) dropContentDigests() {
	for id, entry := range s.Entries {
		entry.ContentDigest = 0
		s.Entries[id] = entry
	}
}

// addKeepMarks copies keep marks from a render that may never have been applied, as when a bundle is edited and deleted at once.
func (s *StoredInventory) addKeepMarks(desired *Desired) {
	for _, m := range desired.manifests {
		id := m.id()
		if _, listed := s.Entries[id]; !listed {
			id = m.clusterScopedID()
		}
		if entry, listed := s.Entries[id]; listed && m.kept() {
			entry.Keep = true
			s.Entries[id] = entry
		}
	}
}

func (s *StoredInventory) encode() State {
	s.record.Summarize(s.Inventory)
	return State{Inventory: s.encodeEntries(), Record: s.record.String()}
}

// encodeLazily is encode, but saves a change of content digests alone at most once in digestSaveInterval: some objects change
// every second, and an outdated digest only costs a verification after a restart. It returns when the save is due, or zero.
func (s *StoredInventory) encodeLazily(now time.Time) (state State, due time.Duration) {
	c := s.cache
	butForContent := func(a, b inventory.Entry) bool {
		a.ContentDigest = b.ContentDigest
		return a == b
	}
	if c.inventory.Entries == nil || c.inventory.Cluster != s.Cluster || !maps.EqualFunc(c.inventory.Entries, s.Entries, butForContent) {
		return s.encode(), 0
	}
	if !maps.Equal(c.inventory.Entries, s.Entries) {
		c.inventory.Entries, c.unsavedDigests = maps.Clone(s.Entries), true
	}
	if !c.unsavedDigests {
		return s.encode(), 0
	}
	if due = c.digestsSavedAt.Add(digestSaveInterval).Sub(now); due > 0 {
		return s.encode(), due
	}
	c.inventory.Entries, c.digestsSavedAt = nil, now
	return s.encode(), 0
}

// encodeEntries compresses the inventory only if it differs from the one that was last encoded or decoded.
func (s *StoredInventory) encodeEntries() string {
	c := s.cache
	if c.inventory.Entries == nil || c.inventory.Cluster != s.Cluster || !maps.Equal(c.inventory.Entries, s.Entries) {
		c.encodedInventory, c.inventory = s.Encode(), inventory.Inventory{Cluster: s.Cluster, Entries: maps.Clone(s.Entries)}
		c.unsavedDigests = false
	}
	return c.encodedInventory
}
