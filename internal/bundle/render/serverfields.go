package render

import (
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// These are in the output of kubectl get, but are valid only on the cluster that it came from.
var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "selfLink", "managedFields", "ownerReferences",
	}
	serverAnnotations = []string{
		"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
		"deprecated.daemonset.template.generation", ownership.AnnotationOwner,
		// Kubernetes marks a new PersistentVolumeClaim as Lost if these say that it is already bound.
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
	}
	jobUIDLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
)

// dropServerFields removes what a cluster added to an object, so that an exported object can be applied elsewhere.
func dropServerFields(o *Object, fields map[string]any) {
	delete(fields, "status")
	deleteKeys(jsontree.GetAs[jsontree.Object](fields, "metadata"), serverMetadata...)
	deleteKeys(jsontree.GetAs[jsontree.Object](fields, "metadata", "annotations"), serverAnnotations...)
	deleteKeys(jsontree.GetAs[jsontree.Object](fields, "metadata", "labels"), ownership.LabelOwnerID)
	if groupOf(o.APIVersion) == "batch" && o.Kind == "Job" {
		dropGeneratedSelector(fields)
	}
}

// restoreValidatedFields is for Source.ForValidation. Either value may be nil.
func restoreValidatedFields(fields map[string]any, status, owners any) {
	if status != nil {
		fields["status"] = status
	}
	if owners != nil {
		jsontree.Ensure(fields, "metadata")["ownerReferences"] = owners
	}
}

// dropGeneratedSelector removes the selector and labels that hold an exported Job's UID.
// The API server rejects a new Job that has them.
func dropGeneratedSelector(job map[string]any) {
	spec := jsontree.GetAs[jsontree.Object](job, "spec")
	selected := jsontree.GetAs[jsontree.Object](spec, "selector", "matchLabels")
	if spec["manualSelector"] == true || (selected[jobUIDLabels[0]] == nil && selected[jobUIDLabels[1]] == nil) {
		return
	}
	delete(spec, "selector")
	deleteKeys(jsontree.GetAs[jsontree.Object](job, "metadata", "labels"), jobUIDLabels...)
	deleteKeys(jsontree.GetAs[jsontree.Object](spec, "template", "metadata", "labels"), jobUIDLabels...)
}

func deleteKeys(fields map[string]any, keys ...string) {
	for _, key := range keys {
		delete(fields, key)
	}
}
