package render

import "github.com/providerclusters/provider-clusters/internal/ownership"

// What an export carries that belongs to the cluster it came from.
var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "selfLink", "managedFields", "ownerReferences",
	}
	serverAnnotations = []string{
		"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
		"deprecated.daemonset.template.generation", ownership.AnnotationOwner,
		// A claim that says it is bound, and is not, counts as lost.
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
	}
	jobUIDLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
)

func dropServerFields(o *Object, fields map[string]any) {
	delete(fields, "status")
	drop(mapAt(fields, "metadata"), serverMetadata...)
	drop(mapAt(fields, "metadata", "annotations"), serverAnnotations...)
	drop(mapAt(fields, "metadata", "labels"), ownership.LabelOwnerID)
	if groupOf(o.APIVersion) == "batch" && o.Kind == "Job" {
		dropGeneratedSelector(fields)
	}
}

// dropGeneratedSelector takes out the old Job's UID, with which no server accepts a new Job.
func dropGeneratedSelector(job map[string]any) {
	spec := mapAt(job, "spec")
	selected := mapAt(spec, "selector", "matchLabels")
	if spec["manualSelector"] == true || (selected[jobUIDLabels[0]] == nil && selected[jobUIDLabels[1]] == nil) {
		return
	}
	delete(spec, "selector")
	drop(mapAt(job, "metadata", "labels"), jobUIDLabels...)
	drop(mapAt(spec, "template", "metadata", "labels"), jobUIDLabels...)
}

// mapAt returns nil where the path does not lead to a map.
func mapAt(fields map[string]any, path ...string) map[string]any {
	for _, key := range path {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

func drop(fields map[string]any, keys ...string) {
	for _, key := range keys {
		delete(fields, key)
	}
}
