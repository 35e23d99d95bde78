// Package clusterref resolves a reference or a selector to a cluster and its kubeconfig. A reference
// never leaves its namespace, and a cluster counts as gone only when the API server itself says so.
package clusterref

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// SecretKind is the Kind in the ID of a cluster that is known only by a kubeconfig in a Secret.
const SecretKind = "Secret"

// Kinds returns, in order, the kinds of resource that stand for a cluster and publish its kubeconfig.
func Kinds() []string {
	return []string{v1alpha1.ExternalClusterKind, v1alpha1.RKE1ClusterKind, v1alpha1.ShootKind, v1alpha1.VClusterKind}
}

// An ID names a cluster within one namespace, by its resource or by the Secret that holds its kubeconfig.
type ID struct {
	Kind, Name string
}

// IDOf returns the ID of the cluster that ref names.
func IDOf(ref v1alpha1.ClusterResourceReference) ID { return ID{ref.Kind, ref.Name} }

// ParseID reads the form that String returns, and reports whether text has it.
func ParseID(text string) (ID, bool) {
	kind, name, ok := strings.Cut(text, "/")
	return ID{kind, name}, ok
}

// String returns <kind>/<name>. Annotations store this form, so it must not change.
func (id ID) String() string { return id.Kind + "/" + id.Name }

// IsResource reports whether the ID names a resource of one of the Kinds.
func (id ID) IsResource() bool { return slices.Contains(Kinds(), id.Kind) }

// Compare orders IDs by kind and then by name.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Kind, other.Kind), strings.Compare(id.Name, other.Name))
}
