package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// BundleTemplate is a ManifestBundle's forProvider, without the cluster.
type BundleTemplate struct {
	// ManifestBundleParameters cannot embed this type, as that would break the programs that fill in its fields.

	// Namespace is given to namespaced objects that name none, and to templates as .namespace. Default: default.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`

	// CreateNamespace creates that namespace while it is missing. The bundle never deletes it.
	// +optional
	CreateNamespace bool `json:"createNamespace,omitempty"`

	// Templates are the sources of the objects: Go templates with Sprig, plain manifests, kustomizations and Helm charts.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Templates []TemplateSource `json:"templates,omitempty"`

	// ValuesFrom are layers of values, in order: maps merge, null removes a key, and anything else replaces.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Values is the last layer. Clients may drop a null or round a huge integer here; an inline layer keeps both.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ListMerge says whether a list in a later layer replaces an earlier one or is appended to it.
	// +optional
	// +kubebuilder:default=Replace
	ListMerge ListMerge `json:"listMerge,omitempty"`

	// Patches change the objects of every source, in order, before they are applied.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Patches []ManifestPatch `json:"patches,omitempty"`

	// Existing says what to do with an object that is already there. Share applies over it and never
	// deletes it, TakeOver makes it this bundle's, and Refuse reports it and leaves it alone.
	// +optional
	// +kubebuilder:default=Share
	Existing ExistingPolicy `json:"existing,omitempty"`

	// Prune governs the deletion of objects that have left the render.
	// +optional
	Prune *PrunePolicy `json:"prune,omitempty"`

	// IgnoreFields are set when an object is created, and keep their live value from then on.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	IgnoreFields []IgnoreRule `json:"ignoreFields,omitempty"`

	// Wait makes Ready wait until every object is healthy.
	// +optional
	// +kubebuilder:default=true
	Wait *bool `json:"wait,omitempty"`

	// Timeout is how long a revision may take to become healthy, such as 10m. If rollout.timeout is shorter, that counts.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// DependsOn names sets of this namespace that a cluster must have before it gets a revision of this one.
	// A name that no set has may be that of a ManifestBundle, which every cluster then waits for.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	DependsOn []BundleReference `json:"dependsOn,omitempty"`

	// OnDelete governs the deletion of each bundle. It is no part of a revision, so a change takes effect at once.
	// +optional
	OnDelete *AbandonPolicy `json:"onDelete,omitempty"`
}

// ValuesOverride gives some clusters other values.
type ValuesOverride struct {
	// Clusters selects the clusters.
	Clusters ClusterSelector `json:"clusters"`

	// ValuesFrom are layers over the bundle's values, and over those of earlier overrides.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Values is the last layer of this override.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}
