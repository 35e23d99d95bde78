package bundlespec

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// LeaseKind is the kind of the object that owns a set's bundle. Crossplane does not let the provider
// delete a bundle, so the set deletes that owner, and the garbage collector does the rest.
const LeaseKind = "Lease"

var memberFormat = versioned.Format[Member]{Version: 1}

// A Member is a set's record of one of its bundles, which that stores in v1alpha1.AnnotationSetMember.
type Member struct {
	rollout.Assignment

	// Overrides holds the positions of the revision's overrides that it has.
	Overrides []int `json:"overrides,omitempty"`
	// Shard is a digest of the labels that the set last gave it for a shard to select it by.
	Shard string `json:"shard,omitempty"`
	// Removed means that the set has decided to delete it, and KeepObjects that a deletion leaves its objects.
	Removed     bool `json:"removed,omitempty"`
	KeepObjects bool `json:"keepObjects,omitempty"`
}

// Encode returns the stored form.
func (m Member) Encode() string { return memberFormat.Encode(m) }

// LoadMember returns a bundle's record, or nil if it has none.
func LoadMember(bundle metav1.Object) (*Member, error) {
	stored, found := bundle.GetAnnotations()[v1alpha1.AnnotationSetMember]
	if !found {
		return nil, nil //nolint:nilnil // Most bundles are in no set.
	}
	member, err := memberFormat.Decode(stored)
	return &member, errors.Wrapf(err, "cannot read the annotation %s of the bundle %s", v1alpha1.AnnotationSetMember, bundle.GetName())
}

// LeaseOf returns the reference to the Lease that owns a set's bundle, or nil.
func LeaseOf(bundle metav1.Object) *metav1.OwnerReference {
	if owner := metav1.GetControllerOfNoCopy(bundle); owner != nil && owner.Kind == LeaseKind && owner.Name == bundle.GetName() {
		return owner
	}
	return nil
}

// IsHeld reports whether a cluster's resource has the annotation that keeps it at its revision.
func IsHeld(cluster metav1.Object) bool {
	return cluster.GetAnnotations()[v1alpha1.AnnotationHold] == "true"
}

// SetKeepsObjects reports whether the deletion of a set must leave its objects on the clusters.
func SetKeepsObjects(set *v1alpha1.ManifestBundleSet) bool {
	removal := set.Spec.ForProvider.Removal
	return removal != nil && removal.KeepObjects || LacksDeletePolicy(set)
}

// LacksDeletePolicy reports whether the deletion of a resource must leave what it manages.
func LacksDeletePolicy(object metav1.Object) bool {
	managed, ok := object.(resource.Manageable)
	return ok && !sets.New(managed.GetManagementPolicies()...).HasAny(xpv2.ManagementActionDelete, xpv2.ManagementActionAll)
}

// BundleName must not change, as the owner marks on the clusters hold it. The digest keeps the names of different sets and kinds apart.
func BundleName(set string, cluster clusterref.ID) string {
	const longestClusterName, digestLength = 160, 16
	if len(cluster.Name) > longestClusterName {
		// The last digest covers the shortened name, so that IsBundleOf can check it.
		whole := sha256.Sum256([]byte(cluster.Name))
		cluster.Name = fmt.Sprintf("%s-%x", strings.TrimRight(cluster.Name[:longestClusterName-digestLength-1], ".-"), whole[:digestLength/2])
	}
	sum := sha256.Sum256([]byte(set + "/" + cluster.String()))
	return fmt.Sprintf("%s-%s-%x", set, cluster.Name, sum[:4])
}

// IsBundleOf reports whether a name is one that a set gives its bundles.
func IsBundleOf(set, bundle string) bool {
	cluster, found := strings.CutPrefix(bundle[:max(strings.LastIndex(bundle, "-"), 0)], set+"-")
	return found && slices.ContainsFunc(clusterref.Kinds(), func(kind string) bool { return BundleName(set, clusterref.ID{Kind: kind, Name: cluster}) == bundle })
}
