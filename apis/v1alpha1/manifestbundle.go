package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() {
	register(&ManifestBundle{}, &ManifestBundleList{})
}

// AnnotationApprovePrune lets one held prune go ahead, if it is set on a ManifestBundle to its revision.
const AnnotationApprovePrune = Group + "/approve-prune"

// AnnotationAllowDataLoss lets a rendered volume, claim or CRD be recreated, if it is "true". It also lets
// a CRD, Namespace or volume be pruned without an approval although it holds other people's data.
const AnnotationAllowDataLoss = Group + "/allow-data-loss"

// Reasons of a ManifestBundle.
const (
	// ReasonApplying: objects wait for their turn, their kind, their namespace or a lower wave.
	ReasonApplying xpv2.ConditionReason = "Applying"
	// ReasonUnhealthy: everything is applied, and some object is not healthy.
	ReasonUnhealthy xpv2.ConditionReason = "Unhealthy"
	// ReasonPruning: objects that left the render are still being deleted.
	ReasonPruning xpv2.ConditionReason = "Pruning"
	// ReasonRenderFailed: the templates or values cannot be rendered.
	ReasonRenderFailed xpv2.ConditionReason = "RenderFailed"
	// ReasonApplyFailed: the cluster refuses an object.
	ReasonApplyFailed xpv2.ConditionReason = "ApplyFailed"
	// ReasonConflict: an object is another bundle's, exists under Refuse, or is being fought over.
	ReasonConflict xpv2.ConditionReason = "Conflict"
	// ReasonPruneHeld: a prune waits for approval.
	ReasonPruneHeld xpv2.ConditionReason = "PruneHeld"
	// ReasonPruneFailed: the cluster refuses a delete.
	ReasonPruneFailed xpv2.ConditionReason = "PruneFailed"
	// ReasonTooLarge: the bundle's inventory would not fit in its status.
	ReasonTooLarge xpv2.ConditionReason = "TooLarge"
	// ReasonFailed: an object has failed for good, or the revision is not healthy within the timeout.
	ReasonFailed xpv2.ConditionReason = "Failed"
	// ReasonWaitingForDependency: a bundle in dependsOn is not Ready, so a new revision is not applied.
	ReasonWaitingForDependency xpv2.ConditionReason = "WaitingForDependency"
	// ReasonDependencyCycle: dependsOn leads back to this bundle.
	ReasonDependencyCycle xpv2.ConditionReason = "DependencyCycle"
	// ReasonDuplicateCluster: another bundle of the same set has the objects, so two resources stand for one cluster.
	ReasonDuplicateCluster xpv2.ConditionReason = "DuplicateCluster"
	// ReasonFetching: a chart, file or artifact is being downloaded.
	ReasonFetching xpv2.ConditionReason = "Fetching"
	// ReasonFetchFailed: a chart, file or artifact cannot be downloaded.
	ReasonFetchFailed xpv2.ConditionReason = "FetchFailed"
	// ReasonGeneratedValuesLost: the objects were made with generated values that the bundle does not have.
	ReasonGeneratedValuesLost xpv2.ConditionReason = "GeneratedValuesLost"
)

// A ManifestBundle keeps manifests, Helm charts and kustomizations applied on one cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".status.atProvider.cluster"
// +kubebuilder:printcolumn:name="OBJECTS",type="integer",JSONPath=".status.atProvider.objects"
// +kubebuilder:printcolumn:name="HEALTHY",type="integer",JSONPath=".status.atProvider.healthy"
// +kubebuilder:printcolumn:name="REVISION",type="string",JSONPath=".status.atProvider.revision"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type ManifestBundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which objects to keep applied, and on which cluster.
	Spec ManifestBundleSpec `json:"spec"`
	// Status reports whether the bundle's objects are applied and healthy, and which changes are pending.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ManifestBundleStatus `json:"status,omitzero"`
}

// ManifestBundleSpec says what to keep applied, and where.
type ManifestBundleSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The target cluster, the templates and values, and the rules for applying and pruning the objects.
	ForProvider ManifestBundleParameters `json:"forProvider"`
}

// ListMerge says what a list in a later layer of values does to an earlier one.
// +kubebuilder:validation:Enum=Replace;Append
type ListMerge string

