package bundle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var us = apply.Owner{Mark: "v1:default/ManifestBundle/team/us", Manager: "us", Label: "label"}

const them = "v1:default/ManifestBundle/team/them"

// standInCluster stands in for package apply and its API server, so that the engine's order of work can be tested
// in milliseconds. It has their preconditions, finalizers and label-only cache. The end-to-end tests use real servers.
type standInCluster struct {
	identity remote.Identity
	// refuse makes every write to an object of that name fail.
	refuse map[string]error
	// searchErr fails every search of a Namespace.
	searchErr error
	// blocks maps the name of an object to that of one which cannot be written while it exists.
	blocks map[string]string
	// foreign is what a search of a Namespace for claims finds.
	foreign  []apply.Foreign
	searches int
	// finalized names the objects that stay, terminating, when they are deleted.
	finalized []string
	// beforeWrite, if set, runs under the lock just before a write is checked.
	beforeWrite func(verb string, id inventory.ID)

	mu      sync.Mutex
	objects map[inventory.ID]*apply.Live
	// values holds the digest of the render that each object's values are those of.
	values map[inventory.ID]uint64
	// deleted holds the last health of the objects that the watch saw deleted.
	deleted  map[uint32]apply.Health
	version  int
	requests []string
	kinds    map[schema.GroupVersionKind]*Kind
}

func (c *standInCluster) Kind(_ context.Context, gvk schema.GroupVersionKind, _ bool) *Kind {
	if c.kinds[gvk] == nil {
		k := standInKind{c, gvk.Kind}
		resource := remote.Resource{GroupVersionResource: gvk.GroupVersion().WithResource(gvk.Kind), Kind: gvk.Kind, Namespaced: gvk.Kind != "Namespace"}
		c.kinds[gvk] = &Kind{Resource: resource, Reader: k, Writer: k, Remover: k}
	}
	return c.kinds[gvk]
}

func (c *standInCluster) EnsureNamespace(context.Context, string) (bool, error) { return false, nil }
func (c *standInCluster) Identify(context.Context) (remote.Identity, error)     { return c.identity, nil }
func (c *standInCluster) PolledKinds() []string                                 { return nil }

func (*standInCluster) HelmRevisions(context.Context, string, string) ([]target.HelmRevision, error) {
	return nil, nil
}

func (*standInCluster) DeleteHelmRelease(context.Context, string, string) (bool, error) {
	return false, nil
}

func (c *standInCluster) Search(context.Context, apply.Query) (*apply.SearchResult, error) {
	c.searches++
	result := &apply.SearchResult{}
	for _, live := range c.list(func(live *apply.Live) bool { return live.Labelled(us) }) {
		result.Objects = append(result.Objects, apply.Found{Live: live, APIVersion: "v1"})
	}
	return result, nil
}

// put stores a new version of an object.
func (c *standInCluster) put(live apply.Live) *apply.Live {
	c.version++
	if live.Version = strconv.Itoa(c.version); live.UID == "" {
		live.UID = "uid-" + live.Version
	}
	c.objects[live.ID] = &live
	return &live
}

func (c *standInCluster) list(match func(*apply.Live) bool) (found []*apply.Live) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, live := range c.objects {
		if match(live) {
			found = append(found, live)
		}
	}
	return found
}

// write runs change if the object is still expected, which is nil for none.
func (c *standInCluster) write(verb string, id inventory.ID, expected *apply.Live, change func() *apply.Live) (*apply.Live, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beforeWrite != nil {
		c.beforeWrite(verb, id)
	}
	c.requests = append(c.requests, verb+" "+id.Name)
	if c.objects[id] != expected {
		return nil, apply.ErrChanged
	}
	if err := c.refuse[id.Name]; err != nil {
		return nil, err
	}
	for other := range c.objects {
		if c.blocks[other.Name] == id.Name {
			return nil, errors.Errorf("%s has the host", other.Name)
		}
	}
	return change(), nil
}

func (c *standInCluster) apply(verb string, o apply.Object, expected *apply.Live, own bool) (*apply.Live, error) {
	return c.write(verb, o.ID, expected, func() *apply.Live {
		live := apply.Live{State: apply.State{ID: o.ID}}
		if expected != nil {
			live = *expected
		}
		live.Keep, live.Labels, live.Managers = live.Keep || o.Keep, []string{us.Label}, []apply.Manager{{Name: us.Manager, FieldsDigest: 1}}
		if own {
			live.OwnerMark = us.Mark
		}
		if c.values[o.ID] = o.Digest(); expected == nil && apply.IsJob(o.ID) {
			live.NotReadyReason = "running"
		}
		live.ContentDigest++
		return c.put(live)
	})
}

type standInKind struct {
	*standInCluster

	kind string
}

var errNotStoodIn = errors.New("the stand-in does not do this")

func (standInKind) Sync(context.Context, string) error { return nil }

func (k standInKind) Cached(id inventory.ID) (*apply.Live, bool) {
	if found := k.list(func(live *apply.Live) bool { return live.ID == id && live.Labelled(us) }); len(found) > 0 {
		return found[0], true
	}
	return nil, true
}

func (k standInKind) ListApplied() ([]*apply.Live, bool) {
	return k.list(func(live *apply.Live) bool { return live.ID.Kind == k.kind && live.Labelled(us) }), true
}

func (k standInKind) Get(_ context.Context, id inventory.ID) (*apply.Live, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests = append(k.requests, "get "+id.Name)
	return k.objects[id], nil
}

