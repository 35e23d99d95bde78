package plan

import (
	"maps"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A Write is one patch to a Shoot, and includes the updated Record.
// It fails with a conflict if the Shoot has changed since the write was planned.
type Write struct {
	Type    types.PatchType
	Manager string
	Body    []byte
	// Fields holds the paths that the write changes. It holds no values, so it is safe in events.
	Fields []string
	// Repair is true if the write only corrects drift, and carries no change by the user.
	Repair bool
}

// preconditions returns the metadata that makes a patch fail if the Shoot was changed or replaced.
func (c *comparison) preconditions() Object {
	return Object{"name": c.Live.GetName(), "uid": string(c.Live.GetUID()), "resourceVersion": c.Live.GetResourceVersion()}
}

// mergePatch adds the record and the preconditions to patch, and returns it as a JSON merge patch.
func (c *comparison) mergePatch(patch Object, record Record, fields ...string) *Write {
	jsontree.Set(patch, record.encode(), "metadata", "annotations", RecordAnnotation)
	maps.Copy(objectAt(patch, "metadata"), c.preconditions())
	return &Write{Type: types.MergePatchType, Manager: FieldManager, Body: toJSON(patch), Fields: fields}
}

// operationPatch asks Gardener for an operation. If operation is empty, it only saves the record.
func (c *comparison) operationPatch(operation string, record Record, field string) *Write {
	patch := Object{}
	if operation != "" {
		record.ChangeCount++
		patch["metadata"] = Object{"annotations": Object{constants.GardenerOperation: operation}}
	}
	return c.mergePatch(patch, record, field)
}

// applyPatch returns a server-side apply of everything that the provider manages on a Shoot.
func applyPatch(metadata, spec Object, record Record, owner OwnerMark) Write {
	metadata["labels"] = union(record.Labels, owner.Labels)
	metadata["annotations"] = union(withoutOperations(record.Annotations), owner.Annotations, map[string]string{RecordAnnotation: record.encode()})
	shoot := Object{"apiVersion": gardener.SchemeGroupVersion.String(), "kind": "Shoot", "metadata": metadata, "spec": spec}
	return Write{Type: types.ApplyPatchType, Manager: record.fieldManager(), Body: toJSON(shoot)}
}
