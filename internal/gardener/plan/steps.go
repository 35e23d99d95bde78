package plan

import (
	"slices"
	"strconv"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// This file holds the steps of Planner.Next, in order. Each returns its write, or nil if it has nothing to do.

// patchMetadata updates the labels, the annotations and the record. It uses a merge patch: even an apply
// that changes only a label re-encodes the provider configs, and Gardener treats that as a spec change.
func (c *comparison) patchMetadata() *Write {
	record := c.record
	labels := stringMapPatch(c.Live.GetLabels(), record.Labels, union(c.Desired.Labels, c.Owner.Labels))
	annotations := stringMapPatch(c.Live.GetAnnotations(), withoutOperations(record.Annotations),
		union(withoutOperations(c.Desired.Annotations), c.Owner.Annotations))
	for _, key := range operationAnnotations {
		if value := c.Desired.Annotations[key]; value != "" && value != record.Annotations[key] {
			annotations[key] = value
		}
	}
	record.Labels, record.Annotations = c.Desired.Labels, c.Desired.Annotations
	if len(c.changedFields) == 0 {
		// No apply will follow to save the desired spec.
		record.DesiredSpec = c.Desired.DesiredSpec
	}
	fields := append(keyPaths("metadata.labels", labels), keyPaths("metadata.annotations", annotations)...)
	recordUpToDate := record.encode() == c.Live.GetAnnotations()[RecordAnnotation]
	if len(fields) == 0 && recordUpToDate {
		return nil
	}
	w := c.mergePatch(Object{"metadata": Object{"labels": labels, "annotations": annotations}}, record, fields...)
	w.Repair = recordUpToDate
	return w
}

// swapBinding replaces secretBindingName with credentialsBindingName in one merge patch. A Shoot must
// have exactly one of the two, and an apply cannot remove the old one if another manager set it.
func (c *comparison) swapBinding() *Write {
	binding := stringAt(c.targetSpec, "credentialsBindingName")
	if binding == "" || stringAt(c.liveSpec, "secretBindingName") == "" {
		return nil
	}
	patch := Object{"spec": Object{"secretBindingName": nil, "credentialsBindingName": binding}}
	return c.mergePatch(patch, c.recordWithChange(), "spec.credentialsBindingName")
}

// applySpec sends the target spec as a server-side apply.
func (c *comparison) applySpec() *Write {
	if len(c.changedFields) == 0 {
		return nil
	}
	record, spec := c.recordWithChange(), jsontree.Clone(c.targetSpec)
	managed := managedFieldsOf(c.Live, record.fieldManager())
	managed.retainFields(spec, c.liveSpec)

	// Leaving out a pool that another manager also lists would only strip our fields from it.
	// Send such a pool unchanged, and let removePools delete it.
	obsolete := c.obsoletePools(append(poolNames(listAt(record.Spec, workersPath)), record.PoolsToRemove...))
	record.PoolsToRemove = slices.DeleteFunc(obsolete, managed.applyCanRemovePool)
	if len(record.PoolsToRemove) > 0 {
		pools, livePools := listAt(spec, workersPath), listAt(c.liveSpec, workersPath)
		for _, name := range record.PoolsToRemove {
			pools = append(pools, findItem(livePools, "name", name))
		}
		sortInLiveOrder(pools, livePools)
		setAt(spec, workersPath, pools)
	}

	record.DesiredSpec = c.Desired.DesiredSpec
	if c.Desired.AuthenticationRevision != "" && stringAt(spec, configMapPath) != stringAt(c.liveSpec, configMapPath) {
		// Gardener reads a newly referenced ConfigMap when it rolls out this apply.
		record.AuthenticationRevision = c.Desired.AuthenticationRevision
	}
	w := applyPatch(c.preconditions(), spec, record, c.Owner)
	w.Fields, w.Repair = c.changedFields, jsonEqual(c.Desired.DesiredSpec, c.record.DesiredSpec)
	return &w
}

// removePools uses a JSON patch to delete the pools that applySpec could not remove.
func (c *comparison) removePools() *Write {
	if len(c.record.PoolsToRemove) == 0 {
		return nil
	}
	record := c.recordWithChange()
	record.PoolsToRemove = nil
	w := &Write{Type: types.JSONPatchType, Manager: FieldManager}
	ops := []Object{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": c.Live.GetResourceVersion()},
		{"op": "add", "path": jsontree.Path{"metadata", "annotations", RecordAnnotation}.Pointer(), "value": record.encode()},
	}
	// Go backwards, so that a removal does not shift the indexes that follow.
	for i, name := range slices.Backward(poolNames(listAt(c.liveSpec, workersPath))) {
		if slices.Contains(c.record.PoolsToRemove, name) {
			ops = append(ops, Object{"op": "remove", "path": "/spec/provider/workers/" + strconv.Itoa(i)})
			w.Fields = append(w.Fields, "spec.provider.workers["+name+"]")
		}
	}
	w.Body = toJSON(ops)
	return w
}

// rollOutAuthentication asks Gardener to reconcile the Shoot after its authentication
// ConfigMap has changed, because Gardener does not notice that by itself.
func (c *comparison) rollOutAuthentication() *Write {
	if c.record.AuthenticationRevision == c.Desired.AuthenticationRevision {
		return nil
	}
	record, operation := c.record, ""
	switch state := c.lastOperationState(); {
	case c.Desired.AuthenticationRevision == "" || state == "":
		// There is nothing to roll out, or Gardener has not started its first operation.
	case state == gardener.LastOperationStateFailed:
		operation = constants.ShootOperationRetry
	case c.rolloutConfined(), c.operationPending():
		// The next maintenance, or the pending operation, will reconcile the Shoot.
		record = c.recordWithChange()
	default:
		operation = constants.GardenerOperationReconcile
	}
	record.AuthenticationRevision = c.Desired.AuthenticationRevision
	return c.operationPatch(operation, record, "oidc")
}

// operationPending reports whether an operation was requested that Gardener has yet to start.
// A retry does not count, because Gardener ignores it on a Shoot that has not failed.
func (c *comparison) operationPending() bool {
	operation := c.Live.GetAnnotations()[constants.GardenerOperation]
	return operation != "" && operation != constants.ShootOperationRetry
}

// retryOperation retries a failed operation when the retry token has changed. It saves
// the token even if nothing has failed, so that the token cannot retry a later failure.
func (c *comparison) retryOperation() *Write {
	if c.record.RetryToken == c.Desired.RetryToken {
		return nil
	}
	record, operation := c.record, ""
	record.RetryToken = c.Desired.RetryToken
	if c.Desired.RetryToken != "" && c.lastOperationState() == gardener.LastOperationStateFailed {
		operation = constants.ShootOperationRetry
	}
	return c.operationPatch(operation, record, "retry")
}
