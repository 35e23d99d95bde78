package bundle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A search takes a request for every kind that the cluster serves. It runs at once if there is a sign of orphans, and else after these delays.
const (
	// searchDelayAfterGap follows a restart or an outage, during which either cluster may have been restored.
	searchDelayAfterGap = 15 * time.Second
	// searchDelayWhenNew keeps the search out of a fleet's first rollout.
	searchDelayWhenNew = 5 * time.Minute
	searchInterval     = 12 * time.Hour

	searchPoll        = time.Second
	maxSearchFailures = 3
)

// orphanState is what a bundle knows about orphans: objects with its marks that are in neither the render nor the inventory.
type orphanState struct {
	cluster remote.Identity
	// searched means that a search has finished since the last gap, and afterGap that there has been one.
	searched, afterGap bool
	// The next search is due at due, and must start after since. While it is urgent, the prune and Ready wait for it.
	since, due time.Time
	urgent     bool
	failures   int
	// incomplete is the warning of the last search, which stands until the next.
	incomplete string
	// formerLabels were found on the bundle's objects. They are from when it named its cluster in another way.
	formerLabels []string

	// found holds the orphans that no stored inventory has yet.
	found map[inventory.ID]inventory.Entry
	// removed holds the versions of the objects that the bundle is done with, for as long as the watch still shows them.
	removed map[inventory.ID]string
}

func (s *orphanState) schedule(now time.Time, delay time.Duration) {
	if delay > 0 {
		delay = wait.Jitter(delay, 0.3)
	}
	if s.since = now; s.due.IsZero() || now.Add(delay).Before(s.due) {
		s.due = now.Add(delay)
	}
}

func (s *orphanState) noteGap(now time.Time) {
	s.searched, s.afterGap = false, true
	s.schedule(now, searchDelayAfterGap)
}

// noteSign makes the search urgent, unless one has already covered what the sign points to.
func (s *orphanState) noteSign(now time.Time) {
	if !s.searched && !s.urgent {
		s.urgent = true
		s.schedule(now, 0)
	}
}

// An orphanFinder adds orphans to the inventory, where the pruner treats them like any object that has left the render.
type orphanFinder struct {
	state     *orphanState
	spec      Spec
	owner     apply.Owner
	target    Target
	inventory *StoredInventory
	recorder  Recorder
	now       func() time.Time
}

// begin schedules the first search of a cluster. isNew means that the bundle has no record of having written to any.
func (f *orphanFinder) begin(isNew, afterGap bool) {
	s := f.state
	if s.due.IsZero() || !s.cluster.Same(f.target.Identity) {
		*s = orphanState{found: map[inventory.ID]inventory.Entry{}}
		afterGap = !isNew
		s.schedule(f.now(), searchDelayWhenNew)
	}
	if s.cluster = f.target.Identity; afterGap {
		s.noteGap(f.now())
	}
	if f.inventory.rebuilt {
		s.noteSign(f.now())
	}
}

// find adds the orphans that the watches of the rendered kinds show, and those of a search if one is due.
func (f *orphanFinder) find(ctx context.Context, objects []*object) {
	f.scanWatches(objects)
	if len(objects) == 0 || len(f.state.found) > 0 || f.state.afterGap && slices.ContainsFunc(objects, (*object).drifted) {
		f.state.noteSign(f.now())
	}
	f.noteUnlisted(objects)
	if f.search(ctx, objects); f.state.incomplete != "" {
		f.recorder.Warn("SearchIncomplete", f.state.incomplete)
	}
	f.addToInventory(objects)
}

// noteUnlisted looks for rendered objects that were the bundle's before its inventory listed them.
func (f *orphanFinder) noteUnlisted(objects []*object) {
	s := f.state
	for _, o := range objects {
		for _, label := range o.unlistedLabels {
			if label != f.owner.Label && !slices.Contains(s.formerLabels, label) {
				s.formerLabels, s.searched = append(s.formerLabels, label), false
			}
			s.noteSign(f.now())
		}
	}
}

