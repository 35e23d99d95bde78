package plan

import (
	"slices"
	"strings"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// createOnlyVersion is a resourceVersion that no Shoot has. A server-side apply that
// carries it creates a missing Shoot, but fails with a conflict if the Shoot exists.
const createOnlyVersion = "1"

// Create returns the write that creates a Shoot. That write fails if the Shoot exists.
func Create(name string, desired Desired, owner OwnerMark) (Write, error) {
	spec, err := buildSpec(desired.DesiredSpec, Record{}, nil)
	if err != nil {
		return Write{}, err
	}
	return applyPatch(Object{"name": name, "resourceVersion": createOnlyVersion}, spec, Record{Desired: desired, ChangeCount: 1}, owner), nil
}

// A Planner brings an existing Shoot to its desired state, one write at a time.
// The caller sends each write, and plans again from Gardener's response.
type Planner struct {
	Desired Desired
	Owner   OwnerMark
	// Live is the Shoot in Gardener. A copy without managedFields is enough to
	// tell whether a write is needed, but not to plan a write that will be sent.
	Live *unstructured.Unstructured
	// Adopt is true until the Shoot carries Owner.
	Adopt bool
	// Normalized is what NormalizedDiff returned after the last apply. Those differences are not drift.
	Normalized string
}

// Next returns the next write, or nil if the Shoot is up to date.
func (p Planner) Next() (*Write, error) {
	c, err := p.compare()
	if err != nil {
		return nil, err
	}
	for _, step := range []func() *Write{c.patchMetadata, c.swapBinding, c.applySpec, c.removePools, c.rollOutAuthentication, c.retryOperation} {
		if w := step(); w != nil {
			return w, nil
		}
	}
	return nil, nil
}

// Retry returns the write that consumes a new retry token, or nil.
// Use it instead of Next while Gardener is deleting the Shoot.
func (p Planner) Retry() (*Write, error) {
	record, err := p.loadRecord()
	if err != nil {
		return nil, err
	}
	return (&comparison{Planner: p, record: record}).retryOperation(), nil
}

// NormalizedDiff returns digests of the differences between the desired and the live spec. Call it straight after
// an apply: whatever still differs then is a value that Gardener normalized, such as 1h stored as 1h0m0s.
func (p Planner) NormalizedDiff() (string, error) {
	c, err := p.compare()
	if err != nil {
		return "", err
	}
	return joinDigests(diffFields("spec", c.targetSpec, c.liveSpec)), nil
}

// loadRecord treats a Shoot that has lost its record as newly adopted, because adoption changes the fewest fields.
func (p Planner) loadRecord() (Record, error) {
	record, err := ReadRecord(p.Live)
	if err != nil {
		return Record{}, err
	}
	if record == nil || p.Adopt {
		return Record{AdoptionID: p.Live.GetResourceVersion()}, nil
	}
	return *record, nil
}

// A comparison is the result of comparing the desired state with the live Shoot. Every write is planned from one.
type comparison struct {
	Planner

	record   Record
	liveSpec Object
	// targetSpec is the spec to apply: the desired spec, completed by buildSpec.
	targetSpec Object
	// changedFields holds the paths in the spec that need an apply.
	changedFields []string
}

func (p Planner) compare() (*comparison, error) {
	record, err := p.loadRecord()
	if err != nil {
		return nil, err
	}
	c := &comparison{Planner: p, record: record, liveSpec: objectAt(p.Live.Object, "spec")}
	if c.targetSpec, err = buildSpec(p.Desired.DesiredSpec, record, c.liveSpec); err != nil {
		return nil, err
	}
	for _, d := range diffFields("spec", c.targetSpec, c.liveSpec) {
		if !strings.Contains(p.Normalized, d.digest()) {
			c.changedFields = append(c.changedFields, d.Path)
		}
	}
	c.changedFields = append(c.changedFields, removedFields("spec", record.Spec, p.Desired.Spec)...)
	c.record.PoolsToRemove = c.obsoletePools(record.PoolsToRemove)
	return c, nil
}

// obsoletePools returns the candidates that exist on the live Shoot and are not desired.
func (c *comparison) obsoletePools(candidates []string) []string {
	desired := poolNames(listAt(c.Desired.Spec, workersPath))
	return slices.DeleteFunc(poolNames(listAt(c.liveSpec, workersPath)), func(name string) bool {
		return !slices.Contains(candidates, name) || slices.Contains(desired, name)
	})
}

func (c *comparison) lastOperationState() gardener.LastOperationState {
	return gardener.LastOperationState(stringAt(c.Live.Object, "status.lastOperation.state"))
}

// rolloutConfined reports whether Gardener defers spec changes to the maintenance window.
func (c *comparison) rolloutConfined() bool {
	const path = "maintenance.confineSpecUpdateRollout"
	return boolAt(c.liveSpec, path) || boolAt(c.targetSpec, path)
}

// recordWithChange returns the record for a write that Gardener has to roll out.
func (c *comparison) recordWithChange() Record {
	record := c.record
	record.ChangeCount++
	if c.rolloutConfined() {
		record.AwaitedGeneration = c.Live.GetGeneration() + 1
	}
	return record
}
