package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// neverStored is a resource version that no Shoot has. An apply that carries it
// creates a Shoot but fails on one that exists.
const neverStored = "1"

// A Mark holds the labels and annotations that name a Shoot's owner.
type Mark struct{ Labels, Annotations map[string]string }

// A Write is one patch. It fails with a conflict unless the Shoot is still as
// it was when the write was planned.
type Write struct {
	Type    types.PatchType
	Manager string
	Body    []byte
	// Fields names what it changes, without values.
	Fields []string
	// Repair is set if it only undoes what someone else did.
	Repair bool
}

// Create returns the write that creates a Shoot.
func Create(name string, wish Wish, mark Mark) (Write, error) {
	record := Record{Version: recordVersion, Wish: wish, Change: 1}
	spec, err := desiredSpec(wish.Shape, Record{}, nil)
	if err != nil {
		return Write{}, err
	}
	return applyWrite(Object{"name": name, "resourceVersion": neverStored}, spec, record, mark), nil
}

// A Plan brings an existing Shoot to a wish, one write at a time.
type Plan struct {
	Wish Wish
	Mark Mark
	// Live is the Shoot. Whether a write is due can be told from a copy
	// without managed fields, but a write that is sent needs them.
	Live *unstructured.Unstructured
	// Adopt is set while the Shoot does not have our mark.
	Adopt bool
	// Accepted is what Residue returned after the last apply.
	Accepted string
}

// Next returns the next write, or nil if the Shoot matches the wish.
func (p Plan) Next() (*Write, error) {
	s, err := p.step()
	if err != nil {
		return nil, err
	}
	for _, next := range []func() *Write{s.metadata, s.swapBinding, s.apply, s.retirePools, s.rollOut, s.retry} {
		if w := next(); w != nil {
			return w, nil
		}
	}
	return nil, nil
}

// Retry returns the write that spends a new retry token, or nil. It is the only
// one that makes sense while the Shoot is being deleted.
func (p Plan) Retry() (*Write, error) {
	record, err := p.record()
	if err != nil {
		return nil, err
	}
	return (&step{Plan: p, record: record}).retry(), nil
}

// Residue identifies the differences that are left straight after an apply.
// They are Gardener's way of storing the wish, such as 1h0m0s for 1h.
func (p Plan) Residue() (string, error) {
	s, err := p.step()
	if err != nil {
		return "", err
	}
	return digests(differences("spec", s.desired, s.live)), nil
}

// record treats a Shoot whose record was lost as adopted, which changes least.
func (p Plan) record() (Record, error) {
	record, err := ReadRecord(p.Live)
	if err != nil {
		return Record{}, err
	}
	if record == nil || p.Adopt {
		return Record{Version: recordVersion, Adoption: p.Live.GetResourceVersion()}, nil
	}
	return *record, nil
}

// A step holds what every kind of write is planned from.
type step struct {
	Plan
	record        Record
	live, desired Object
	// changes names the fields of the spec that need an apply.
	changes []string
}

func (p Plan) step() (*step, error) {
	record, err := p.record()
	if err != nil {
		return nil, err
	}
	s := &step{Plan: p, record: record, live: child(p.Live.Object, "spec")}
	if s.desired, err = desiredSpec(p.Wish.Shape, record, s.live); err != nil {
		return nil, err
	}
	for _, d := range differences("spec", s.desired, s.live) {
		if !strings.Contains(p.Accepted, d.digest()) {
			s.changes = append(s.changes, d.Path)
		}
	}
	s.changes = append(s.changes, dropped("spec", record.Spec, p.Wish.Spec)...)
	s.record.Retiring = s.unwishedPools(record.Retiring)
	return s, nil
}

// unwishedPools returns those of the pools that are live but not wished.
func (s *step) unwishedPools(names []string) []string {
	wished := poolNames(list(s.Wish.Spec, workersPath))
	return slices.DeleteFunc(poolNames(list(s.live, workersPath)), func(name string) bool {
		return !slices.Contains(names, name) || slices.Contains(wished, name)
	})
}

// metadata is a merge patch, because even an apply that changes only a label
// re-encodes the provider configs, which Gardener takes for a new spec.
func (s *step) metadata() *Write {
	record := s.record
	labels := stringPatch(s.Live.GetLabels(), record.Labels, union(s.Wish.Labels, s.Mark.Labels))
	annotations := stringPatch(s.Live.GetAnnotations(), standing(record.Annotations), union(standing(s.Wish.Annotations), s.Mark.Annotations))
	for _, key := range operationAnnotations {
		if value := s.Wish.Annotations[key]; value != "" && value != record.Annotations[key] {
			annotations[key] = value
		}
	}
	record.Labels, record.Annotations = s.Wish.Labels, s.Wish.Annotations
	if len(s.changes) == 0 {
		record.Shape = s.Wish.Shape
	}
	fields := append(paths("metadata.labels", labels), paths("metadata.annotations", annotations)...)
	recorded := record.encode() == s.Live.GetAnnotations()[RecordAnnotation]
	if len(fields) == 0 && recorded {
		return nil
	}
	w := s.mergeWrite(Object{"metadata": Object{"labels": labels, "annotations": annotations}}, record, fields...)
	w.Repair = recorded
	return w
}

// swapBinding does in one patch what an apply cannot when another manager set
// the old binding: a Shoot must have exactly one of the two.
func (s *step) swapBinding() *Write {
	binding := text(s.desired, "credentialsBindingName")
	if binding == "" || text(s.live, "secretBindingName") == "" {
		return nil
	}
	patch := Object{"spec": Object{"secretBindingName": nil, "credentialsBindingName": binding}}
	return s.mergeWrite(patch, s.changed(), "spec.credentialsBindingName")
}

