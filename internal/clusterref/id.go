// Package clusterref resolves a reference or a selector to a cluster and its kubeconfig, and finds the
// resources that use a cluster. A reference leaves its namespace only for a ClusterAccess that is shared with it,
// and a cluster counts as gone only when the API server itself says so, never from a cache.
package clusterref

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// SecretKind is the Kind in the ID of a cluster that is known only by a kubeconfig in a Secret.
const SecretKind = "Secret"

// Kinds returns, sorted, the kinds of resource that represent a cluster and publish its kubeconfig. Selectors match only these.
func Kinds() []string {
	return []string{v1alpha1.ExternalClusterKind, v1alpha1.RKE1ClusterKind, v1alpha1.RKE2ClusterKind, v1alpha1.ShootKind, v1alpha1.VClusterKind}
}

// ReferenceKinds returns, sorted, the kinds that a ref can name.
func ReferenceKinds() []string { return append([]string{v1alpha1.ClusterAccessKind}, Kinds()...) }

// An ID names a cluster as one namespace sees it, by its resource or by the Secret that holds its kubeconfig.
type ID struct {
	Kind, Name string
	// Namespace is set only for a ClusterAccess of another namespace.
	Namespace string
}

// IDOf returns the ID of the cluster that ref names from a namespace.
func IDOf(ref v1alpha1.ClusterResourceReference, from string) ID {
	if ref.Namespace == from {
		ref.Namespace = ""
	}
	return ID{Kind: ref.Kind, Name: ref.Name, Namespace: ref.Namespace}
}

// ParseID reads the form that String returns, and reports whether text has it.
func ParseID(text string) (ID, bool) {
	kind, name, ok := strings.Cut(text, "/")
	if namespace, shared, found := strings.Cut(name, "/"); found && kind == v1alpha1.ClusterAccessKind && namespace != "" && shared != "" {
		return ID{Kind: kind, Name: shared, Namespace: namespace}, true
	}
	return ID{Kind: kind, Name: name}, ok
}

// String returns <kind>/<name> or <kind>/<namespace>/<name>, or "" for the zero ID. Annotations store this form, so it must not change.
func (id ID) String() string {
	switch {
	case id.Name == "":
		return id.Kind
	case id.Namespace != "":
		return id.Kind + "/" + id.Namespace + "/" + id.Name
	}
	return id.Kind + "/" + id.Name
}

// MarshalText makes an ID appear in JSON as its String.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText never fails, so that one malformed ID does not invalidate the record that holds it.
// Such an ID equals that of no cluster.
func (id *ID) UnmarshalText(text []byte) error {
	*id, _ = ParseID(string(text))
	return nil
}

// IsResource reports whether the ID names a resource of one of the ReferenceKinds.
func (id ID) IsResource() bool { return slices.Contains(ReferenceKinds(), id.Kind) }

// Compare orders IDs by kind, name and namespace.
func (id ID) Compare(other ID) int {
	return cmp.Or(strings.Compare(id.Kind, other.Kind), strings.Compare(id.Name, other.Name), strings.Compare(id.Namespace, other.Namespace))
}
