package bundle

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

// maxIndexBytes limits an index, apart from its secrets. 10,000 objects with names of 253 characters take half of it.
const maxIndexBytes = 8 << 20

// These estimate memory, apart from the text of strings.
const (
	bytesPerManifest = 96
	bytesPerTraits   = 112
	bytesPerCRDKind  = 192
	bytesPerString   = 24
	// bytesPerObject is for all that a reconcile keeps about an object.
	bytesPerObject = 1024
)

// A collector is a render.Sink that makes a Desired. It indexes every object, and keeps only as much JSON as it may.
type collector struct {
	namespace  string
	maxContent int
	// only, unless it is nil, holds the positions of the objects whose JSON is kept.
	only map[int32]bool
	// begun means that a child has started on the render. It is apart, so that its reader does not keep the collector alive.
	begun *atomic.Bool

	desired *Desired
	hooks   []*hook
	traits  map[traits]*traits
	packer  packer
}

func newCollector(namespace string, maxContent int) *collector {
	return &collector{namespace: namespace, maxContent: maxContent, begun: &atomic.Bool{}}
}

// Begin implements render.Sink.
func (c *collector) Begin() {
	c.desired = &Desired{index: &index{crds: map[schema.GroupVersionKind]inventory.ID{}}}
	c.hooks, c.traits = nil, map[traits]*traits{}
	c.begun.Store(true)
}

// Add implements render.Sink.
func (c *collector) Add(object render.Object) error {
	if c.add(object); c.desired.bytes > maxIndexBytes {
		return errors.Errorf("the names, kinds and namespaces of its objects, with the charts' hooks, are larger than the limit of %d MiB; shorten them, or split the bundle", maxIndexBytes>>20)
	}
	return nil
}

//nolint:gosec // The limits of a render keep all these numbers small.
func (c *collector) add(object render.Object) {
	d, held := c.desired, c.packer.pack(object.JSON)
	m := &manifest{
		traits: c.traitsOf(object), name: object.Name, contentDigest: sha256.Sum256(object.JSON),
		position: int32(len(d.manifests)), line: int32(object.Line),
		size: int32(len(object.JSON)), heldBytes: int32(len(held)), requestBytes: int32(requestBytes(object.JSON)),
	}
	if object.Hook != nil {
		c.hooks, d.bytes = append(c.hooks, &hook{m, *object.Hook, object.JSON}), d.bytes+2*bytesPerManifest+len(m.name)+len(object.JSON)
		return
	}
	if apply.IsCRD(m.id()) && !m.oversized() {
		d.addCRD(m, object.JSON)
	}
	d.manifests, d.bytes, d.jsonBytes = append(d.manifests, m), d.bytes+bytesPerManifest+len(m.name), d.jsonBytes+len(object.JSON)
	if (c.only == nil || c.only[m.position]) && !m.oversized() && d.content.bytes+len(held) <= c.maxContent {
		d.content.put(m, held)
	}
}

func (c *collector) traitsOf(o render.Object) *traits {
	t := traits{
		gvk: schema.FromAPIVersionAndKind(o.APIVersion, o.Kind), namespace: cmp.Or(o.Namespace, c.namespace, defaultNamespace), source: o.Source,
		Wave: o.Wave, Keep: o.Keep, Recreate: o.Recreate, KeptByOtherTool: o.KeptByOtherTool, IgnoreHealth: o.IgnoreHealth,
		Release: o.Release, FromCRDs: o.FromCRDs,
	}
	if apply.IsJob(inventory.ID{Group: t.gvk.Group, Kind: t.gvk.Kind}) {
		t.jobWithTTL, t.mustComplete = readJobSpec(o.JSON)
	}
	if c.traits[t] == nil {
		c.traits[t] = new(t)
		c.desired.bytes += bytesPerTraits + len(o.APIVersion) + len(o.Kind) + len(t.namespace) + len(t.source)
	}
	return c.traits[t]
}

func (c *collector) finish(result render.Result, inputDigest string) *Desired {
	d := c.desired
	d.Revision, d.Objects, d.inputDigest, d.secrets, d.notices = result.Revision, len(d.manifests), inputDigest, result.Secrets, result.Notices
	slices.SortStableFunc(d.manifests, func(a, b *manifest) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(apply.StageOf(a.id()), apply.StageOf(b.id())))
	})
	if d.Outcome = result.Outcome; d.Outcome != nil {
		for i, release := range d.Outcome.Releases {
			d.charts = append(d.charts, c.chartOf(release, i+1))
		}
	}
	secretBytes, allHeld := stringBytes(d.secrets), 0
	for _, m := range d.manifests {
		allHeld += int(m.heldBytes)
	}
	_, inFlight := parallelRequests(d.manifests, func(m *manifest) *manifest { return m })
	d.bytes, d.hasSecrets = d.bytes+secretBytes, len(d.secrets) > 0
	d.workingBytes = d.bytes + d.Objects*bytesPerObject + min(allHeld, maxContentBytes) + inFlight
	return d
}

// chartOf orders a release's hooks as Helm does: by weight, then by name, and then as their kinds are installed.
func (c *collector) chartOf(release render.Release, index int) *chart {
	result := &chart{Release: release, index: index, hooks: slices.DeleteFunc(slices.Clone(c.hooks), func(h *hook) bool { return h.Release != index })}
	slices.SortStableFunc(result.hooks, func(a, b *hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.name, b.name), cmp.Compare(apply.StageOf(a.id()), apply.StageOf(b.id())))
	})
	var waves []int
	for t := range c.traits {
		if t.Release == index {
			waves = append(waves, t.Wave)
		}
	}
	if len(waves) > 0 {
		result.firstWave, result.lastWave = slices.Min(waves), slices.Max(waves)
	}
	return result
}

func (x *index) addCRD(m *manifest, data []byte) {
	var crd apply.CRD
	_ = json.Unmarshal(data, &crd) // The cluster reports a malformed CRD when it is applied.
	for _, gvk := range crd.Served() {
		x.crds[gvk] = m.clusterScopedID()
		x.bytes += bytesPerCRDKind + len(gvk.Group) + len(gvk.Version) + len(gvk.Kind)
	}
}

func readJobSpec(data []byte) (hasTTL, mustComplete bool) {
	var job struct {
		Spec struct {
			TTL     *int64 `json:"ttlSecondsAfterFinished"`
			Suspend bool   `json:"suspend"`
		} `json:"spec"`
	}
	_ = json.Unmarshal(data, &job) // The cluster reports a malformed Job when it is applied.
	return job.Spec.TTL != nil, !job.Spec.Suspend
}

func stringBytes(values []string) (bytes int) {
	for _, value := range values {
		bytes += bytesPerString + len(value)
	}
	return bytes
}
