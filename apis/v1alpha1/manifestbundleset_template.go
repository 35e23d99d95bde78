package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// BundleTemplate is a ManifestBundle's forProvider, without the cluster.
type BundleTemplate struct {
	// ManifestBundleParameters cannot embed this type, as that would break the programs that fill in its fields.

	// The namespace for namespaced objects that do not set one. Templates can read it as .namespace. Default: "default".
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`

	// If true, the bundle creates the namespace in the field "namespace" whenever it is missing on the target cluster. The
	// bundle never deletes that namespace.
	// +optional
	CreateNamespace bool `json:"createNamespace,omitempty"`

	// Templates are the sources of the objects: Go templates with Sprig, plain manifests, kustomizations and Helm charts.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Templates []TemplateSource `json:"templates,omitempty"`

	// Sources of values for the templates, merged in order. Maps are merged, null removes a key, and any other value replaces
	// the earlier one.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Values for the templates, merged over valuesFrom. kubectl or a composition may drop a null or round a very large integer
	// in this field; an inline entry of valuesFrom keeps both.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// How lists are merged across valuesFrom and values. With Replace, a later list replaces the earlier list; with Append, it
	// is appended.
	// +optional
	// +kubebuilder:default=Replace
	ListMerge ListMerge `json:"listMerge,omitempty"`

	// Strategic-merge or JSON patches that change the objects from all templates, in order, before the objects are applied.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Patches []ManifestPatch `json:"patches,omitempty"`

	// What to do with an object that already exists on the cluster and that this bundle does not own. Share applies the
	// bundle's fields but never deletes the object, TakeOver makes the bundle its owner, and Refuse reports a Conflict and
	// leaves it unchanged. If another bundle owns the object, Share reports a Conflict too.
	// +optional
	// +kubebuilder:default=Share
	Existing ExistingPolicy `json:"existing,omitempty"`

	// Controls whether objects that you remove from the templates are deleted from the cluster, and when such a deletion needs
	// your approval.
	// +optional
	Prune *PrunePolicy `json:"prune,omitempty"`

	// Fields to leave to another controller, such as replicas to an autoscaler. The bundle sets them when it creates an
	// object, and keeps their live values after that.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	IgnoreFields []IgnoreRule `json:"ignoreFields,omitempty"`

	// If true, the bundle is Ready only when every object is healthy. If false, it is Ready once every object is applied.
	// +optional
	// +kubebuilder:default=true
	Wait *bool `json:"wait,omitempty"`

	// How long the objects on a cluster may take to become healthy, such as 10m, before the cluster counts as failed. If
	// rollout.timeout is shorter, rollout.timeout applies.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// ManifestBundleSets in this namespace whose current revision must be Ready on a cluster before that cluster gets a new
	// revision of this set. If no set has the name, it may name a ManifestBundle, which every cluster then waits for.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	DependsOn []BundleReference `json:"dependsOn,omitempty"`

	// Sets how long the deletion of a cluster's bundle waits when its objects cannot be deleted, as on an unreachable cluster.
	// A change takes effect at once, without a new revision.
	// +optional
	OnDelete *AbandonPolicy `json:"onDelete,omitempty"`
}

// ValuesOverride gives some clusters other values.
type ValuesOverride struct {
	// Selects which of the set's clusters get this override's values.
	Clusters ClusterSelector `json:"clusters"`

	// Sources of values, merged in order over the bundle's values and the values of earlier overrides.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Values for the selected clusters, merged over this override's valuesFrom, earlier overrides and the bundle's values.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}
