package bundle

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// checkClusterIdentity makes the inventory describe the cluster that answers now. It starts an empty one
// for another cluster, and rebuilds it from the cluster if it was lost or may be about another.
func (s *StoredInventory) checkClusterIdentity(ctx context.Context, target Target, owner apply.Owner, recorder Recorder) error {
	saved, current, intact := s.ClusterIdentity(), target.Identity, s.intact()
	switch {
	case saved == remote.Identity{}:
		s.reset(current)
		return nil
	case saved.Same(current):
		s.Cluster = inventory.Cluster{UID: cmp.Or(current.UID, saved.UID), Address: current.Address}
		if intact {
			return nil
		}
	case saved.UID != "" && current.UID != "":
		recorder.Warn("ClusterReplaced", "Another cluster now answers for "+target.Name+". It is filled afresh, and the former one is left as it is")
		s.reset(current)
		s.rebuilt = true
		return nil
	default:
		// The address has changed, and no UID tells whether the cluster has. The marks on its objects must decide.
		s.Cluster = inventory.Cluster(current)
	}
	s.rebuilt = true
	s.dropFingerprints(intact)
	unlisted, err := s.addLiveObjects(ctx, target.Cluster, owner)
	if err == nil && len(unlisted) > 0 && !intact {
		recorder.Warn("InventoryIncomplete", "The inventory was lost, and the credential may not list "+strings.Join(unlisted, ", ")+
			". Such objects are found again only if they are still in the render")
	}
	return err
}

func (s *StoredInventory) reset(cluster remote.Identity) {
	s.Inventory, s.record = inventory.New(inventory.Cluster(cluster)), inventory.Record{}
}

// dropFingerprints makes every object be diffed again. The entries of an intact inventory stay,
// because a credential that may not list could not find their objects again.
func (s *StoredInventory) dropFingerprints(intact bool) {
	if !intact {
		s.Entries = map[inventory.ID]inventory.Entry{}
	}
	for id, entry := range s.Entries {
		entry.Fingerprint, entry.Dirty = inventory.Fingerprint{UIDDigest: entry.UIDDigest}, false
		s.Entries[id] = entry
	}
}

// addLiveObjects searches the record's kinds for the bundle's objects. It returns the kinds that it may not list in full.
func (s *StoredInventory) addLiveObjects(ctx context.Context, cluster KindResolver, owner apply.Owner) (unlisted []string, err error) {
	// All kinds are resolved first, so that their first lists run in parallel.
	kinds := make([]*Kind, len(s.record.Kinds))
	for i, kind := range s.record.Kinds {
		kinds[i] = cluster.Kind(ctx, schema.GroupVersionKind(kind), true)
	}
	for i, kind := range kinds {
		if errors.Is(kind.Err, remote.ErrNotServed) {
			continue
		}
		if err := kind.sync(ctx, s.record.Namespaces...); err != nil {
			reason := ReasonApplying
			if errors.Is(err, remote.ErrConnecting) {
				reason = ReasonConnecting
			}
			return nil, Error{reason, errors.Wrapf(err, "cannot search for this bundle's objects of the kind %s", s.record.Kinds[i].Kind)}
		}
		applied, complete := kind.Reader.ListApplied()
		for _, live := range applied {
			s.Entries[live.ID] = entryOf(live, kind.Version, owner)
		}
		if !complete {
			unlisted = append(unlisted, kind.Kind)
		}
	}
	return unlisted, nil
}

// entryOf returns the inventory entry of an object that was found on the cluster.
func entryOf(live *apply.Live, version string, owner apply.Owner) inventory.Entry {
	return inventory.Entry{
		Fingerprint: inventory.Fingerprint{UIDDigest: live.UIDDigest()},
		Version:     version, Wave: live.Wave, Keep: live.Keep, Owned: live.OwnerMark == owner.Mark, HookOf: live.HookOf(),
	}
}