func (s *step) apply() *Write {
	if len(s.changes) == 0 {
		return nil
	}
	record, spec := s.changed(), clone(s.desired)
	managers := managersOf(s.Live, record.manager())
	managers.keepLasting(spec, s.live)

	// A pool that an apply cannot remove stays whole until a patch does.
	leaving := s.unwishedPools(append(poolNames(list(record.Spec, workersPath)), record.Retiring...))
	record.Retiring = slices.DeleteFunc(leaving, managers.applyRemoves)
	if len(record.Retiring) > 0 {
		pools, livePools := list(spec, workersPath), list(s.live, workersPath)
		for _, name := range record.Retiring {
			pools = append(pools, find(livePools, "name", name))
		}
		sortLike(pools, livePools)
		set(spec, workersPath, pools)
	}

	record.Shape = s.Wish.Shape
	if s.Wish.Authentication != "" && text(spec, configMapPath) != text(s.live, configMapPath) {
		record.Authentication = s.Wish.Authentication
	}
	w := applyWrite(s.preconditions(), spec, record, s.Mark)
	w.Fields, w.Repair = s.changes, holds(s.Wish.Shape, s.record.Shape)
	return &w
}

func (s *step) retirePools() *Write {
	if len(s.record.Retiring) == 0 {
		return nil
	}
	record := s.changed()
	record.Retiring = nil
	w := &Write{Type: types.JSONPatchType, Manager: FieldManager}
	ops := []Object{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": s.Live.GetResourceVersion()},
		{"op": "add", "path": "/metadata/annotations/" + strings.ReplaceAll(RecordAnnotation, "/", "~1"), "value": record.encode()},
	}
	for i, name := range slices.Backward(poolNames(list(s.live, workersPath))) {
		if slices.Contains(s.record.Retiring, name) {
			ops = append(ops, Object{"op": "remove", "path": "/spec/provider/workers/" + strconv.Itoa(i)})
			w.Fields = append(w.Fields, "spec.provider.workers["+name+"]")
		}
	}
	w.Body = encode(ops)
	return w
}

// rollOut asks for a reconciliation, since Gardener does not notice an edit of
// the authentication ConfigMap.
func (s *step) rollOut() *Write {
	if s.record.Authentication == s.Wish.Authentication {
		return nil
	}
	record, operation := s.record, ""
	record.Authentication = s.Wish.Authentication
	switch state := s.state(); {
	case s.Wish.Authentication == "" || state == "":
	case state == gardener.LastOperationStateFailed:
		operation = constants.ShootOperationRetry
	case s.confined(), s.operationPending():
		// Maintenance, or the operation that is already asked for, brings a reconciliation with it.
		record = s.changed()
		record.Authentication = s.Wish.Authentication
	default:
		operation = constants.GardenerOperationReconcile
	}
	return s.operationWrite(operation, record, "oidc")
}

// operationPending does not count a retry, which Gardener leaves unanswered on a Shoot that has not failed.
func (s *step) operationPending() bool {
	operation := s.Live.GetAnnotations()[constants.GardenerOperation]
	return operation != "" && operation != constants.ShootOperationRetry
}

// retry also spends a token that finds nothing to retry, so that it cannot fire
// on some later failure.
func (s *step) retry() *Write {
	if s.record.Retry == s.Wish.Retry {
		return nil
	}
	record, operation := s.record, ""
	record.Retry = s.Wish.Retry
	if s.Wish.Retry != "" && s.state() == gardener.LastOperationStateFailed {
		operation = constants.ShootOperationRetry
	}
	return s.operationWrite(operation, record, "retry")
}

func (s *step) state() gardener.LastOperationState {
	return gardener.LastOperationState(text(s.Live.Object, "status.lastOperation.state"))
}

// changed returns the record for a write to the spec.
func (s *step) changed() Record {
	record := s.record
	record.Change++
	if s.confined() {
		record.Awaits = s.Live.GetGeneration() + 1
	}
	return record
}

// confined reports whether Gardener holds changes back until the maintenance window.
func (s *step) confined() bool {
	const path = "maintenance.confineSpecUpdateRollout"
	before, _ := get(s.live, path).(bool)
	after, _ := get(s.desired, path).(bool)
	return before || after
}

func (s *step) preconditions() Object {
	return Object{"name": s.Live.GetName(), "uid": string(s.Live.GetUID()), "resourceVersion": s.Live.GetResourceVersion()}
}

func (s *step) operationWrite(operation string, record Record, field string) *Write {
	patch := Object{}
	if operation != "" {
		record.Change++
		patch["metadata"] = Object{"annotations": Object{constants.GardenerOperation: operation}}
	}
	return s.mergeWrite(patch, record, field)
}

func (s *step) mergeWrite(patch Object, record Record, fields ...string) *Write {
	fill(patch, "metadata.annotations", Object{})
	child(patch, "metadata.annotations")[RecordAnnotation] = record.encode()
	maps.Copy(child(patch, "metadata"), s.preconditions())
	return &Write{Type: types.MergePatchType, Manager: FieldManager, Body: encode(patch), Fields: fields}
}

func applyWrite(metadata, spec Object, record Record, mark Mark) Write {
	metadata["labels"] = union(record.Labels, mark.Labels)
	metadata["annotations"] = union(standing(record.Annotations), mark.Annotations, map[string]string{RecordAnnotation: record.encode()})
	shoot := Object{"apiVersion": gardener.SchemeGroupVersion.String(), "kind": "Shoot", "metadata": metadata, "spec": spec}
	return Write{Type: types.ApplyPatchType, Manager: record.manager(), Body: encode(shoot)}
}