// The ways to merge lists.
const (
	ListMergeReplace ListMerge = "Replace"
	ListMergeAppend  ListMerge = "Append"
)

// ExistingPolicy says what a bundle does with an object that is already there.
// +kubebuilder:validation:Enum=Share;TakeOver;Refuse
type ExistingPolicy string

// The ways to treat an object that is already there.
const (
	ExistingShare    ExistingPolicy = "Share"
	ExistingTakeOver ExistingPolicy = "TakeOver"
	ExistingRefuse   ExistingPolicy = "Refuse"
)

// ManifestBundleParameters are a bundle's own settings.
type ManifestBundleParameters struct {
	// Cluster is where the objects are applied. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cluster is immutable: make a new ManifestBundle for another cluster"
	Cluster ClusterReference `json:"cluster"`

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

	// How long the objects may take to become healthy, such as 10m, before the bundle reports the reason Failed. Default: no
	// timeout.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// ManifestBundles in this namespace that must be Ready before this bundle applies a change. If you delete them together
	// with this bundle, this bundle is deleted first.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	DependsOn []BundleReference `json:"dependsOn,omitempty"`

	// Sets how long the deletion of this bundle waits when its objects cannot be deleted, as on an unreachable cluster.
	// +optional
	OnDelete *AbandonPolicy `json:"onDelete,omitempty"`

	// Set by a ManifestBundleSet on the bundles that it creates. It names the set's stored copy of the ConfigMaps, Secrets,
	// downloads and long inline templates of one revision, which the bundle reads instead of the originals.
	// +optional
	Snapshot *SecretName `json:"snapshot,omitempty"`
}

// BundleReference names a ManifestBundle in the same namespace.
type BundleReference struct {
	// The name of a ManifestBundle in the same namespace. In a ManifestBundleSet, it may also be the name of another set.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// ManifestPatch changes rendered objects.
type ManifestPatch struct {
	// Selects the objects to patch. By default, a strategic-merge patch selects objects by its own API group, kind, namespace
	// and name. A patch that has none of these, or a JSON patch, applies to every object.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// A strategic-merge patch or a list of JSON patch operations, in YAML or JSON. It is rendered as a Go template with the
	// bundle's values.
	// +kubebuilder:validation:MinLength=1
	Patch string `json:"patch"`
}

// PatchTarget selects rendered objects. An object must match every field that is set.
type PatchTarget struct {
	// Patches only objects of this API group. Default: any group.
	// +optional
	Group string `json:"group,omitempty"`

	// Patches only objects of this kind. Default: any kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Patches only objects in this namespace. Default: any namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Patches only objects with exactly this name. Default: any name.
	// +optional
	Name string `json:"name,omitempty"`

	// Patches only objects that match this label selector, written as for kubectl, such as tier=web. Default: any labels.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`
}

// PrunePolicy controls the deletion of objects that were removed from a bundle's templates.
type PrunePolicy struct {
	// If true, objects that you remove from the templates are deleted from the cluster. If false, they stay until the bundle
	// is deleted.
	// +optional
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`

	// If true, templates that produce no objects may prune all of the bundle's objects. Otherwise such a prune waits for the
	// annotation clusters.m.crossplane.io/approve-prune.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`

	// The largest percentage of the bundle's objects that one prune may delete without approval. A larger prune waits for the
	// annotation clusters.m.crossplane.io/approve-prune. Default: no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxPercent *int32 `json:"maxPercent,omitempty"`
}

// IgnoreRule names fields that are left to others once their object exists.
type IgnoreRule struct {
	// Limits the rule to objects of this API group. Default: any group.
	// +optional
	Group string `json:"group,omitempty"`

	// Limits the rule to objects of this kind. Default: any kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Limits the rule to objects in this namespace. Default: any namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Limits the rule to objects with this name. Default: any name.
	// +optional
	Name string `json:"name,omitempty"`

	// The fields to ignore, as JSON pointers such as /spec/replicas. In a key, write / as ~1 and ~ as ~0.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^(/([^/~]|~[01])+)+$`
	Paths []string `json:"paths"`
}

// ManifestBundleList is a list of ManifestBundles.
// +kubebuilder:object:root=true
type ManifestBundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ManifestBundle `json:"items"`
}