func (f *orphanFinder) scanWatches(objects []*object) {
	scanned, stillShown := map[*Kind]bool{}, map[inventory.ID]string{}
	for _, o := range objects {
		if scanned[o.kind] || o.kind.Err != nil {
			continue
		}
		scanned[o.kind] = true
		applied, _ := o.kind.Reader.ListApplied()
		for _, live := range applied {
			if f.state.removed[live.ID] == live.Version {
				stillShown[live.ID] = live.Version
			} else {
				f.consider(live, o.kind.Version)
			}
		}
	}
	f.state.removed = stillShown
}

// consider notes an object that has a valid label if it is an orphan. A copy has the marks too, but not the bundle's field manager.
func (f *orphanFinder) consider(live *apply.Live, version string) {
	_, listed := f.inventory.Entries[live.ID]
	if !listed && !live.Terminating && live.FieldsDigest(f.owner) != 0 && (live.OwnerMark == f.owner.Mark || live.OwnerMark == "") {
		entry := entryOf(live, version, f.owner)
		entry.Keep = entry.Keep || slices.Contains(f.inventory.record.Kept, entry.UIDDigest)
		f.state.found[live.ID] = entry
	}
}

func (f *orphanFinder) search(ctx context.Context, objects []*object) {
	s := f.state
	if f.now().Before(s.due) {
		return
	}
	result, err := f.target.Cluster.Search(ctx, apply.Query{Labels: append([]string{f.owner.Label}, s.formerLabels...), Namespaces: f.namespaces(objects), Since: s.since})
	const incomplete = "Objects that this bundle applied earlier and no longer lists may be left, as it cannot search "
	switch {
	case err != nil:
		if s.failures++; s.failures < maxSearchFailures {
			s.since, s.due = f.now(), f.now().Add(searchPoll<<s.failures)
			return
		}
		s.incomplete = incomplete + "the cluster: " + apply.DescribeError(err, true)
	case result == nil:
		return
	default:
		for _, found := range result.Objects {
			if s.removed[found.ID] != found.Version {
				f.consider(found.Live, found.APIVersion)
			}
		}
		if s.incomplete = ""; len(result.Failed) > 0 && len(s.found) > 0 {
			s.incomplete = incomplete + abbreviate.List(result.Failed, maxListed)
		}
	}
	s.searched, s.urgent, s.failures, s.due = true, false, 0, time.Time{}
	s.schedule(f.now(), searchInterval)
}

// namespaces returns those that the bundle is known to use, with the spec's first.
func (f *orphanFinder) namespaces(objects []*object) []string {
	used := sets.New(f.inventory.record.Namespaces...)
	for _, o := range objects {
		used.Insert(o.ID.Namespace)
	}
	own := cmp.Or(f.spec.Namespace, defaultNamespace)
	return append([]string{own}, sets.List(used.Delete("", own))...)
}

func (f *orphanFinder) addToInventory(objects []*object) {
	found := f.state.found
	if len(found) == 0 {
		return
	}
	for _, o := range objects {
		delete(found, o.ID)
	}
	maps.DeleteFunc(found, func(id inventory.ID, _ inventory.Entry) bool {
		_, listed := f.inventory.Entries[id]
		return listed
	})
	maps.Copy(f.inventory.Entries, found)
}

// finish forgets the objects that the pruner is done with, and asks for the reconcile that runs the next search.
func (f *orphanFinder) finish(candidates []*pruneCandidate) {
	s := f.state
	for _, c := range candidates {
		if c.action != dropEntry {
			continue
		}
		if delete(s.found, c.id); c.kind != nil && c.kind.Err == nil && s.removed != nil {
			if cached, _ := c.kind.Reader.Cached(c.id); cached != nil {
				s.removed[c.id] = cached.Version
			}
		}
	}
	f.recorder.RequeueWithin(max(s.due.Sub(f.now()), searchPoll))
}

// problem is nil unless the bundle has to wait for its search.
func (f *orphanFinder) problem() *problem {
	if !f.state.urgent {
		return nil
	}
	return newProblem(ReasonPruning, "searching %s for objects that this bundle applied earlier", f.target.Name)
}