func (k standInKind) Contents(_ context.Context, parent inventory.ID) ([]*apply.Live, error) {
	return k.list(func(live *apply.Live) bool {
		return live.ID.Namespace == parent.Name && !live.Terminating && (live.Keep || live.OwnerMark != "")
	}), k.searchErr
}

func (k standInKind) ForeignData(context.Context, inventory.ID) ([]apply.Foreign, error) {
	return k.foreign, nil
}

func (standInKind) HasAllocationOf(context.Context, apply.Object, *apply.Live) bool { return false }

func (k standInKind) IsBlockedBy(_ context.Context, o apply.Object, _ error, old *apply.Live) bool {
	return k.blocks[old.ID.Name] == o.ID.Name && k.refuse[o.ID.Name] == nil
}

func (k standInKind) Displace(ctx context.Context, old *apply.Live, write func() error) (apply.Displacement, error) {
	if _, err := k.Delete(ctx, old); err != nil {
		return apply.NotDeleted, err
	}
	return apply.Deleted, write()
}

func (standInKind) LabelledNames(context.Context, string) (map[string]bool, error) {
	return nil, errNotStoodIn
}

func (k standInKind) Compare(_ context.Context, o apply.Object, _ *apply.Live, _ bool) (apply.Difference, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.requests = append(k.requests, "compare "+o.ID.Name); k.values[o.ID] == o.Digest() {
		return apply.Difference{}, nil
	}
	return apply.Difference{Paths: []string{"/data"}}, nil
}

func (standInKind) Polled(string) bool { return false }

func (standInKind) CheckHealth(_ context.Context, live *apply.Live) (apply.Health, time.Duration) {
	return live.Health, 0
}

func (k standInKind) LastHealth(uidDigest uint32) (apply.Health, bool) {
	health, seen := k.deleted[uidDigest]
	return health, seen
}

func (standInKind) Conflicts(context.Context, apply.Object, *apply.Live, bool) []apply.FieldConflict {
	return nil
}

func (k standInKind) Create(_ context.Context, o apply.Object) (*apply.Live, error) {
	return k.apply("create", o, nil, true)
}

func (k standInKind) Update(_ context.Context, o apply.Object, live *apply.Live, own bool) (*apply.Live, error) {
	return k.apply("update", o, live, own)
}

func (k standInKind) TakeOver(_ context.Context, o apply.Object, live *apply.Live) (*apply.Live, error) {
	return k.apply("takeover", o, live, true)
}

func (standInKind) Replace(context.Context, apply.Object, *apply.Live, bool) (*apply.Live, error) {
	return nil, errNotStoodIn
}

func (k standInKind) Delete(_ context.Context, live *apply.Live) (*apply.Live, error) {
	return k.write("delete", live.ID, live, func() *apply.Live {
		if terminating := *live; slices.Contains(k.finalized, live.ID.Name) {
			terminating.Terminating = true
			return k.put(terminating)
		}
		delete(k.objects, live.ID)
		return nil
	})
}

func (k standInKind) Release(_ context.Context, live *apply.Live, keep bool) error {
	_, err := k.write("release", live.ID, live, func() *apply.Live {
		return k.put(apply.Live{State: apply.State{ID: live.ID, UID: live.UID, Keep: keep || live.Keep, Released: true}})
	})
	return err
}

func (k standInKind) HandOver(_ context.Context, live *apply.Live, next apply.Owner) error {
	_, err := k.write("hand over", live.ID, live, func() *apply.Live {
		return k.put(apply.Live{State: apply.State{ID: live.ID, UID: live.UID, OwnerMark: next.Mark}, Labels: []string{next.Label}})
	})
	return err
}

// memoryStore is a Store, a Recorder, Peers and Inputs in memory.
type memoryStore struct {
	// saved is what would survive a crash now, and pending what is saved when the reconcile ends.
	saved, pending State
	saveErr        error
	capacity       int
	approval       string
	deletingPeers  map[string]time.Time
	pendingFlows   map[string]fair.Flow
	events         []string
	// inputsChanged means that the inputs at their source are newer than the render.
	inputsChanged bool
	watchIsBehind bool
}

func (s *memoryStore) Bind(context.Context) error { return nil }
func (s *memoryStore) Set(state State)            { s.pending = state }
func (s *memoryStore) Capacity() (int, error)     { return s.capacity, nil }
func (s *memoryStore) ClearApproval()             { s.approval = "" }

func (s *memoryStore) Unchanged(context.Context) (bool, error) { return !s.inputsChanged, nil }

func (s *memoryStore) Save(_ context.Context, state State, _ string) error {
	if s.saveErr == nil {
		s.saved, s.pending = state, state
	}
	return s.saveErr
}

func (s *memoryStore) Event(reason, _ string) { s.events = append(s.events, reason) }
func (s *memoryStore) Warn(reason, _ string)  { s.events = append(s.events, reason) }
func (s *memoryStore) CountDriftRepairs(count int) {
	s.events = append(s.events, fmt.Sprint(count, " repaired"))
}
func (*memoryStore) RequeueWithin(time.Duration) {}

func (s *memoryStore) PendingFlows(time.Time) map[string]fair.Flow { return s.pendingFlows }

func (s *memoryStore) WatchIsBehind() bool { return s.watchIsBehind }

func (s *memoryStore) DeletingSince(_ context.Context, ownerMark string) (time.Time, bool) {
	since, deleting := s.deletingPeers[ownerMark]
	return since, deleting
}
