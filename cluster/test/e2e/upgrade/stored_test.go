package upgrade

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ignoredFields are the fields of the provider's own kinds that may differ after an upgrade. A release that adds
// a status field, or a spec field with a default, lists it here.
var ignoredFields = [][]string{
	// The test's own writes change these.
	{"metadata", "resourceVersion"},
	{"metadata", "managedFields"},
	{"metadata", "annotations", "crossplane.io/reconcile-requested-at"},
	{"status", "lastHandledReconcileAt"},
	// A bundle's inventory is migrated to version 2. That nothing is written to the target shows that it was read whole.
	{"status", "atProvider", "inventory"},
	{"status", "atProvider", "shared"},
	{"status", "atProvider", "lastHealthyRevision"},
	{"status", "atProvider", "backingStore"},
}

// storedState returns everything in the control plane's namespace that a provider may write, except events, by
// kind and name. It includes the conditions' transition times, and each Secret whole, with its resourceVersion.
func (f *fixture) storedState() map[string]map[string]any {
	state := map[string]map[string]any{}
	for _, kind := range slices.Concat(managedKinds(), []string{"ProviderConfig", "ProviderConfigUsage"}) {
		for _, o := range f.List(kind) {
			for _, path := range ignoredFields {
				unstructured.RemoveNestedField(o.Object, path...)
			}
			if field, found := addedObservations[kind]; found {
				unstructured.RemoveNestedField(o.Object, "status", "atProvider", field)
			}
			state[kind+"/"+o.GetName()] = o.Object
		}
	}
	for _, kind := range []string{"Secret", "ConfigMap"} {
		for _, o := range f.List(kind) {
			state[kind+"/"+o.GetName()] = o.Object
		}
	}
	return state
}

// requireStoredFields fails unless the resource's spec has made the release store what it was written to exercise.
func (f *fixture) requireStoredFields(r resource) {
	o := f.Get(r.kind, r.name)
	for _, key := range r.storedAnnotations {
		if o.GetAnnotations()[annotationPrefix+key] == "" {
			f.t.Errorf("The release did not store the annotation %s on %s", key, r)
		}
	}
	for _, field := range r.storedStatus {
		if o.Str("status.atProvider", field) == "" {
			f.t.Errorf("The release did not store status.atProvider.%s on %s", field, r)
		}
	}
}

// addedObservations names, for a kind, the field of status.atProvider that no release had.
var addedObservations = map[string]string{"VCluster": "kubernetesVersion", "ManifestBundle": "cluster"}
