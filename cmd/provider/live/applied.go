package live

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// withoutApplied returns the labels or annotations of a resource that stay if a file without them is applied.
// A client-side apply removes what it has last applied. A server-side apply removes what only its manager has,
// which is taken to be the one that applies the spec.
func withoutApplied(stored metav1.Object, field string, entries map[string]string) map[string]string {
	lastApplied, _ := jsontree.Decode([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation])) // There may be none.
	applied, others := map[string]bool{}, map[string]bool{}
	for _, manager := range stored.GetManagedFields() {
		if manager.FieldsV1 == nil {
			continue
		}
		fields, _ := jsontree.Decode(manager.FieldsV1.GetRawBytes()) // The API server has written it.
		managed := others
		if manager.Operation == metav1.ManagedFieldsOperationApply && jsontree.Get(fields, "f:spec", "f:forProvider") != nil {
			managed = applied
		}
		for key := range jsontree.GetAs[jsontree.Object](fields, "f:metadata", "f:"+field) {
			managed[key] = true
		}
	}
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return jsontree.Get(lastApplied, "metadata", field, key) != nil || applied["f:"+key] && !others["f:"+key]
	})
	return kept
}
