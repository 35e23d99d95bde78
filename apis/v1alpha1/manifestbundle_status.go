package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ManifestBundleStatus reports whether a bundle's objects are applied and healthy.
type ManifestBundleStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the bundle's objects, as the provider last observed it on the target cluster.
	// +optional
	AtProvider ManifestBundleObservation `json:"atProvider,omitzero"`
}

// ManifestBundleObservation is what was seen of a bundle on its cluster.
type ManifestBundleObservation struct {
	// Cluster is the target cluster, such as Shoot/prod, Secret/prod-kubeconfig or ClusterAccess/platform/shop.
	// For a selector it is the cluster that has matched.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// A short digest of the objects that the templates and values currently produce.
	// +optional
	Revision string `json:"revision,omitempty"`

	// The number of objects that the templates and values produce, not counting Helm hooks.
	// +optional
	Objects int `json:"objects"`

	// The number of the bundle's objects that are applied and healthy.
	// +optional
	Healthy int `json:"healthy"`

	// Shared is the number of objects that the bundle applies but does not own, and so never deletes.
	// +optional
	Shared int `json:"shared,omitempty"`

	// LastHealthyRevision is the latest revision of which every object was applied and healthy.
	// +optional
	LastHealthyRevision string `json:"lastHealthyRevision,omitempty"`

	// The revision that is not healthy yet, and since when. It is set only while spec.forProvider.timeout is counting.
	// +optional
	Rollout *BundleRollout `json:"rollout,omitempty"`

	// The changes that the bundle has yet to make on the cluster. With managementPolicies [Observe], it previews what the
	// bundle would do.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// The kinds that the cluster's credential is not allowed to watch. Drift in objects of these kinds is noticed only at the
	// provider's --poll interval.
	// +optional
	PolledKinds []string `json:"polledKinds,omitempty"`

	// For the provider's own use: a compressed list of the objects that the bundle has applied or is about to apply. If the
	// list is lost, the provider rebuilds it from the cluster.
	// +optional
	Inventory string `json:"inventory,omitempty"`

	// The version and digest that were downloaded for each http, oci and chart entry of templates.
	// +optional
	Sources []SourceObservation `json:"sources,omitempty"`

	// Says where the passwords, keys and certificates that the bundle's charts and templates generated are stored. It is
	// absent if there are none.
	// +optional
	Generated *GeneratedObservation `json:"generated,omitempty"`

	// For the provider's own use: a digest of the templates, values and patches that were last rendered. Bundles that depend
	// on this bundle use it to tell whether the latest edit has been rolled out. It is set only if rendering needs other data
	// too, such as a download or facts about the cluster.
	// +optional
	InputDigest string `json:"inputDigest,omitempty"`
}

// BundleRollout is a revision that is not healthy yet.
type BundleRollout struct {
	// Revision that is being rolled out.
	Revision string `json:"revision"`
	// When spec.forProvider.timeout began to count for this revision.
	Since metav1.Time `json:"since"`
}

// Plan counts and samples what a bundle still has to do.
type Plan struct {
	// Create is the number of objects to create.
	Create int `json:"create"`
	// Update is the number of objects to change.
	Update int `json:"update"`
	// Delete is the number of objects to prune.
	Delete int `json:"delete"`
	// The number of existing objects that the bundle will take over. Once the bundle owns an object, it may delete the object.
	// +optional
	TakeOver int `json:"takeOver,omitempty"`

	// The first 50 pending changes, including objects that are kept on the cluster instead of pruned.
	// +optional
	Changes []PlannedChange `json:"changes,omitempty"`
}

// PlannedChange is what is to happen to one object. It never holds a field's value.
type PlannedChange struct {
	// What will happen to the object: Create, Update, Delete, or Keep if it is left on the cluster instead of pruned.
	Action string `json:"action"`
	// Kind of the object.
	Kind string `json:"kind"`
	// Namespace of the object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name of the object.
	Name string `json:"name"`
	// Paths are the first 10 fields that an update changes, as JSON pointers.
	// +optional
	Paths []string `json:"paths,omitempty"`
	// Says why the change is waiting. For an object that is taken over, it says whether the bundle could then delete the
	// object.
	// +optional
	Message string `json:"message,omitempty"`
}
